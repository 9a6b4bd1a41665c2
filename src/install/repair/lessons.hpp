#pragma once

#include <functional>
#include <string>
#include <vector>

#include "project/learned_constraint.hpp"
#include "resolve/resolve.hpp"

namespace sw::install {

class RepairMemory;

using LearnedConstraints = std::vector<project::LearnedConstraint>;

// What the checks of this command have shown, for its next resolution.
struct Lessons {
  LearnedConstraints learned;
  // These are builds of the catalog's packages, among whose variants only the resolver can choose.
  std::vector<resolve::Rejection> rejected;

  bool empty() const { return learned.empty() && rejected.empty(); }
};

// What a repair must leave as the user has it.
struct Limits {
  std::vector<python::Requirement> stated;  // the user's requests and constraints
  Strings requested;                        // These move last.
  Strings fixed;                            // These do not move.
};

Limits limits_of(const resolve::Problem& problem);

bool has_constraint(const LearnedConstraints& all, const project::LearnedConstraint& one);
bool has_release(const project::Lockfile& lock, const project::LearnedConstraint::Release& release);

// Resolves under the lessons, and under what still holds of the constraints in `request.earlier`
// and in `memory`, which may be null. The lock lists those that it depends on.
resolve::Resolution resolve_with_lessons(
    const resolve::ResolveRequest& request, const Lessons& lessons, const RepairMemory* memory,
    const std::function<resolve::Resolution(const resolve::ResolveRequest&)>& solve);

// Returns the line that tells the user what was learned, and what the lock has because of it.
std::string describe_learned(const project::LearnedConstraint& learned,
                             const project::Lockfile& lock);

}  // namespace sw::install
