// An environment that another tool has filled may hold packages that no index has, and may break
// requirements that matter to nobody. So the resolver gets as few packages to choose as will do,
// and all others as they stand. If that has no solution, it gets more:
//
//   1. those that a lesson names, and the dependencies of those that go back to an older release
//   2. all but the frameworks
//   3. the frameworks too
//
// Even a package that may move is preferred as it is. The answer is then completed with all that is
// installed, so that the plan leaves the rest alone.

#include "install/repair/installed_resolution.hpp"

#include <algorithm>

#include "install/incremental_resolution.hpp"
#include "install/locking/lock_files.hpp"
#include "install/pipeline/unneeded.hpp"
#include "install/repair/stack.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

constexpr std::size_t kSetsBeforeFrameworks = 2;

bool takes_back(const project::LearnedConstraint& learned, const EnvironmentState& state) {
  const env::InstalledPackage* package = state.find(learned.requirement.name);
  if (package == nullptr) {
    return false;
  }
  const auto from_here =
      python::Specifier::parse(">=" + package->metadata.version.without_local().text());
  return !learned.requirement.specifier.intersection(from_here).can_be_met();
}

std::set<std::string> packages_named_by(const Lessons& lessons) {
  std::set<std::string> named;
  for (const auto& learned : lessons.learned) {
    named.insert(learned.requirement.name);
  }
  for (const auto& rejection : lessons.rejected) {
    named.insert(rejection.package);
  }
  return named;
}

std::set<std::string> installed_names(const EnvironmentState& state) {
  std::set<std::string> names;
  for (const auto& package : state.installed) {
    names.insert(package.metadata.name);
  }
  return names;
}

}  // namespace

InstalledResolution::InstalledResolution(const std::vector<python::Requirement>& stated,
                                         FileFixes files, const EnvironmentState& state,
                                         TargetSession& target)
    : state_(state),
      target_(target),
      files_(std::move(files)),
      base_(target.problem({}, target.target())),
      requested_(state.record.requests()),
      required_(state.dependency_names_of(installed_names(state), base_.markers())) {
  for (const auto& requirement : stated) {
    if (!requirement.specifier.empty() &&
        python::marker_holds(requirement.marker, base_.markers())) {
      base_.constraints.push_back({.name = requirement.name, .specifier = requirement.specifier});
    }
  }
  const Strings of_others = packages_of_others(state, target.session().catalog());
  for (const auto& package : state.installed) {
    const std::string& name = package.metadata.name;
    if (contains(of_others, name) || package.direct_url ||
        state.record.as_lock().find_build(name) != nullptr) {
      fixed_.insert(name);
    }
    const bool is_recorded = package.is_ours() && state.record.exists();
    if (!is_recorded && !required_.contains(name) &&
        find_by(requested_, name, &python::Requirement::name) == nullptr) {
      requested_.push_back({.name = name});
    }
  }
  std::ranges::copy_if(limits_of(base_).fixed, std::inserter(fixed_, fixed_.end()),
                       [&](const std::string& name) { return state.find(name) != nullptr; });
  target.router().keep_indexes_of(state.record.as_lock(), {.is_install = true},
                                  [session = target.session(), prefix = state.prefix] {
                                    return locks_and_record(session.project(), prefix);
                                  });
}

std::vector<InstalledResolution::Names> InstalledResolution::movable_sets(
    const Lessons& lessons, const Names& named) const {
  const catalog::Catalog& catalog = target_.session().catalog();
  const auto is_gpu_package = [&](const std::string& name) {
    return catalog.package(name) != nullptr && state_.find(name) != nullptr;
  };
  Names near;
  std::ranges::copy_if(named, std::inserter(near, near.end()), is_gpu_package);
  const bool moves_framework = std::ranges::any_of(
      near, [&](const std::string& name) { return catalog.package(name)->companion_of.empty(); });
  for (const auto& learned : lessons.learned) {
    if (takes_back(learned, state_)) {
      near.insert(learned.requirement.name);
    }
  }
  near.merge(state_.dependency_names_of(near, base_.markers()));
  near.insert(named.begin(), named.end());
  Names all = installed_names(state_);
  all.insert(named.begin(), named.end());
  std::vector<Names> sets = {near, all, all};
  for (Names& names : sets) {
    const bool keeps_frameworks = !moves_framework && &names != &sets.back();
    std::erase_if(names, [&](const std::string& name) {
      return fixed_.contains(name) ||
             (keeps_frameworks && is_gpu_package(name) && !named.contains(name));
    });
  }
  sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  return sets;
}

