#pragma once

#include <functional>
#include <vector>

#include "install/target_session.hpp"
#include "project/pyproject/declared_project.hpp"

namespace sw::install {

// Resolves these requests, with all else that the lock depends on settled.
using ResolveRequests = std::function<project::Lockfile(std::vector<python::Requirement>)>;

// Makes the one lock for a project's dependencies and as many of its extras and groups as fit
// together. A package that only some of them need has a marker that says which.
project::Lockfile resolve_shared_lock(const project::DeclaredProject& declared,
                                      const ResolveRequests& resolve, TargetSession& target);

// The word in the name of the lock that the selected parts have to themselves.
std::string lock_variant_of(const project::DeclaredProject& declared);

}  // namespace sw::install
