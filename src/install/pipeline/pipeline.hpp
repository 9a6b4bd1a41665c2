#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "check/findings/policy.hpp"
#include "install/options.hpp"
#include "install/pipeline/desired_state.hpp"
#include "install/repair/repair.hpp"
#include "install/target_session.hpp"

namespace sw::install {

struct ChangeOutcome {
  std::filesystem::path prefix;
  project::Lockfile lock;
  Plan plan;
  std::optional<check::Report> report;
  std::vector<BuildReport> builds;
  Strings dropped;  // packages that nothing needs, and that would fail the check if they stayed
  bool was_moved = false;  // or copied
  RepairCounts repair;
};

// Takes an environment or a native prefix to a lock: plan, materialize, check, commit.
class Pipeline {
 public:
  Pipeline(const ChangeOptions& options, Environment& environment, TargetSession& target);

  ChangeOutcome apply(DesiredState wanted, const RepairOptions& repair_options = {});
  // Runs the steps once. It commits and fills in `outcome`, or returns the findings that block.
  check::Findings attempt(DesiredState desired, ChangeOutcome& outcome);

 private:
  // Says whether to commit a change that is staged.
  using Review = std::function<bool(const StagedCheck&, const env::Transaction&)>;

  void run_steps(DesiredState desired, const RepairOptions& repair_options, const Review& review,
                 ChangeOutcome& outcome);
  void judge_plan(const DesiredState& desired, const Plan& plan);
  Plan make_plan(const DesiredState& desired, const Strings& dropped);
  env::EnvironmentChange make_change(Plan& plan, const DesiredState& desired);
  check::Policy policy_for(const DesiredState& desired, const Plan& plan) const;
  void require_writable() const;

  const ChangeOptions& options_;
  Environment& environment_;
  const EnvironmentState& state_;
  TargetSession& target_;
  const Session& session_;
  FindingReporter& reporter_;
};

}  // namespace sw::install
