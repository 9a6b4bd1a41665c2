#pragma once

#include <optional>
#include <vector>

#include "install/builds.hpp"
#include "install/options.hpp"

namespace sw::commands {

struct BuildExplanation {
  std::optional<install::BuildReport> now;  // what the manifest leads to, if there is one
  std::optional<Strings> last_causes;       // of the build that was used last
  bool last_was_built = false;
};

struct Explanation {
  project::LockedPackage package;
  std::string source;  // the lock or environment that it is in
  Strings wanted_because;
  std::vector<project::Rejection> newer;
  bool newer_are_known = true;            // not so if the index is out of reach
  std::optional<BuildExplanation> build;  // for a package that is built from source
};

// Returns those of the manifest's lock, or else of the environment.
std::vector<project::LearnedConstraint> learned_constraints(const install::ChangeOptions& options,
                                                            const install::Session& session);

// Looks in the manifest's lock, or else in the environment. If there is neither, or if flags
// describe another target, it explains what would be chosen for that target.
Explanation explain_package(const std::string& name, const install::ChangeOptions& options,
                            const install::Session& session);

}  // namespace sw::commands
