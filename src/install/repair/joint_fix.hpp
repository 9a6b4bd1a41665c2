#pragma once

#include <cstddef>
#include <vector>

#include "check/findings/finding.hpp"

namespace sw::install {

// Whether `check --fix` would try to get rid of it.
bool is_worth_fixing(const check::Finding& finding);

// Whether its own fix only guesses at another release, which `check --fix` would try out first.
bool is_better_left_to_repair(const check::Finding& finding);

// What can be said of a repair of all the findings together, with no index asked.
struct JointFix {
  std::size_t repaired = 0;  // how many findings `check --fix` is expected to cure
  // One for each package. One with no range has to move as the others require.
  std::vector<python::Requirement> pins;
  std::size_t pinned = 0;  // how many findings the pins cure
};

// Also puts `command` in the place of each fix that another one would undo.
JointFix join_fixes(check::Findings& findings, const Strings& command);

}  // namespace sw::install
