// The repair loop. Each round starts from a staged change whose check has findings:
//
//   search     finds remedies for all of them in trials, and installs nothing (search.cpp)
//   resolve    has the caller solve again under the constraints that they yield (lessons.cpp)
//
// The pipeline then stages and checks the new lock, so nothing is committed on a trial's word.

#include "install/repair/repair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "build/run/workspace.hpp"
#include "cache/team/team_cache.hpp"
#include "install/pipeline/prebuilt.hpp"
#include "install/pipeline/refusal.hpp"
#include "install/repair/memory.hpp"
#include "install/repair/preloads.hpp"
#include "resolve/explain/reasons.hpp"
#include "resolve/source/old_build_tools.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

constexpr std::size_t kMostRounds = 8;
constexpr int kMostConflictsInRound = 6;
// When one cause has rejected this many releases of a package, the other side has to change.
constexpr int kMostUsesOfRemedy = 2;

bool has_finding(const check::Findings& findings, const check::Finding& wanted) {
  return find_by(findings, wanted.identity(), &check::Finding::identity) != nullptr;
}

// What is remembered under a hash has to be true of the file with that hash.
bool has_seen_real_files(const Session& session) {
  const cache::TeamCache* team = session.team_cache();
  return team == nullptr || team->trust_id().empty();
}

// A package that fails on several releases of another needs only the narrowest range.
void add_constraint(LearnedConstraints& all, project::LearnedConstraint learned,
                    Alternatives& alternatives) {
  const Alternatives::Releases releases = alternatives.of(learned.requirement.name, {});
  const auto is_wider = [&](const project::LearnedConstraint& old) {
    return old.requirement.name == learned.requirement.name && old.failed == learned.failed &&
           !old.cuda_major && !learned.cuda_major &&
           std::ranges::none_of(releases, [&](const index::Release* each) {
             return learned.requirement.specifier.admits(each->version) &&
                    !old.requirement.specifier.admits(each->version);
           });
  };
  std::erase_if(all, [&](const project::LearnedConstraint& old) {
    return is_wider(old) && (learned.is_added || !old.is_added);
  });
  all.push_back(std::move(learned));
}

}  // namespace

std::optional<DesiredState> Repair::review(const DesiredState& desired, const StagedCheck& checked,
                                           const env::Transaction& transaction,
                                           const EnvironmentState& state) {
  const check::Decision& decision = checked.decision;
  if (auto next = without_prebuilt_wheels(desired, decision)) {
    return next;
  }
  // An import that is certain to fail is no better than a refusal that names the real obstacle.
  const bool is_tolerable =
      decision.blocking.empty() && std::ranges::none_of(decision.to_repair, [](const auto& each) {
        return each.severity == check::Severity::Error &&
               each.code.topic == check::Topic::PythonCode;
      });
  if (is_tolerable && !decision.to_repair.empty() && !fallback_) {
    fallback_ = lessons_;
  }
  if (auto next = try_to_repair(desired, checked)) {
    return next;
  }
  check::Findings blocking = decision.blocking;
  if (auto preloads = desired.preloads;
      blocking.empty() && add_preloads_for(checked.report, preloads)) {
    DesiredState next = desired;
    next.preloads = std::move(preloads);
    return next;
  }
  if (blocking.empty() && options_.inspect) {
    blocking = options_.inspect(transaction, desired.lock);
    std::erase_if(blocking,
                  [](const auto& each) { return each.severity != check::Severity::Error; });
    if (auto next = blocking.empty() ? std::nullopt : try_to_repair(desired, checked, blocking)) {
      return next;
    }
  }
  if (blocking.empty()) {
    if (options_.repairs_everything && !advice_.empty()) {
      target_.session().reporter().note("not all could be repaired: " + join(advice_, "\n"));
    }
    return std::nullopt;
  }
  if (!fallback_ || is_tolerable || has_given_up_) {
    if (options_.resolve_again) {
      offer_source_builds(blocking, desired.lock, target_);
    } else if (desired.lock_existed) {
      offer_to_lock_again(blocking, desired.lock);
    }
    throw refusal_to_change(blocking, state, target_.session().catalog(), join(advice_, "\n"));
  }
  target_.session().reporter().note("that repair causes other errors, so it was dropped");
  has_given_up_ = true;
  lessons_ = *fallback_;
  passed_over_.push_back(desired.lock);
  return options_.resolve_again(lessons_);
}

