#pragma once

#include "project/lockfile.hpp"
#include "project/parts.hpp"
#include "python/marker.hpp"

namespace sw::project {

// Returns the lock for these of its extras and groups alone, on the machine that `markers`
// describes. What only others need is gone, and `parts` says which were chosen.
Lockfile select_parts(Lockfile lock, const ProjectParts& chosen, python::MarkerEnvironment markers);

}  // namespace sw::project
