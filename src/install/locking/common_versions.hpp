#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/lockfile.hpp"

namespace sw::install {

// A package's release in each of several locks. It is unset where a lock lacks the package.
using VersionsAcross = std::vector<std::optional<python::Version>>;

// Returns the packages of which the locks have different releases. Builds of one release, such as
// torch's for two CUDAs, count as the same.
std::map<std::string, VersionsAcross> find_differing_versions(
    const std::vector<const project::Lockfile*>& locks);

// Each lock has the newest that fits its target, so only the oldest of them can fit all.
std::map<std::string, python::Version> oldest_differing_versions(
    const std::vector<const project::Lockfile*>& locks);

// Returns the packages that `lock` would build and `before` would not. uv takes a preferred release
// even then.
Strings newly_built(const project::Lockfile& lock, const project::Lockfile& before,
                    const python::WheelPlatform& platform);

}  // namespace sw::install