// A prebuilt extension only spares a build, so it gives way before any release does.
std::optional<DesiredState> Repair::without_prebuilt_wheels(const DesiredState& desired,
                                                            const check::Decision& decision) {
  const check::Findings faults = faults_of_prebuilt_wheels(desired, decision);
  if (!options_.resolve_again || has_given_up_ || faults.empty()) {
    return std::nullopt;
  }
  const std::vector<RepairStep> steps = transformed(faults, [&](const check::Finding& fault) {
    return RepairStep{
        {fault.identity(), {Remedy::Kind::OtherRelease, fault.package}},
        {.rejected = {{fault.package,
                       *desired.lock.find(fault.package)->version,
                       {resolve::cause::FailedCheck{fault.code.name, fault.headline()}}}}}};
  });
  if (barred_.contains(steps.front().key)) {
    return std::nullopt;
  }
  announce_rejections(steps, faults, desired.lock);
  auto next = resolve_with(steps);
  if (next) {
    passed_over_.push_back(desired.lock);
  } else {
    barred_.insert(steps.front().key);
  }
  return next;
}

std::optional<DesiredState> Repair::try_to_repair(const DesiredState& desired,
                                                  const StagedCheck& checked,
                                                  const check::Findings& unseen) {
  const check::Decision& decision = checked.decision;
  const check::Findings& findings = unseen.empty() ? decision.to_repair : unseen;
  if (!options_.resolve_again || has_given_up_ || passed_over_.size() >= kMostRounds ||
      std::ranges::none_of(findings, is_repairable) ||
      !std::ranges::all_of(decision.blocking, is_repairable)) {
    return std::nullopt;
  }
  const auto activity =
      target_.session().reporter().begin_activity("Looking for releases that work");
  if (!trials_) {
    alternatives_.emplace(target_);
    trials_.emplace(target_);
  }
  Stack stack = trials_->start_from(checked, desired.lock, desired.limits);
  const Stack unconstrained = stack;
  for (const auto& learned : desired.lock.learned) {
    if (!learned.is_for_build) {
      stack.limits.stated.push_back(learned.requirement);
    }
  }
  Remedies remedies(*alternatives_, *trials_, target_.session().catalog());
  SearchRules rules{.known = desired.lock.learned};
  for (const auto& finding : checked.report.findings) {
    if (finding.severity == check::Severity::Error &&
        (!unseen.empty() || !has_finding(findings, finding))) {
      rules.left_alone.insert(finding.identity());
    }
  }
  const std::vector<Symptom> symptoms =
      unseen.empty() ? symptoms_of(checked, stack)
                     : transformed(unseen, [](const auto& each) { return Symptom{each}; });
  advice_.clear();
  try {
    for (int conflicts = 0; conflicts < kMostConflictsInRound; ++conflicts) {
      rules.barred = barred_;
      std::vector<RepairStep> steps = search_for_repair(symptoms, stack, rules, remedies, *trials_);
      if (steps.empty()) {
        break;
      }
      announce_rejections(steps, findings, desired.lock);
      auto next = resolve_with(steps);
      // Any of the steps may have caused the conflict, so the first is tried alone.
      if (!next && steps.size() > 1) {
        next = resolve_with({steps.front()});
      }
      if (next) {
        advice_.clear();
        passed_over_.push_back(desired.lock);
        return next;
      }
      barred_.insert(steps.front().key);
    }
    advise_on_pins(symptoms, unconstrained, remedies);
    if (advice_.empty() && trials_->has_tried_other_releases()) {
      advice_ = {"the other releases that were tried fail too; pin one if you know that it works"};
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Fault) {
      throw;
    }
    target_.session().reporter().warning(
        fmt::format("cannot look for releases that work: {}", error.what()));
  }
  return std::nullopt;
}

