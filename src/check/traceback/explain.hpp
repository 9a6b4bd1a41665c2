#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/check.hpp"
#include "check/traceback/traceback.hpp"

namespace sw::check {

struct ObservedFailure {
  Traceback traceback;
  // These are set if we ran the import ourselves, in this very environment.
  std::string root;
  std::string package;  // whose main module that is, if it is any's
  bool timed_out = false;
};

// What the failures add to a check.
struct Diagnosis {
  // With these two in its settings, a check of any environment tells whether that is cured.
  Strings imports;
  std::vector<project::TracedNeed> needs;
  // The findings that only the failures themselves vouch for. No other check repeats them.
  Findings unconfirmed;
};

struct ExplainedReport {
  Report report;
  Findings causes;  // those of its findings that explain the failures
  Diagnosis diagnosis;
};

// Checks the environment as check_environment does, and gives each failure a finding.
ExplainedReport explain_failures(const FileTree& tree, const std::filesystem::path& prefix,
                                 const target::Machine& target, const catalog::Catalog& catalog,
                                 CheckOptions options,
                                 const std::vector<ObservedFailure>& failures);

}  // namespace sw::check
