// The advice has to work with the user's own tool, so each round solves as `uv lock` would: plain
// uv, with the constraints so far and with the lock's versions preferred. The result is checked as
// deeply as the lock was. Errors in files go to the repair that `install` uses, and a build that
// the quick part rules out is bounded by the catalog, which needs no download.
//
// If the project's own requirements leave no way out, a second search lets their versions move, and
// the advice says which of them have to give way.

#include "install/lock_check/lock_constraints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/lock_check/locked_needs.hpp"
#include "install/repair/repair.hpp"
#include "resolve/fitness.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

using Requirements = std::vector<python::Requirement>;

check::Findings errors_of(const LockReport& checked) {
  check::Findings errors = checked.report.findings;
  std::erase_if(errors, [](const auto& each) { return each.severity != check::Severity::Error; });
  return errors;
}

bool is_taken_as_it_is(const project::LockedPackage& package, const TargetSession& target) {
  return package.is_direct() || package.is_built_on(target.platform());
}

// What is declared, and where that cannot lead to all of the lock, whatever no wheel needs.
Requirements requests_of_lock(const LockToCheck& subject, const TargetSession& target) {
  const project::Lockfile& lock = subject.lock;
  const auto markers =
      python::MarkerEnvironment::of_cpython(target.platform().python, target.target().arch);
  Requirements requests = subject.declared;
  std::erase_if(requests, [&](const python::Requirement& each) {
    const project::LockedPackage* package = lock.find(each.name);
    return package == nullptr || is_taken_as_it_is(*package, target) ||
           !python::marker_holds(each.marker, markers);
  });
  if (!subject.declared.empty() && std::ranges::all_of(lock.packages, [&](const auto& package) {
        return package.directory || !is_taken_as_it_is(package, target);
      })) {
    return requests;
  }
  const Requirements all = transformed(
      lock.packages, [](const auto& package) { return python::Requirement{.name = package.name}; });
  Requirements wanted = requests;
  std::ranges::copy(all, std::back_inserter(wanted));
  const Requirements needs = needs_within(lock, std::move(wanted), target);
  for (const auto& each : all) {
    if (!is_taken_as_it_is(*lock.find(each.name), target) &&
        find_by(needs, each.name, &python::Requirement::name) == nullptr) {
      requests.push_back(each);
    }
  }
  return requests;
}

// A finding that was only remembered comes with the constraint that cured it then.
std::optional<project::LearnedConstraint> remembered_remedy(const check::Finding& error) {
  if (const auto* add = error.fix<check::Add>()) {
    return project::LearnedConstraint{
        .requirement = add->requirements.at(0), .is_added = true, .reason = error.headline()};
  }
  const auto* constrain = error.fix<check::Constrain>();
  if (constrain == nullptr || constrain->ranges.empty()) {
    return std::nullopt;
  }
  return project::LearnedConstraint{.requirement = constrain->ranges[0],
                                    .reason = error.headline()};
}

struct AdviceOutcome {
  project::Lockfile lock;
  LearnedConstraints learned;
  check::Findings errors;
};

class ConstraintSearch {
 public:
  // `subject` has only the packages that apply to the target.
  ConstraintSearch(const LockToCheck& subject, const project::Requests& requests,
                   TargetSession& target)
      : subject_(subject),
        target_(target),
        problem_(target.problem(requests, target.target())),
        alternatives_(target) {
    problem_.vendor_indexes = false;  // No constraint leads uv to another index.
    resolve::prefer_locked_versions(problem_.preferences, subject.lock);
    limits_ = limits_of(problem_);
    for (const auto& package : subject.lock.packages) {
      if (is_taken_as_it_is(package, target)) {
        limits_.fixed.push_back(package.name);
      }
    }
  }

  // Returns the lock with the fewest errors that it comes by.
  AdviceOutcome run(const LockReport& first) {
    constexpr int kMostRounds = 12;
    const LockCheckDepth depth = first.staged ? LockCheckDepth::Full : LockCheckDepth::Quick;
    const RepairOptions options{.resolve_again = [&](const Lessons& lessons) {
      return DesiredState{.lock = solve(lessons), .limits = limits_};
    }};
    Repair repair(options, target_);
    AdviceOutcome best{.errors = errors_of(first)};
    LockToCheck current = subject_;
    std::optional<LockReport> latest;
    for (int round = 0; round < kMostRounds && !best.errors.empty(); ++round) {
      const LockReport& checked = latest ? *latest : first;
      auto next = checked.staged ? repair.try_to_repair({.lock = current.lock, .limits = limits_},
                                                        *checked.staged)
                                 : solve_within_bounds(current.lock, errors_of(checked));
      if (!next) {
        break;
      }
      current.lock = std::move(next->lock);
      latest.emplace(check_lock(current, depth, target_));
      if (check::Findings errors = errors_of(*latest); errors.size() < best.errors.size()) {
        best = {current.lock, current.lock.learned, std::move(errors)};
      }
    }
    return best;
  }