std::optional<DesiredState> Repair::after_failure(const DesiredState& desired,
                                                  const Error& failure) {
  const auto* failed = failure.attached<build::FailedBuild>();
  const project::LockedPackage* package =
      failed != nullptr ? desired.lock.find(failed->package) : nullptr;
  // A build with settings may take hours, and its user can add to them.
  if (!options_.resolve_again || package == nullptr || !package->version ||
      desired.lock.find_build(package->name) != nullptr) {
    return std::nullopt;
  }
  const build::SourceTraits& traits = target_.builds().engine().sources().fetch(*package).traits;
  const std::size_t known = lessons_.learned.size();
  for (const auto& bound : resolve::bounds_for_old_sdist(
           {*package}, traits, *target_.clients().index, target_.platform())) {
    const project::LearnedConstraint learned{
        .requirement = python::Requirement::parse(bound),
        .is_for_build = true,
        .failed = {{package->name, *package->version}},
        .reason = package->display() + " does not build with the newest build requirements"};
    if (!has_constraint(lessons_.learned, learned)) {
      lessons_.learned.push_back(learned);
    }
  }
  if (lessons_.learned.size() == known) {
    return std::nullopt;
  }
  passed_over_.push_back(desired.lock);
  return options_.resolve_again(lessons_);
}

std::vector<Symptom> Repair::symptoms_of(const StagedCheck& checked, const Stack& stack) {
  std::vector<Symptom> symptoms;
  for (const check::Finding& finding : checked.decision.to_repair) {
    if (!is_repairable(finding)) {
      continue;
    }
    const check::Findings* in_python_code = finding.code.topic == check::Topic::PythonCode
                                                ? trials_->check(stack, Trials::Scope::PythonCode)
                                                : nullptr;
    const bool is_in_python_code =
        in_python_code != nullptr && has_finding(*in_python_code, finding);
    symptoms.push_back({finding, has_finding(checked.decision.blocking, finding),
                        is_in_python_code ? Trials::Scope::PythonCode : Trials::Scope::Everything});
  }
  return symptoms;
}

void Repair::announce_rejections(const std::vector<RepairStep>& steps,
                                 const check::Findings& findings, const project::Lockfile& lock) {
  for (const RepairStep& step : steps) {
    for (const auto& rejection : step.lessons.rejected) {
      target_.session().reporter().note(fmt::format("{} {} {}; resolving again", rejection.package,
                                                    rejection.version.text(),
                                                    describe(rejection.reason)));
      if (has_seen_real_files(target_.session())) {
        target_.memory().remember(
            rejection, *find_by(findings, step.key.first, &check::Finding::identity), lock);
      }
    }
  }
}

