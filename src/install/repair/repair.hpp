#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "install/pipeline/desired_state.hpp"
#include "install/policy.hpp"
#include "install/repair/search.hpp"

namespace sw::install {

struct RepairOptions {
  // Without it, the lock is installed as it is or refused.
  std::function<DesiredState(const Lessons&)> resolve_again;
  // Looks for what the check cannot see, once that has nothing left to repair. The errors that it
  // returns block the change, and are repaired as the check's are.
  std::function<check::Findings(const env::Transaction&, const project::Lockfile&)> inspect;
  // The errors that the environment has already are repaired too.
  bool repairs_everything = false;
  // A real import that failed before the change does not block it.
  bool keeps_old_failures = false;
};

// What it took to come to a stack that passes.
struct RepairCounts {
  std::size_t solves = 0;
  std::size_t probes = 0;
  // These are of the wheels that were fetched, from the cache or not, and then not installed.
  std::size_t discarded_large_wheels = 0;
  std::uint64_t discarded_bytes = 0;
};

// Decides, for each change that is staged, whether to commit it, to try another, or to refuse.
class Repair {
 public:
  Repair(const RepairOptions& options, TargetSession& target)
      : options_(options), target_(target) {}

  // Returns the state to try next, or nothing if this one is to be committed. Throws the refusal.
  std::optional<DesiredState> review(const DesiredState& desired, const StagedCheck& checked,
                                     const env::Transaction& transaction,
                                     const EnvironmentState& state);
  // Returns a state that may be rid of `checked.decision.to_repair`, or of `unseen` if there are
  // any, which are findings that the check cannot show. It is unset if nothing helps.
  std::optional<DesiredState> try_to_repair(const DesiredState& desired, const StagedCheck& checked,
                                            const check::Findings& unseen = {});
  // Returns a state in which an old sdist has the build requirements of its time, if `failure` is
  // that of its build.
  std::optional<DesiredState> after_failure(const DesiredState& desired, const Error& failure);
  // Remembers what the committed lock has confirmed.
  RepairCounts finish(const project::Lockfile& lock, const EnvironmentState& state);

 private:
  std::optional<DesiredState> without_prebuilt_wheels(const DesiredState& desired,
                                                      const check::Decision& decision);
  std::vector<Symptom> symptoms_of(const StagedCheck& checked, const Stack& stack);
  void announce_rejections(const std::vector<RepairStep>& steps, const check::Findings& findings,
                           const project::Lockfile& lock);
  std::optional<DesiredState> resolve_with(const std::vector<RepairStep>& steps);
  void advise_on_pins(const std::vector<Symptom>& symptoms, const Stack& stack, Remedies& remedies);

  const RepairOptions& options_;
  TargetSession& target_;
  std::optional<Alternatives> alternatives_;
  std::optional<Trials> trials_;

  Lessons lessons_;
  LearnedConstraints lapsed_;
  std::map<RepairStep::Key, int> uses_;
  std::set<RepairStep::Key> barred_;
  std::vector<project::Lockfile> passed_over_;
  // These lead to a stack that could have been committed, had we not tried to do better.
  std::optional<Lessons> fallback_;
  bool has_given_up_ = false;
  bool has_asked_for_input_ = false;
  Strings advice_;
};

}  // namespace sw::install
