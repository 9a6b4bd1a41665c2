#pragma once

#include "resolve/source/source_packages.hpp"

namespace sw::resolve {

// Has uv see a package that has been read as its metadata alone, and a native one not at all.
void enter_in_problem(const SourcePackage& package, Problem& problem);

// Puts the package, and its build, in the place that uv's answer has for it.
void enter_in_lock(SourcePackage& package, const Problem& problem, project::Lockfile& lock);
// The packages that it needs with the requested extras, sorted.
Strings needs_of_stub(const python::Metadata& metadata, const Problem& problem);

}  // namespace sw::resolve
