#include "install/locking/common_versions.hpp"

#include <set>

namespace sw::install {
namespace {

std::set<python::Version> releases_among(const VersionsAcross& versions) {
  std::set<python::Version> releases;
  for (const auto& version : versions) {
    if (version) {
      releases.insert(version->without_local());
    }
  }
  return releases;
}

}  // namespace

std::map<std::string, VersionsAcross> find_differing_versions(
    const std::vector<const project::Lockfile*>& locks) {
  std::map<std::string, VersionsAcross> versions;
  for (std::size_t index = 0; index < locks.size(); ++index) {
    for (const auto& package : locks[index]->packages) {
      versions.try_emplace(package.name, locks.size()).first->second[index] = package.version;
    }
  }
  std::erase_if(versions, [](const auto& each) { return releases_among(each.second).size() < 2; });
  return versions;
}

std::map<std::string, python::Version> oldest_differing_versions(
    const std::vector<const project::Lockfile*>& locks) {
  std::map<std::string, python::Version> oldest;
  for (const auto& [name, versions] : find_differing_versions(locks)) {
    oldest[name] = *releases_among(versions).begin();
  }
  return oldest;
}

Strings newly_built(const project::Lockfile& lock, const project::Lockfile& before,
                    const python::WheelPlatform& platform) {
  const auto is_built = [&](const project::LockedPackage* package) {
    return package != nullptr && package->is_built_on(platform);
  };
  Strings names;
  for (const auto& package : lock.packages) {
    if (is_built(&package) && !is_built(before.find(package.name))) {
      names.push_back(package.name);
    }
  }
  return names;
}

}  // namespace sw::install
