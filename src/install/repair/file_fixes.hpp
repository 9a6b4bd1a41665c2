#pragma once

#include <vector>

#include "check/findings/finding.hpp"
#include "install/environment/state.hpp"

namespace sw::install {

// What mends the files of an environment, with no package changing its release.
struct FileFixes {
  std::vector<python::Requirement> reinstall;  // Each leads to the files that were installed.
  Strings remove;
  Strings rebuild;  // Our own builds, which are made again if the target or the stack has changed.

  const python::Requirement* find(const std::string& name) const;
  Strings reinstalled_names() const;
};

// Whether `check --fix` would try to cure it by installing a package again.
bool is_cured_by_reinstalling(const check::Finding& finding);

// Joins the findings' fixes. It leaves out those that would undo an earlier one, or would touch
// what belongs to others.
FileFixes join_file_fixes(const check::Findings& findings, const EnvironmentState& state,
                          const catalog::Catalog& catalog);

// Returns the vendors' builds, and what conda or the system's package manager has installed.
Strings packages_of_others(const EnvironmentState& state, const catalog::Catalog& catalog);

}  // namespace sw::install
