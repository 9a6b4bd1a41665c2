#include "project/lockfile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "python/marker.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"

namespace sw::project {

std::string LockedPackage::Repository::address() const {
  const bool over_ssh = url.address().starts_with("ssh:");
  return mask_secrets_in_urls(url.with_user(over_ssh ? url.user() : "", "").with_credentials());
}

const net::Artifact* LockedPackage::wheel_for(const python::WheelPlatform& platform) const {
  const net::Artifact* best = nullptr;
  std::optional<python::WheelRank> best_rank;
  const auto candidates = archive ? std::span(&*archive, 1) : std::span(wheels);
  for (const auto& wheel : candidates) {
    const auto wheel_name = python::WheelName::try_parse(wheel.file_name);
    const auto rank = wheel_name ? wheel_name->rank_on(platform) : std::nullopt;
    if (rank > best_rank) {
      best_rank = rank;
      best = &wheel;
    }
  }
  return best;
}

const net::Artifact* LockedPackage::source_archive() const {
  if (archive && !archive->file_name.ends_with(".whl")) {
    return &*archive;
  }
  return sdist ? &*sdist : nullptr;
}

const net::Artifact* LockedPackage::only_file() const {
  if (!wheels.empty()) {
    return &wheels.front();
  }
  const auto& source = archive ? archive : sdist;
  return source ? &*source : nullptr;
}

std::string LockedPackage::display() const {
  return version ? name + " " + version->text() : name;
}

bool Rejection::covers(const std::string& name, const python::Version& version) const {
  return package == name && contains(versions, version.text());
}

std::string Rejection::display() const {
  constexpr std::size_t kMostListed = 6;
  const std::string range = versions.size() <= kMostListed
                                ? join(versions, ", ")
                                : versions.front() + " back to " + versions.back();
  return range + ": " + reason;
}

const LockedBuild* Lockfile::find_build(const std::string& name) const {
  return find_where(builds, [&](const auto& each) { return each.package.name == name; });
}

const LockedPackage* Lockfile::find(const std::string& name) const {
  return find_by(packages, name, &LockedPackage::name);
}

std::vector<LockedPackage> applicable_packages(const Lockfile& lock,
                                               const python::WheelPlatform& platform) {
  python::MarkerEnvironment markers =
      python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
  markers.dependency_groups = lock.default_groups;
  const auto holds = [&](const std::string& marker) {
    return python::marker_holds(marker, markers);
  };
  if (!python::Specifier::parse(lock.requires_python).admits(platform.python)) {
    throw incompatible(fmt::format("the lock is for Python {}, and the environment has {}",
                                   lock.requires_python, platform.python.text()),
                       "create a new environment, and choose a matching Python with --python");
  }
  if (!lock.environments.empty() && std::ranges::none_of(lock.environments, holds)) {
    throw incompatible(fmt::format("the lock is not for Linux on {}\n  it is for: {}",
                                   platform.arch, join_prose(lock.environments, "or")),
                       "make a lock for this target");
  }
  std::vector<LockedPackage> packages;
  std::set<std::string> names;
  for (const auto& package : lock.packages) {
    if (!holds(package.marker)) {
      continue;
    }
    if (!package.requires_python.admits(platform.python)) {
      throw incompatible(
          fmt::format("the lock's {} needs Python {}, and the environment has {}",
                      package.display(), package.requires_python.text(), platform.python.text()),
          "create a new environment, and choose a matching Python with --python");
    }
    if (!names.insert(package.name).second) {
      throw bad_input(fmt::format("the lock has two entries for {} that both apply", package.name),
                      "make the lock again");
    }
    packages.push_back(package);
  }
  return packages;
}

Strings native_builds_in(const Lockfile& lock) {
  Strings names;
  for (const auto& build : lock.builds) {
    if (build.is_native) {
      names.push_back(build.package.name);
    }
  }
  return names;
}

}  // namespace sw::project
