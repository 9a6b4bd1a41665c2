// Every change to an environment or a native prefix goes through Pipeline::run_steps():
//
//   plan         compares the lock with the environment's state (plan.cpp, file_repairs.cpp)
//   materialize  downloads and builds into the cache (materialize.cpp)
//   check        reads the staged files, and asks check::decide() what blocks (../policy.cpp)
//   commit       swaps them in, wholly or not at all (env::Transaction)
//
// Between the last two, a Repair may ask for another lock, and the steps start again (../repair/).
// A command supplies only the DesiredState. An image takes the first two steps from an empty state,
// and then stages its files as layers.

#include "install/pipeline/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "cache/environments.hpp"
#include "env/environment.hpp"
#include "env/recovery/relocation.hpp"
#include "install/lock_check/quick_check.hpp"
#include "install/pipeline/checked_settings.hpp"
#include "install/pipeline/file_repairs.hpp"
#include "install/pipeline/materialize.hpp"
#include "install/pipeline/new_record.hpp"
#include "install/pipeline/origins.hpp"
#include "install/pipeline/prebuilt.hpp"
#include "install/pipeline/prefix.hpp"
#include "install/pipeline/pushing.hpp"
#include "install/pipeline/unneeded.hpp"
#include "install/policy.hpp"
#include "install/repair/preloads.hpp"
#include "install/repair/verification.hpp"
#include "resolve/hashes/listed_hashes.hpp"
#include "util/ranges.hpp"
#include "util/stopwatch.hpp"

