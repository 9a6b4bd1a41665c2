#pragma once

#include "resolve/problem.hpp"
#include "resolve/services.hpp"

namespace sw::resolve {

// Throws for a request such as `pytorch`, by which people mean another package, and names that one.
void refuse_misnamed_requests(const Problem& problem, const SolveServices& services);

}  // namespace sw::resolve
