#pragma once

#include <string>

#include "check/findings/finding.hpp"
#include "install/pipeline/pipeline.hpp"

namespace sw::cli {

// Says what to change in the manifest, or `sync` would undo the fix. It returns nothing if the
// environment follows no manifest, or if the fix leaves the choice of packages alone.
std::string manifest_advice(const check::Fix& fix, const check::Place& place);

// These say so if the next `sync` will undo a change to the project's environment.
void advise_after_install(const install::ChangeOutcome& outcome,
                          const std::vector<python::Requirement>& requests,
                          const project::Project& project, Reporter& reporter);
void advise_after_uninstall(const install::ChangeOutcome& outcome, const project::Project& project,
                            Reporter& reporter);

}  // namespace sw::cli
