#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "install/repair/remedies.hpp"

namespace sw::install {

// A remedy that is to be put to the resolver.
struct RepairStep {
  using Key = std::pair<std::string, Remedy>;  // The text is a finding's identity.

  Key key;
  Lessons lessons;
};

struct SearchRules {
  std::set<std::string> left_alone;  // the identities of errors that are not this change's
  std::set<RepairStep::Key> barred;
  LearnedConstraints known;
};

// Returns the remedies with which, as far as trials can tell, the symptoms go and no import fails.
// Failing that, it returns those that get furthest. It is empty if nothing helps, or if nothing
// helps with a symptom that must go.
std::vector<RepairStep> search_for_repair(std::vector<Symptom> symptoms, const Stack& stack,
                                          const SearchRules& rules, Remedies& remedies,
                                          Trials& trials);

}  // namespace sw::install
