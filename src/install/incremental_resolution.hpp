#pragma once

#include <vector>

#include "install/pipeline/pipeline.hpp"

namespace sw::install {

// Resolves new requests together with what an environment has, as pip does: what is there stays
// unless the requests need it changed.
class IncrementalResolution {
 public:
  IncrementalResolution(const project::Requests& requests, ChangeOptions options,
                        const EnvironmentState& state, TargetSession& target);

  // Returns the options, with the packages that the requests name for upgrades and reinstalls.
  const ChangeOptions& options() const { return options_; }
  DesiredState resolve(const Lessons& lessons);

 private:
  void keep_indexes();
  project::Lockfile resolve_requests_alone();
  project::Lockfile resolve_giving_up_pins();
  resolve::Problem whole_problem() const;
  project::Lockfile resolve_with(const Lessons& lessons);

  ChangeOptions options_;
  const EnvironmentState& state_;
  TargetSession& target_;
  resolve::Problem problem_;
  std::vector<python::Requirement> earlier_requests_;
};

// What earlier commands built stays as it is, unless it is named or the framework that it extends
// changes. Call it before carry_over_entries(). Returns the names of those that stay.
Strings carry_over_builds(project::Lockfile& lock, const EnvironmentState& state,
                          const Strings& named);
// The resolver gives no files for what is installed already; the environment's record has them.
void carry_over_entries(project::Lockfile& lock, const EnvironmentState& state);

// Resolves for a native prefix, where the SDKs that are there have to agree with the new ones.
DesiredState resolve_for_prefix(const project::Requests& requests, const ChangeOptions& options,
                                const EnvironmentState& state, TargetSession& target);

}  // namespace sw::install
