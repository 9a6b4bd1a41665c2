#pragma once

#include "project/lockfile.hpp"
#include "resolve/problem.hpp"
#include "resolve/services.hpp"

namespace sw::resolve {

// A manifest's target that names no glibc gets an old one, which the user never chose. This returns
// a sentence for each of `packages` whose newest release has a wheel only for a newer glibc. With a
// `lock`, a package counts only if the lock has no wheel of that release.
Strings explain_default_glibc(const Strings& packages, const project::Lockfile* lock,
                              const Problem& problem, const SolveServices& services);

}  // namespace sw::resolve
