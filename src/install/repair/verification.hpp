#pragma once

#include "check/findings/finding.hpp"
#include "check/verify/real_imports.hpp"
#include "env/transaction/transaction.hpp"
#include "install/options.hpp"
#include "install/repair/repair.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// Does what `--verify` asks for: it imports the roots of each staged change for real.
class Verification {
 public:
  Verification(const ChangeOptions& options, const RepairOptions& repair,
               const EnvironmentState& state, TargetSession& target)
      : options_(options), repair_(repair), state_(state), target_(target) {}

  // Returns the repair's options, which under --verify have the imports as their first inspection.
  RepairOptions added_to_options();
  // Adds the findings of the last imports that did not block: what is unknown, or failed before.
  void add_remarks_to(check::Report& report) const;

 private:
  // Returns the errors that must keep the change from being committed.
  check::Findings inspect(const env::Transaction& staged, const project::Lockfile& lock);
  bool may_go_on_failing(const check::RootImport& root) const;

  const ChangeOptions& options_;
  const RepairOptions& repair_;
  const EnvironmentState& state_;
  TargetSession& target_;
  check::Findings remarks_;
};

}  // namespace sw::install