resolve::Problem InstalledResolution::problem_with(const Names& movable, const Names& named) const {
  resolve::Problem problem = base_;
  for (const auto& package : state_.installed) {
    const std::string& name = package.metadata.name;
    if (contains(files_.remove, name) || state_.find(name) != &package) {
      continue;
    }
    python::Metadata metadata = as_it_stands(package, state_, problem);
    std::erase_if(metadata.requirements,
                  [&](const auto& each) { return contains(files_.remove, each.name); });
    // The record has the files of our own packages. Those of the others have to be found again.
    const python::Requirement* same_files = package.is_ours() ? nullptr : files_.find(name);
    if (same_files != nullptr && !(named.contains(name) && movable.contains(name))) {
      problem.requests.push_back(*same_files);
      continue;
    }
    if (!movable.contains(name)) {
      problem.external.push_back(std::move(metadata));
      continue;
    }
    problem.preferences[name] = metadata.version;
    // NVIDIA's libraries go with the builds that need them.
    if (!cuda_series_of(name, metadata.version, target_.session().catalog()) ||
        !required_.contains(name)) {
      const auto* request = find_by(requested_, name, &python::Requirement::name);
      problem.requests.push_back({.name = name});
      if (request != nullptr) {
        problem.requests.back().extras = request->extras;
      }
    }
    if (same_files == nullptr) {
      problem.installed.push_back(std::move(metadata));
    }
  }
  // The solver settles the first requests first, so these get the newest releases that work.
  std::ranges::stable_partition(problem.requests,
                                [&](const auto& each) { return named.contains(each.name); });
  // A constraint that the environment breaks already is no reason to refuse a repair.
  std::erase_if(problem.constraints,
                [&](const auto& each) { return problem.find_external(each.name) != nullptr; });
  return problem;
}

// The solver would keep a bystander by taking a package back for years. These stop it at the newest
// release that the lessons and the installed packages admit.
std::vector<python::Requirement> InstalledResolution::floors_for(const Lessons& lessons) const {
  Stack bounds{.limits = {.stated = base_.constraints}};
  Names going_back;
  for (const auto& learned : lessons.learned) {
    bounds.limits.stated.push_back(learned.requirement);
    if (takes_back(learned, state_)) {
      going_back.insert(learned.requirement.name);
    }
  }
  for (const auto& package : state_.installed) {
    std::ranges::copy(package.metadata.requirements_for(base_.markers()),
                      std::back_inserter(bounds.limits.stated));
  }
  Alternatives alternatives(target_);
  std::vector<python::Requirement> floors;
  for (const auto& name : going_back) {
    if (const auto releases = alternatives.of(name, bounds); !releases.empty()) {
      const std::string newest = releases.front()->version.without_local().text();
      floors.push_back({.name = name, .specifier = python::Specifier::parse(">=" + newest)});
    }
  }
  return floors;
}

DesiredState InstalledResolution::resolve_moving_least(const Lessons& lessons) {
  const Names named = packages_named_by(lessons);
  const std::vector<Names> sets = movable_sets(lessons, named);
  const std::vector<python::Requirement> floors = floors_for(lessons);
  std::vector<std::pair<const Names*, bool>> attempts;
  for (std::size_t set = 0; !floors.empty() && set < std::min(sets.size(), kSetsBeforeFrameworks);
       ++set) {
    attempts.emplace_back(&sets[set], true);
  }
  std::ranges::transform(sets, std::back_inserter(attempts),
                         [](const Names& each) { return std::pair(&each, false); });
  for (auto attempt = attempts.begin();; ++attempt) {
    const auto& [movable, has_floors] = *attempt;
    resolve::Problem problem = problem_with(*movable, named);
    if (has_floors) {
      std::ranges::copy(floors, std::back_inserter(problem.constraints));
    }
    try {
      DesiredState desired{
          .lock = target_.resolve(
              {std::move(problem), resolve::SourceScope::Requested, state_.record.as_lock()},
              lessons)};
      std::ranges::copy_if(*movable, std::back_inserter(desired.removed),
                           [&](const auto& name) { return desired.lock.find(name) == nullptr; });
      return desired;
    } catch (const Error& conflict) {
      if (conflict.kind() != Error::Kind::Incompatible || std::next(attempt) == attempts.end()) {
        throw;
      }
    }
  }
}

