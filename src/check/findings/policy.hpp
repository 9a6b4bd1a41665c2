#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "check/report.hpp"
#include "project/check_settings.hpp"
#include "util/error.hpp"

// The one place that says which findings keep something from being committed, exported or cached.

namespace sw::check {

struct Policy {
  enum class Destination {
    Environment,  // A bundle is tried in one, too.
    Prefix,       // It holds native packages, each of which was checked when it was built.
    Image,        // It is finished, so nothing can be added to it later.
    Build,        // It is a build's result, among all that it needs at run time.
    BuildAlone,   // It is a build's result, without some of what it needs at run time.
  };

  Destination destination = Destination::Environment;
  // Without this, errors are only reported.
  bool enforce = true;
  // The packages come from a lock or a bundle that this command did not make.
  bool lock_existed = false;
  // The errors that the destination has already are to be repaired too.
  bool repairs_everything = false;
  // The packages that the change adds or replaces. Unset means all.
  std::optional<std::set<std::string>> changing;
  // The identities of the errors that the destination has without the change.
  std::set<std::string> errors_before;
  // Tells the findings in what is being made from those in its surroundings. Unset means all.
  std::function<bool(const Finding&)> is_own;
  // The names of NVIDIA's SDK packages, which no build has judged.
  Strings sdks;
};

struct Decision {
  Findings blocking;
  // These are the errors that do not block, and the warnings about the packages that change.
  Findings warnings;
  // These are the ones of both lists that other releases or more packages should get rid of.
  Findings to_repair;
};

Decision decide(const Report& report, const Policy& policy);

bool waives(const project::Waiver& waiver, const Finding& finding);

// Lowers the findings that the user has allowed to warnings, which neither block nor fail a check.
void waive(Findings& findings, const std::vector<project::Waiver>& allowed);

// Returns the identities of the report's errors, for `Policy::errors_before`.
std::set<std::string> identities_of_errors(const Report& report);

// Returns `error` with the findings that caused it, which the command line prints below it.
Error refusal(Error error, Findings blocking);

}  // namespace sw::check
