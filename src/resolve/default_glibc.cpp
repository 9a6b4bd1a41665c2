#include "resolve/default_glibc.hpp"

#include <fmt/format.h>

#include "index/platform_index.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

// No wheel is tagged for a glibc that does not exist yet.
constexpr std::uint64_t kFarOffGlibcMinor = 99;

python::WheelPlatform with_glibc(python::WheelPlatform platform, std::uint64_t minor) {
  platform.glibc = python::Version::of({2, minor});
  return platform;
}

python::Version oldest_glibc_for(const index::Release& release,
                                 const python::WheelPlatform& platform) {
  std::vector<net::Artifact> files = release.other_files;
  files.push_back(release.wheel.value());
  for (std::uint64_t minor = 0;; ++minor) {
    const python::WheelPlatform tried = with_glibc(platform, minor);
    const auto fits = [&](const net::Artifact& file) {
      const auto wheel = python::WheelName::try_parse(file.file_name);
      return wheel && wheel->rank_on(tried);
    };
    if (minor == kFarOffGlibcMinor || std::ranges::any_of(files, fits)) {
      return tried.glibc;
    }
  }
}

}  // namespace

Strings explain_default_glibc(const Strings& packages, const project::Lockfile* lock,
                              const Problem& problem, const SolveServices& services) {
  const auto origin = problem.target.origins.find(target::Field::Glibc);
  if (origin == problem.target.origins.end() ||
      origin->second.kind != target::Origin::Kind::Default) {
    return {};
  }
  const python::WheelPlatform platform = problem.platform();
  index::PlatformIndex any_glibc(services.index, with_glibc(platform, kFarOffGlibcMinor));
  any_glibc.prefetch_releases(packages);
  Strings sentences;
  for (const auto& name : packages) {
    const index::Release* newest =
        find_where(any_glibc.releases(name), [&](const index::Release& each) {
          return each.wheel && !each.yanked && !each.version.is_prerelease() &&
                 problem.admits(name, each.version);
        });
    const project::LockedPackage* locked = lock != nullptr ? lock->find(name) : nullptr;
    if (newest == nullptr ||
        (locked != nullptr && !locked->wheels.empty() && locked->version >= newest->version)) {
      continue;
    }
    if (const python::Version needed = oldest_glibc_for(*newest, platform);
        needed > platform.glibc) {
      add_once(sentences,
               fmt::format("{0} {1} needs glibc {2}, and a target that names no glibc gets {3}; if "
                           "your machines have {2} or later, add `glibc = \"{2}\"` to the target",
                           name, newest->version.text(), needed.text(), platform.glibc.text()));
    }
  }
  return sentences;
}

}  // namespace sw::resolve
