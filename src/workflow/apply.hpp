#pragma once

#include <functional>
#include <optional>
#include <string>

#include "check/report.hpp"
#include "env/transaction.hpp"
#include "resolve/resolver.hpp"
#include "workflow/change_plan.hpp"
#include "workflow/remote.hpp"

namespace sw {

// What `install` and `sync` have in common on the command line.
struct ChangeOptions {
  TargetOptions target;
  EnvironmentOptions environment;
  SourceOptions sources;
  KeepOptions keep;
  bool upgrade = false;
  Strings upgrade_packages;
  bool dry_run = false;
  bool check = true;
  bool compile_bytecode = false;
  bool break_system_packages = false;
};

struct ChangeOutcome {
  std::filesystem::path prefix;
  Lock lock;
  ChangePlan plan;
  std::optional<Report> report;
};

// The way from a lock to a changed environment: plan, fetch, stage, check, commit.
class Applier {
 public:
  // Resolves again, avoiding what a check has rejected.
  using ResolveAgain = std::function<Lock(const std::vector<Rejection>&)>;

  Applier(const ChangeOptions& options, const Project& project, const Destination& destination,
          const Target& target, const Remote& remote, Reporter& reporter)
      : options_(options),
        project_(project),
        destination_(destination),
        target_(target),
        remote_(remote),
        reporter_(reporter) {}

  // Without `resolve_again`, the lock is installed as it is or refused.
  ChangeOutcome apply(Lock lock, const ResolveAgain& resolve_again = nullptr) const;

 private:
  // Commits the lock in `outcome`, or returns the findings that forbid it.
  std::vector<Finding> attempt(ChangeOutcome& outcome) const;
  WheelPlatform platform() const;
  void require_writable_here() const;
  EnvironmentChange fetch(ChangePlan& plan, Store& store) const;
  std::string record_text(const Lock& lock, const ChangePlan& plan) const;

  const ChangeOptions& options_;
  const Project& project_;
  const Destination& destination_;
  const Target& target_;
  const Remote& remote_;
  Reporter& reporter_;
};

// Resolves, and tells the user what came of it.
Lock resolve_and_report(const Problem& problem, const Project& project, const Remote& remote,
                        const std::filesystem::path& cache_dir, Reporter& reporter);

// Drops the preferences that --upgrade and --upgrade-package let go.
void release_pins(Problem& problem, bool all, const Strings& names);

}  // namespace sw
