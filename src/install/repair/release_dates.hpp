#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "check/findings/finding.hpp"
#include "install/repair/stack.hpp"

namespace sw::install {

// A stack in which some packages are as they were when another one was released.
struct DatedStack {
  project::LearnedConstraint::Release origin;  // whose date it is
  Stack stack;
  std::vector<python::Requirement> ranges;  // that hold those packages back
};

// Takes one package back to its series at the date of the package that fails, or else at that of
// the request which brought that one. It is unset if the package is that old already.
std::optional<DatedStack> with_one_at_release_date(const std::string& name,
                                                   const check::Finding& finding,
                                                   const Stack& stack, Alternatives& alternatives);

// Takes back all that this request depends on, but for the packages that stay and what they need.
std::optional<DatedStack> with_all_at_release_date(
    const check::Finding& finding, const Stack& stack, Alternatives& alternatives,
    const std::function<bool(const std::string&)>& stays);

}  // namespace sw::install
