#pragma once

#include <string>
#include <vector>

#include "install/lock_check/lock_check.hpp"

namespace sw::install {

// What to change in a project so that locking it again gives a lock that passes.
struct LockAdvice {
  struct Entry {
    python::Requirement requirement;
    std::string reason;  // the headline of the finding
    // The project's own requirement or constraint that contradicts it, and has to give way.
    std::optional<python::Requirement> replaces;
  };

  std::vector<Entry> constraints;
  std::vector<Entry> additions;    // that have to become dependencies
  Strings changes;                 // the releases that they lead to, such as "torch 2.10.0"
  Strings unsolved;                // the headlines of the errors that would remain
  bool has_unread_wheels = false;  // among those that they lead to

  bool empty() const { return constraints.empty() && additions.empty(); }
};

// Adds to `advice`, which may be that for other targets. `stated` has the project's constraints. It
// downloads wheels only if the check did. `subject` has only the packages that apply.
void advise_on_lock(const LockToCheck& subject, const LockReport& checked,
                    const std::vector<python::Requirement>& stated, TargetSession& target,
                    LockAdvice& advice);

// Solves and checks the lock for one of several targets under the advice for them all, and adds
// what comes of that to `changes` and `unsolved`.
void try_advice(LockToCheck subject, const std::vector<python::Requirement>& stated,
                TargetSession& target, LockAdvice& advice);

}  // namespace sw::install