std::optional<DesiredState> Repair::resolve_with(const std::vector<RepairStep>& steps) {
  Lessons lessons = lessons_;
  for (const RepairStep& step : steps) {
    for (const auto& learned : step.lessons.learned) {
      add_constraint(lessons.learned, learned, *alternatives_);
    }
    std::ranges::copy(step.lessons.rejected, std::back_inserter(lessons.rejected));
  }
  std::optional<DesiredState> next;
  try {
    next = options_.resolve_again(lessons);
    // A constraint may be for a release that only a trial had. If the check calls for it again, it
    // is what has moved that release, and it stays.
    const auto has_lapsed = [&](const project::LearnedConstraint& each) {
      return each.needed_by() && !has_release(next->lock, *each.needed_by()) &&
             !has_constraint(lapsed_, each);
    };
    LearnedConstraints lapsing;
    std::ranges::copy_if(lessons.learned, std::back_inserter(lapsing), has_lapsed);
    if (std::erase_if(lessons.learned, has_lapsed) > 0) {
      std::ranges::copy(lapsing, std::back_inserter(lapsed_));
      next = options_.resolve_again(lessons);
    }
  } catch (const Error& conflict) {
    if (conflict.kind() == Error::Kind::Fault) {
      throw;
    }
    target_.session().reporter().detail(
        fmt::format("A repair has no solution: {}", conflict.what()));
    // The user can lift this obstacle, as by naming a GPU for a framework that has to be added.
    if (conflict.kind() == Error::Kind::BadInput && !std::exchange(has_asked_for_input_, true)) {
      target_.session().reporter().warning(
          fmt::format("a repair was left out, because {}\n{}", conflict.what(), conflict.hint()));
    }
    advice_ =
        concatenated({"no other release or build meets the request"}, split_lines(conflict.hint()));
    return std::nullopt;
  }
  lessons_ = std::move(lessons);
  for (const RepairStep& step : steps) {
    if (++uses_[step.key] == kMostUsesOfRemedy) {
      barred_.insert(step.key);
    }
  }
  return next;
}

void Repair::advise_on_pins(const std::vector<Symptom>& symptoms, const Stack& stack,
                            Remedies& remedies) {
  for (const Symptom& symptom : symptoms) {
    Strings releases;
    for (const auto& name : symptom.must_go ? symptom.finding.packages() : Strings()) {
      const bool is_limited = std::ranges::any_of(stack.limits.stated, [&](const auto& each) {
        return each.name == name && !each.specifier.empty();
      });
      const auto nearest = is_limited && stack.find(name) != nullptr
                               ? remedies.nearest_release(name, symptom, stack)
                               : std::nullopt;
      if (nearest && !stack.admits(name, *nearest)) {
        releases.push_back(fmt::format("{}=={}", name, nearest->text()));
      }
    }
    if (!releases.empty()) {
      add_once(
          advice_,
          fmt::format("the versions that you pinned were kept; the nearest that would work is {}",
                      join(releases, ", or ")));
    }
  }
}

RepairCounts Repair::finish(const project::Lockfile& lock, const EnvironmentState& state) {
  RepairCounts counts{.solves = target_.solves(), .probes = trials_ ? trials_->count() : 0};
  if (passed_over_.empty() && !trials_) {
    return counts;
  }
  std::map<std::string, std::uint64_t> discarded;
  for (const net::Artifact& wheel : trials_ ? trials_->downloads() : std::vector<net::Artifact>()) {
    discarded[wheel.file_name] = wheel.size.value_or(0);
  }
  for (const auto& other : passed_over_) {
    for (const auto& package : other.packages) {
      const net::Artifact* wheel = package.wheel_for(target_.platform());
      const env::InstalledPackage* installed = state.find(package.name);
      if (wheel != nullptr &&
          (installed == nullptr || installed->metadata.version != package.version)) {
        discarded[wheel->file_name] = wheel->size.value_or(0);
      }
    }
  }
  for (const auto& package : lock.packages) {
    for (const auto& wheel : package.wheels) {
      discarded.erase(wheel.file_name);
    }
  }
  for (const auto& [name, size] : discarded) {
    counts.discarded_bytes += size;
    counts.discarded_large_wheels += size >= kLargeWheel ? 1 : 0;
  }

  if (has_seen_real_files(target_.session())) {
    passed_over_.push_back(lock);
    for (const auto& learned : lessons_.learned) {
      const project::Lockfile* failing = find_where(passed_over_, [&](const auto& each) {
        return learned.failed && has_release(each, *learned.failed);
      });
      if (failing != nullptr) {
        target_.memory().remember(learned, *failing);
      }
    }
  }
  return counts;
}

}  // namespace sw::install
