#pragma once

#include "resolve/source/source_packages.hpp"

namespace sw::resolve {

// Returns bounds that hold an sdist's build requirements to the releases that it was written for.
// It is empty if the newest ones are those, or if the index gives no upload times.
Strings bounds_for_old_sdist(const SourcePackage& package, index::PackageIndex& pages,
                             const python::WheelPlatform& platform);

}  // namespace sw::resolve
