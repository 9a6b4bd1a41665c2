#pragma once

#include "project/lockfile.hpp"
#include "util/text.hpp"

namespace sw::install {

// Returns the names of a lock's packages, native ones included.
Strings package_names(const project::Lockfile& lock);

// Throws for a name after --upgrade-package that is none of `known`, since it would do nothing.
void refuse_unknown_upgrades(const Strings& typed, const Strings& known);

}  // namespace sw::install