namespace sw::install {
namespace {

std::string verdict_before_commit(check::Verdict verdict) {
  switch (verdict) {
    case check::Verdict::Unknown:
      return "no error, but `stackwright check` lists what could not be determined";
    case check::Verdict::Fails:
      return "fails, but the change goes ahead";
    case check::Verdict::Ok:
      break;
  }
  return "ok";
}

void report_check(const StagedCheck& checked, const std::string& time, FindingReporter& reporter) {
  const check::Report& report = checked.report;
  if (report.binaries > 0) {
    reporter.status(fmt::format("Checked {} in {}: {}", count_of(report.binaries, "native file"),
                                time, verdict_before_commit(report.verdict())));
  }
  for (const auto& finding : checked.decision.warnings) {
    reporter.finding(finding);
  }
}

// pip and uv do not wait for our lock, and may have been at work during a download or a build.
void require_as_planned(const EnvironmentState& state) {
  if (state.is_native_only) {
    return;
  }
  using Label = std::tuple<std::string, fs::path, std::string>;
  const auto labels = [](const std::vector<env::InstalledPackage>& packages) {
    std::set<Label> all;
    for (const auto& package : packages) {
      all.emplace(package.metadata.name, package.info_path, package.installer);
    }
    return all;
  };
  std::vector<Label> differences;
  std::ranges::set_symmetric_difference(labels(state.installed),
                                        labels(env::list_installed(state.python)),
                                        std::back_inserter(differences));
  Strings names;
  for (const auto& each : differences) {
    add_once(names, std::get<0>(each));
  }
  if (!names.empty()) {
    throw fault(fmt::format("another program changed {} in {} meanwhile, so nothing was installed",
                            join_prose(names), display_path(state.prefix)),
                "run the command again; what it downloaded and built is in the cache");
  }
}

}  // namespace

Pipeline::Pipeline(const ChangeOptions& options, Environment& environment, TargetSession& target)
    : options_(options),
      environment_(environment),
      state_(environment.state()),
      target_(target),
      session_(target.session()),
      reporter_(session_.reporter()) {}

ChangeOutcome Pipeline::apply(DesiredState wanted, const RepairOptions& given) {
  ChangeOutcome outcome{.prefix = state_.prefix};
  if (!state_.is_native_only) {
    const Strings former_places = env::former_places_of(state_.prefix);
    outcome.was_moved = !former_places.empty();
    if (outcome.was_moved && !options_.dry_run) {
      env::relocate_venv(state_.prefix, former_places, reporter_);
    }
  }
  Verification verification(options_, given, state_, target_);
  const RepairOptions repair_options = verification.added_to_options();
  Repair repair(repair_options, target_);
  DesiredState desired;
  std::optional<DesiredState> next = std::move(wanted);
  const auto review = [&](const StagedCheck& checked, const env::Transaction& transaction) {
    const bool has_dropped =
        drop_unneeded_at_fault(outcome.plan, checked.decision.blocking, outcome.dropped, reporter_);
    next = has_dropped ? desired : repair.review(desired, checked, transaction, state_);
    return !next;
  };
  while (next) {
    desired = *std::exchange(next, std::nullopt);
    try {
      run_steps(desired, repair_options, review, outcome);
    } catch (const Error& failure) {
      next = repair.after_failure(desired, failure);
      if (!next) {
        throw;
      }
    }
  }
  outcome.repair = repair.finish(outcome.lock, state_);
  if (outcome.report) {
    verification.add_remarks_to(*outcome.report);
  }
  if (!state_.is_native_only && !given.repairs_everything) {
    push_whole_lock(outcome.lock, target_, desired.left_alone);
  }
  return outcome;
}

check::Findings Pipeline::attempt(DesiredState desired, ChangeOutcome& outcome) {
  check::Findings blocking;
  const auto review = [&](const StagedCheck& checked, const env::Transaction& /*transaction*/) {
    blocking = checked.decision.blocking;
    return blocking.empty();
  };
  run_steps(std::move(desired), {}, review, outcome);
  return blocking;
}

void Pipeline::run_steps(DesiredState desired, const RepairOptions& repair_options,
                         const Review& review, ChangeOutcome& outcome) {
  if (!options_.editable) {
    desired.lock = without_editable_installs(std::move(desired.lock));
  }
  outcome.lock = desired.lock;

  // Plan. What a repair of everything would change is known only once it is staged.
  const bool only_plans = options_.dry_run && !repair_options.repairs_everything;
  Plan& plan = outcome.plan = make_plan(desired, outcome.dropped);
  FileRepairs repairs(state_.python, options_.keep, session_.cache().facts(), reporter_);
  const auto fetch_originals = [&](Plan& part) { return make_change(part, desired); };
  repairs.plan(plan, only_plans ? FileRepairs::Fetch() : fetch_originals);
  const ListedLibraries listed(state_, options_.keep, session_);
  const Strings to_build = plan.builds(target_.platform());
  for (const auto& note : plan.notes) {
    reporter_.note(note);
  }
  report_prebuilt_wheels(plan, desired, target_);
  if (only_plans) {
    judge_plan(desired, plan);
    outcome.builds = target_.builds().report(to_build);
    return;
  }
  const auto record = record_after(desired.lock, plan, state_, target_.target(), options_.keep);
  if (!state_.is_native_only && !options_.dry_run) {
    cache::register_environment(session_.cache(), state_.python);
  }
  const bool has_other_work = state_.is_native_only ? listed.have_changed()
                                                    : !record->is_stored_in(state_.prefix) ||
                                                          !options_.upgrade_packages.empty();
  const project::Lockfile& contents = record ? record->as_lock() : desired.lock;
  auto settings = new_check_settings(session_.project(), desired,
                                     options_.build.check ? &contents : nullptr, state_);
  const bool must_check = !settings.empty() || !session_.project().imports.empty() ||
                          repair_options.inspect || repair_options.repairs_everything;
  if (plan.empty() && !has_other_work && !must_check) {
    return;
  }

  // Materialize.
  const Stopwatch fetching;
  env::EnvironmentChange change = make_change(plan, desired);
  environment_.begin_change(reporter_);
  require_as_planned(state_);
  repairs.add_to(change, plan);
  listed.add_to(change);
  if (!state_.is_native_only) {
    plan_preloads(desired.preloads, plan, change);
  }
  change.bookkeeping.merge(settings);
  if (record) {
    change.bookkeeping[EnvironmentRecord::kFileName] = record->text_for(state_.prefix);
  }
  outcome.builds = target_.builds().report(to_build);
  if (!plan.add.empty()) {
    reporter_.status(
        fmt::format("Prepared {} in {}", count_of(plan.add.size(), "package"), fetching.text()));
  }

  // Check, while the transaction is still copying files.
  std::optional<StagedCheck> checked;
  std::string check_time;
  const auto check = [&](const env::Transaction& staged) {
    const Stopwatch checking;
    check::Policy policy = policy_for(desired, plan);
    policy.repairs_everything = repair_options.repairs_everything;
    checked = check_staged(staged, std::move(policy), contents, state_, target_);
    check_time = checking.text();
  };
  env::Transaction transaction(std::move(change), reporter_,
                               options_.build.check ? check : env::Transaction::Inspect());
  if (checked) {
    if (!review(*checked, transaction)) {
      return;
    }
    // `check --fix` prints the whole report.
    if (!repair_options.repairs_everything) {
      report_check(*checked, check_time, reporter_);
    }
    outcome.report = checked->report;
  }
  const bool is_idle = plan.empty() && desired.preloads.empty();
  if (options_.dry_run || (repair_options.repairs_everything && is_idle)) {
    return;
  }

  // Commit.
  require_as_planned(state_);
  repairs.save_edits(plan);
  transaction.commit();
  report_preloads(desired.preloads, reporter_);
  warn_of_broken_requirements(plan, state_, target_.platform(), reporter_);
  advise_on_native_libraries(plan.native, state_.prefix, reporter_);
}

// What a dry run can tell with no wheel downloaded.
void Pipeline::judge_plan(const DesiredState& desired, const Plan& plan) {
  if (state_.is_native_only) {
    advise_on_native_libraries(plan.native, state_.prefix, reporter_);
  } else if (options_.build.check) {
    refuse_what_is_ruled_out(plan, desired.lock, policy_for(desired, plan), target_);
  }
}

Plan Pipeline::make_plan(const DesiredState& desired, const Strings& dropped) {
  PlanOptions options{.catalog = session_.catalog(),
                      .platform = target_.platform(),
                      .project = session_.project().root,
                      .keep = options_.keep,
                      .left_alone = desired.left_alone,
                      .dropped = dropped,
                      .native_builds = desired.native_builds};
  append(options.keep.uninstalled, desired.removed);
  if (desired.bundle) {
    options.prebuilt_native = desired.bundle->native;
  }
  target_.builds().use(desired.lock);
  LockOrigins origins(target_, state_);
  Plan made = plan(desired.lock, state_, options, origins);
  if (options_.require_hashes) {
    for (const auto& addition : made.add) {
      resolve::require_hashes_in(addition.package, options.platform);
    }
  }
  return made;
}

env::EnvironmentChange Pipeline::make_change(Plan& plan, const DesiredState& desired) {
  require_writable();
  // A bundle has all of its files, so the team cache has no part in installing it.
  std::optional<cache::Store> local;
  if (desired.bundle) {
    local.emplace(session_.cache(), target_.clients().http, reporter_);
    if (desired.bundle->unpack) {
      desired.bundle->unpack(plan, *local);
    }
  }
  env::EnvironmentChange change =
      materialize(plan, state_, target_, local ? *local : target_.store());
  change.compile_bytecode = options_.compile_bytecode && !state_.is_native_only;
  change.link_mode = options_.build.link_mode;
  return change;
}

check::Policy Pipeline::policy_for(const DesiredState& desired, const Plan& plan) const {
  std::set<std::string> changing;
  for (const auto& name : options_.upgrade_packages) {
    changing.insert(python::normalize_name(name));
  }
  for (const auto& addition : plan.add) {
    changing.insert(addition.package.name);
  }
  using Destination = check::Policy::Destination;
  return {.destination = state_.is_native_only ? Destination::Prefix : Destination::Environment,
          .lock_existed = desired.lock_existed,
          .changing = changing,
          .sdks = project::sdk_names(session_.catalog())};
}

// A native prefix runs nothing here, so it may be for any architecture.
void Pipeline::require_writable() const {
  const std::string here = target::Machine::of(session_.host().system()).arch;
  if (!state_.is_native_only && here != target_.target().arch) {
    throw bad_input(
        fmt::format("an environment for {} cannot be made on {}", target_.target().arch, here),
        "make a lock here, and run `stackwright sync` on the target");
  }
  if (state_.python.externally_managed && !options_.break_system_packages) {
    throw bad_input(fmt::format("the Python in {} is managed by the system's package manager",
                                state_.prefix.string()),
                    "install into a .venv, or pass --break-system-packages");
  }
}

}  // namespace sw::install
