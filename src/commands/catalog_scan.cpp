#include "commands/catalog_scan.hpp"

#include <fmt/format.h>

#include "cache/store.hpp"
#include "index/platform_index.hpp"
#include "install/target/python_choice.hpp"
#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

// A release's GPU code is the same for every Python, so any Python that it has a wheel for will do.
std::map<python::Version, net::Artifact, std::greater<>> find_wheels(
    const python::Requirement& wanted, const target::TargetSpec& target,
    const index::NetworkClients& clients) {
  const std::string arch = target::Machine::of(target).arch;
  constexpr std::uint64_t kOldestPython = 6;
  constexpr std::uint64_t kNewestPython = 15;
  const auto any_glibc = python::Version::of({2, 99});
  std::map<python::Version, net::Artifact, std::greater<>> wheels;
  for (std::uint64_t minor = kNewestPython; minor >= kOldestPython; --minor) {
    const auto python = python::Version::of({3, minor});
    if (target.python && !target.python->starts_with(python)) {
      continue;
    }
    index::PlatformIndex index(*clients.index, {python, false, arch, any_glibc});
    for (const auto& release : index.releases(wanted.name)) {
      const bool usual = !release.yanked && !release.version.is_prerelease();
      if (release.wheel && wanted.specifier.admits(release.version) &&
          (usual || wanted.specifier.pin())) {
        wheels.try_emplace(release.version, *release.wheel);
      }
    }
  }
  if (wheels.empty()) {
    throw bad_input(fmt::format("the index has no wheel of {} for {}", wanted.display(), arch));
  }
  return wheels;
}

}  // namespace

void scan_builds(const Strings& items, const install::TargetOptions& options,
                 const install::Session& session,
                 const std::function<void(const check::ScannedBuild&)>& found) {
  for (const auto& item : items) {
    if (item.ends_with(".whl")) {
      found(check::scan_wheel(item, session.cache().scratch_space(), session.catalog()));
      continue;
    }
    const python::Requirement wanted = python::Requirement::parse(item);
    const auto clients = index::NetworkClients::open(
        session.sources(), session.reporter(), install::any_python(session.host()).executable);
    for (const auto& [version, wheel] :
         find_wheels(wanted, session.choose_target(options), clients)) {
      const TempDir scratch(session.cache().scratch_space());
      cache::Store store(cache::Cache(scratch.path()), clients.http, session.reporter());
      found(check::scan_wheel(store.fetch_file(wheel), scratch.path(), session.catalog()));
    }
  }
}

}  // namespace sw::commands