void InstalledResolution::fill_in_installed(DesiredState& desired) const {
  project::Lockfile& lock = desired.lock;
  std::erase_if(lock.packages,
                [&](const auto& each) { return contains(desired.removed, each.name); });
  for (const auto& package : state_.installed) {
    const std::string& name = package.metadata.name;
    if (lock.find(name) != nullptr || contains(desired.removed, name)) {
      continue;
    }
    project::LockedPackage entry{name, package.metadata.version};
    for (const auto& requirement : package.metadata.requirements_for(base_.markers())) {
      if (state_.find(requirement.name) != nullptr) {
        add_once(entry.dependencies, requirement.name);
      }
    }
    lock.packages.insert(
        std::ranges::upper_bound(lock.packages, name, {}, &project::LockedPackage::name),
        std::move(entry));
    project::set_index_of_package(lock.indexes, name,
                                  project::index_of_package(state_.record.as_lock().indexes, name));
  }
  lock.external.clear();
}

// The resolver has dropped those that concern the packages which it did not choose.
void InstalledResolution::keep_learned(project::Lockfile& lock) const {
  for (const auto& learned : state_.record.as_lock().learned) {
    const project::LockedPackage* held = lock.find(learned.requirement.name);
    const bool holds = held != nullptr && held->version &&
                       learned.requirement.specifier.admits(*held->version) &&
                       (!learned.needed_by() || has_release(lock, *learned.needed_by()));
    if (holds && !has_constraint(lock.learned, learned)) {
      lock.learned.push_back(learned);
    }
  }
}

// A pin of an earlier `install` that had to give way would bring the fault back.
Strings InstalledResolution::requests_after(const project::Lockfile& lock) const {
  Strings requests;
  for (python::Requirement request : requested_) {
    const project::LockedPackage* package = lock.find(request.name);
    if (package != nullptr && package->version && !request.specifier.admits(*package->version)) {
      request = {.name = request.name, .extras = request.extras};
    }
    if (!contains(files_.remove, request.name)) {
      requests.push_back(request.text());
    }
  }
  return requests;
}

DesiredState InstalledResolution::resolve(const Lessons& lessons) {
  const project::Lockfile& record = state_.record.as_lock();
  DesiredState desired{.lock = {.cuda_series = record.cuda_series,
                                .driver_needed = record.driver_needed,
                                .tools = record.tools,
                                .indexes = record.indexes}};
  const Strings reinstalled = files_.reinstalled_names();
  if (!lessons.empty() || !std::ranges::all_of(reinstalled, [&](const std::string& name) {
        return state_.find(name)->is_ours();
      })) {
    desired = resolve_moving_least(lessons);
  }
  append(desired.removed, files_.remove);
  fill_in_installed(desired);
  keep_learned(desired.lock);
  desired.lock.requests = requests_after(desired.lock);
  const Strings made_again = concatenated(reinstalled, files_.rebuild);
  desired.left_alone = carry_over_builds(desired.lock, state_, made_again);
  for (const auto& package : state_.installed) {
    if (package.is_ours() && package.direct_url && !contains(made_again, package.metadata.name)) {
      add_once(desired.left_alone, package.metadata.name);
    }
  }
  carry_over_entries(desired.lock, state_);
  desired.lock.inputs = record.inputs;
  desired.lock_existed = false;
  desired.limits = {.stated = base_.constraints,
                    .requested = transformed(requested_, &python::Requirement::name),
                    .fixed = {fixed_.begin(), fixed_.end()}};
  return desired;
}

}  // namespace sw::install
