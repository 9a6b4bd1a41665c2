#pragma once

#include "build/source/source_traits.hpp"
#include "index/package_index.hpp"
#include "project/lockfile.hpp"

namespace sw::resolve {

// Returns bounds that hold an sdist's build requirements to the releases that it was written for.
// It is empty if the newest ones are those, or if the index gives no upload times.
Strings bounds_for_old_sdist(const project::LockedBuild& build, const build::SourceTraits& traits,
                             index::PackageIndex& pages, const python::WheelPlatform& platform);

}  // namespace sw::resolve