  project::Lockfile solve_as_it_stands() { return solve({}); }

 private:
  // The range that leads from a release to the newest one that has a wheel and may fit.
  std::optional<project::LearnedConstraint> bound_for(const resolve::ReleaseId& unfit,
                                                      const std::string& reason) {
    const Session& session = target_.session();
    const catalog::PackageFacts* known = session.catalog().package(unfit.name);
    index::PlatformIndex index(*target_.clients().index, target_.platform());
    const resolve::KnownIncompatibilities memory(session.cache(), problem_.target,
                                                 problem_.allowed);
    resolve::Fitness fitness(problem_, session.catalog(), index, memory);
    // The catalog alone rules most releases out, which spares fetching their metadata.
    const auto may_fit = [&](const python::Version& version) {
      return known == nullptr ||
             (!resolve::judge_build(resolve::known_facts(*known, version, problem_.target.arch),
                                    problem_.target, resolve::kAnySeries, session.catalog()) &&
              !fitness.judge_alone(unfit.name, version, resolve::kAnySeries));
    };
    Stack stack{.limits = limits_};
    std::ranges::transform(bounds_, std::back_inserter(stack.limits.stated),
                           &project::LearnedConstraint::requirement);
    for (const index::Release* release : alternatives_.of(unfit.name, stack)) {
      const python::Version& version = release->version;
      if (version == unfit.version || !may_fit(version)) {
        continue;
      }
      const python::Specifier range =
          version < unfit.version ? alternatives_.up_to(unfit.name, version)
                                  : python::Specifier::parse(">=" + version.without_local().text());
      return project::LearnedConstraint{.requirement = {.name = unfit.name, .specifier = range},
                                        .reason = reason};
    }
    return std::nullopt;
  }

  std::optional<DesiredState> solve_within_bounds(const project::Lockfile& lock,
                                                  const check::Findings& errors) {
    const std::size_t earlier = bounds_.size();
    for (const check::Finding& error : errors) {
      const project::LockedPackage* package = lock.find(error.package);
      if (package == nullptr || !package->version || contains(limits_.fixed, package->name)) {
        continue;
      }
      if (auto known = remembered_remedy(error)) {
        bounds_.push_back(std::move(*known));
      } else if (auto bound = bound_for({package->name, *package->version}, error.headline())) {
        bounds_.push_back(std::move(*bound));
      }
    }
    try {
      return bounds_.size() > earlier ? std::optional(DesiredState{solve(lessons_)}) : std::nullopt;
    } catch (const index::Unresolvable&) {
      return std::nullopt;
    }
  }

  project::Lockfile solve(const Lessons& lessons) {
    project::Lockfile lock = subject_.lock;
    lock.learned = bounds_;
    std::ranges::copy(lessons.learned, std::back_inserter(lock.learned));
    for (const auto& rejection : lessons.rejected) {
      const auto* failed = rejection.reason.as<resolve::cause::FailedCheck>();
      if (auto bound = bound_for({rejection.package, rejection.version},
                                 failed != nullptr ? failed->headline : "")) {
        lock.learned.push_back(std::move(*bound));
      }
    }
    index::SolveRequest request{
        .platform = target_.platform(),
        .requirements = problem_.requests,
        .constraints = transformed(problem_.constraints, &python::Requirement::text),
        .preferences = problem_.preferences};
    for (const project::LearnedConstraint& each : lock.learned) {
      const python::Requirement& wanted = each.requirement;
      request.constraints.push_back(wanted.name + wanted.specifier.text());
      if (each.is_added) {
        request.requirements.push_back(wanted);
      }
    }
    std::erase_if(lock.packages,
                  [&](const auto& package) { return !is_taken_as_it_is(package, target_); });
    request.excluded = transformed(lock.packages, &project::LockedPackage::name);
    std::ranges::move(solve_for_files(request, target_), std::back_inserter(lock.packages));
    lessons_ = lessons;
    return lock;
  }

  const LockToCheck& subject_;
  TargetSession& target_;
  resolve::Problem problem_;
  Limits limits_;
  Alternatives alternatives_;
  LearnedConstraints bounds_;  // for what the quick part has ruled out
  Lessons lessons_;            // with which the repair has last solved
};

project::Requests without_versions(project::Requests requests) {
  requests.constraints.clear();
  for (auto& request : requests.requirements) {
    request.specifier = {};
  }
  return requests;
}

void add_entry(std::vector<LockAdvice::Entry>& entries, LockAdvice::Entry entry) {
  if (std::ranges::none_of(entries, [&](const LockAdvice::Entry& each) {
        return each.requirement.text() == entry.requirement.text();
      })) {
    entries.push_back(std::move(entry));
  }
}

// Each of the user's requirements that the new lock does not meet has to be changed.
void add_replacements(const Requirements& stated, const project::Lockfile& lock,
                      LockAdvice& advice) {
  for (const auto& each : stated) {
    const project::LockedPackage* package = lock.find(each.name);
    if (package == nullptr || !package->version || each.specifier.admits(*package->version)) {
      continue;
    }
    LockAdvice::Entry* entry = find_where(advice.constraints, [&](const LockAdvice::Entry& one) {
      return one.requirement.name == each.name && !one.replaces;
    });
    if (entry == nullptr) {
      const auto pin = python::Specifier::parse("==" + package->version->without_local().text());
      entry = &advice.constraints.emplace_back(LockAdvice::Entry{
          {.name = each.name, .specifier = pin}, "needed with the other constraints"});
    }
    entry->replaces = each;
  }
}

void add_learned(const LearnedConstraints& constraints, LockAdvice& advice) {
  for (const project::LearnedConstraint& learned : constraints) {
    if (learned.is_added) {
      add_entry(advice.additions, {learned.requirement, learned.reason});
    } else if (!learned.requirement.specifier.empty()) {
      add_entry(advice.constraints, {learned.requirement, learned.reason});
    }
  }
}

void add_changes(const project::Lockfile& before, std::vector<project::LockedPackage> packages,
                 LockAdvice& advice) {
  // Those that the advice names come first.
  auto entries = advice.constraints;
  std::ranges::copy(advice.additions, std::back_inserter(entries));
  std::ranges::stable_partition(packages, [&](const project::LockedPackage& package) {
    return std::ranges::any_of(
        entries, [&](const auto& entry) { return entry.requirement.name == package.name; });
  });
  for (const auto& package : packages) {
    const project::LockedPackage* old = before.find(package.name);
    if (old == nullptr || old->version != package.version) {
      add_once(advice.changes, package.display());
    }
  }
}

project::Requests following(const LockAdvice& advice, project::Requests requests) {
  for (const LockAdvice::Entry& entry : advice.constraints) {
    for (Requirements* list : {&requests.requirements, &requests.constraints}) {
      for (python::Requirement& each : *list) {
        if (entry.replaces && entry.replaces->text() == each.text()) {
          each.specifier = entry.requirement.specifier;
        }
      }
    }
    requests.constraints.push_back(entry.requirement);
  }
  std::ranges::transform(advice.additions, std::back_inserter(requests.requirements),
                         &LockAdvice::Entry::requirement);
  return requests;
}

}  // namespace

void advise_on_lock(const LockToCheck& subject, const LockReport& checked,
                    const Requirements& stated, TargetSession& target, LockAdvice& advice) {
  Reporter& reporter = target.session().reporter();
  const auto activity = reporter.begin_activity("Looking for constraints");
  AdviceOutcome outcome{.errors = errors_of(checked)};
  project::Requests requests{.constraints = stated};
  try {
    requests.requirements = requests_of_lock(subject, target);
    Requirements users_own = requests.requirements;
    std::ranges::copy(stated, std::back_inserter(users_own));
    const bool has_versions = std::ranges::any_of(
        users_own, [](const python::Requirement& each) { return !each.specifier.empty(); });
    for (project::Requests limits : {requests, without_versions(requests)}) {
      // One lock serves every target.
      std::ranges::transform(advice.constraints, std::back_inserter(limits.constraints),
                             &LockAdvice::Entry::requirement);
      AdviceOutcome found = ConstraintSearch(subject, limits, target).run(checked);
      if (found.errors.size() < outcome.errors.size()) {
        outcome = std::move(found);
      }
      if (outcome.errors.empty() || !has_versions) {
        break;
      }
    }
    add_learned(outcome.learned, advice);
    add_changes(subject.lock, outcome.lock.packages, advice);
    add_replacements(users_own, outcome.lock, advice);
  } catch (const Error& error) {
    // The verdict stands, whatever has become of the indexes.
    reporter.warning(fmt::format("cannot look for constraints: {}", error.what()));
  }
  advice.has_unread_wheels |= !checked.staged && !outcome.learned.empty();
  for (const check::Finding& error : outcome.errors) {
    add_once(advice.unsolved, error.headline());
  }
}

void try_advice(LockToCheck subject, const Requirements& stated, TargetSession& target,
                LockAdvice& advice) {
  const std::string name = target.target().spec().name;
  const auto activity = target.session().reporter().begin_activity("Trying the constraints");
  try {
    const project::Requests requests = following(
        advice, {.requirements = requests_of_lock(subject, target), .constraints = stated});
    project::Lockfile lock = ConstraintSearch(subject, requests, target).solve_as_it_stands();
    add_changes(subject.lock, lock.packages, advice);
    subject.lock = std::move(lock);
    const auto depth = advice.has_unread_wheels ? LockCheckDepth::Quick : LockCheckDepth::Full;
    for (const check::Finding& error : errors_of(check_lock(subject, depth, target))) {
      add_once(advice.unsolved, fmt::format("on {}, {}", name, error.headline()));
    }
  } catch (const Error& error) {
    add_once(advice.unsolved, fmt::format("on {}, {}", name, join(split_lines(error.what()), " ")));
  }
}

}  // namespace sw::install
