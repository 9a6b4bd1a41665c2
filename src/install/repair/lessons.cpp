// A learned constraint holds only beside the release that needs it, and which releases a resolution
// has is known only afterwards. So this solves with the constraints whose releases are likely to
// stay, drops those that have lapsed, takes up those that the answer calls for, and solves again if
// that could change anything. The usual case takes one solve. An older constraint never causes a
// conflict: it gives way, and the check then says whether the result works.

#include "install/repair/lessons.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "install/repair/memory.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

using project::LearnedConstraint;

bool is_met_by(const project::Lockfile& lock, const LearnedConstraint& learned) {
  if (learned.is_for_build) {
    const project::LockedPackage* package = lock.find(learned.failed->name);
    return package == nullptr || !package->sdist || !package->wheels.empty() ||
           lock.find_build(package->name) != nullptr;
  }
  if (learned.cuda_major) {
    return !lock.cuda_series || lock.cuda_series->cuda == *learned.cuda_major;
  }
  const project::LockedPackage* package = lock.find(learned.requirement.name);
  if (package == nullptr) {
    return !learned.is_added;
  }
  return !package->version || learned.requirement.specifier.admits(*package->version);
}

bool constrains_nothing(const LearnedConstraint& learned, const project::Lockfile& lock) {
  return !learned.is_added && !learned.is_for_build &&
         lock.find(learned.requirement.name) == nullptr;
}

bool has_lapsed(const LearnedConstraint& learned, const project::Lockfile& lock) {
  return (learned.needed_by() && !has_release(lock, *learned.needed_by())) ||
         constrains_nothing(learned, lock);
}

bool is_overruled(const LearnedConstraint& learned, const resolve::Problem& problem) {
  if (learned.is_for_build) {
    return problem.settings_for(learned.failed->name).recipe.has(&catalog::Recipe::build_requires);
  }
  const python::Requirement& wanted = learned.requirement;
  const auto contradicts = [&](const python::Requirement& stated) {
    return stated.name == wanted.name &&
           (!stated.url.empty() || !stated.specifier.intersection(wanted.specifier).can_be_met());
  };
  const auto waives = [&](const project::Waiver& waiver) {
    return learned.failed && waiver.code == learned.code &&
           waiver.names_package(learned.failed->name);
  };
  const python::Metadata* fixed = problem.find_fixed(wanted.name);
  return std::ranges::any_of(problem.requests, contradicts) ||
         std::ranges::any_of(problem.constraints, contradicts) ||
         std::ranges::any_of(problem.allowed, waives) ||
         (fixed != nullptr && !wanted.specifier.admits(fixed->version)) ||
         (learned.cuda_major && problem.target.cuda);
}

bool is_likely_to_stay(const LearnedConstraint::Release& release, const resolve::Problem& problem) {
  return problem.admits(release.name, release.version) &&
         (problem.is_preferred(release.name, release.version) || problem.is_pinned(release.name));
}

// A package that had to give way may have been mended since, so an upgrade tries it again.
LearnedConstraints stored_constraints(const resolve::ResolveRequest& request) {
  LearnedConstraints stored = request.earlier.learned;
  std::erase_if(stored, [&](const LearnedConstraint& each) {
    const bool is_upgraded = !request.problem.preferences.contains(each.requirement.name);
    return is_overruled(each, request.problem) ||
           (is_upgraded && (each.replaces_failed() || !each.failed));
  });
  return stored;
}

class ConstrainedSolver {
 public:
  using Solve = std::function<resolve::Resolution(const resolve::ResolveRequest&)>;

  ConstrainedSolver(const resolve::ResolveRequest& request, const Lessons& lessons,
                    const Solve& solve)
      : request_(request), lessons_(lessons), solve_(solve) {}

  resolve::Resolution solve(const LearnedConstraints& older) const {
    resolve::ResolveRequest request = request_;
    resolve::Problem& problem = request.problem;
    problem.rejected = lessons_.rejected;
    Strings added;
    for (const LearnedConstraint& each : joined(older)) {
      const python::Requirement& requirement = each.requirement;
      if (each.is_for_build) {
        catalog::Recipe& recipe = problem.settings[each.failed->name].recipe;
        recipe.state(&catalog::Recipe::build_requires).push_back(requirement.text());
        continue;
      }
      if (each.cuda_major && !problem.target.cuda) {
        problem.target.cuda = python::Version::of_major(*each.cuda_major);
      }
      if (!requirement.specifier.empty()) {
        problem.constraints.push_back(
            {.name = requirement.name, .specifier = requirement.specifier});
      }
      if (each.is_added && !problem.is_requested(requirement.name)) {
        problem.requests.push_back({.name = requirement.name, .extras = requirement.extras});
        added.push_back(requirement.name);
      }
    }
    resolve::Resolution resolution = solve_(request);
    // The lock states what the user has asked for, and no more.
    std::erase_if(resolution.lock.requests, [&](const std::string& text) {
      return contains(added, python::Requirement::parse(text).name);
    });
    if (resolution.lock.target && !request_.problem.target.cuda) {
      resolution.lock.target->cuda.reset();
    }
    return resolution;
  }

  std::optional<resolve::Resolution> try_solve(const LearnedConstraints& older) const {
    try {
      return solve(older);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Fault) {
        throw;
      }
      return std::nullopt;
    }
  }

  LearnedConstraints joined(LearnedConstraints older) const {
    for (const LearnedConstraint& each : lessons_.learned) {
      if (!has_constraint(older, each)) {
        older.push_back(each);
      }
    }
    return older;
  }

 private:
  const resolve::ResolveRequest& request_;
  const Lessons& lessons_;
  const Solve& solve_;
};

void enter_in_lock(LearnedConstraints learned, project::Lockfile& lock) {
  std::erase_if(learned,
                [&](const LearnedConstraint& each) { return constrains_nothing(each, lock); });
  for (const LearnedConstraint& each : learned) {
    project::LockedPackage* user =
        each.is_added && each.failed
            ? find_by(lock.packages, each.failed->name, &project::LockedPackage::name)
            : nullptr;
    if (user != nullptr) {
      add_once(user->dependencies, each.requirement.name);
      std::ranges::sort(user->dependencies);
    }
  }
  std::ranges::stable_sort(learned, {}, &LearnedConstraint::demand);
  lock.learned = std::move(learned);
}

}  // namespace

Limits limits_of(const resolve::Problem& problem) {
  Limits limits{.stated = problem.constraints,
                .fixed = transformed(problem.external, &python::Metadata::name)};
  for (const auto& request : problem.requests) {
    limits.stated.push_back(request);
    limits.requested.push_back(request.name);
  }
  for (const auto& each : limits.stated) {
    if (!each.url.empty() || !each.hashes.empty()) {
      limits.fixed.push_back(each.name);
    }
  }
  for (const auto& [name, settings] : problem.settings) {
    if (settings.skip || settings.from_source) {
      limits.fixed.push_back(name);
    }
  }
  return limits;
}

bool has_constraint(const LearnedConstraints& all, const LearnedConstraint& one) {
  return std::ranges::any_of(all, [&](const auto& each) { return each.says_the_same_as(one); });
}

bool has_release(const project::Lockfile& lock, const LearnedConstraint::Release& release) {
  const project::LockedPackage* package = lock.find(release.name);
  return package != nullptr && package->version.value_or(release.version) == release.version;
}

resolve::Resolution resolve_with_lessons(const resolve::ResolveRequest& request,
                                         const Lessons& lessons, const RepairMemory* memory,
                                         const ConstrainedSolver::Solve& solve) {
  const ConstrainedSolver solver(request, lessons, solve);
  const LearnedConstraints stored = stored_constraints(request);
  LearnedConstraints active = stored;
  std::erase_if(active, [&](const LearnedConstraint& each) {
    return each.needed_by() && !is_likely_to_stay(*each.needed_by(), request.problem);
  });
  auto resolution = active.empty() ? std::nullopt : solver.try_solve(active);
  if (!resolution) {
    active.clear();
    resolution = solver.solve(active);
  }

  // Each is taken up once at most, so this ends.
  LearnedConstraints tried = solver.joined(active);
  for (;;) {
    const project::Lockfile& lock = resolution->lock;
    LearnedConstraints next = active;
    bool is_outdated =
        std::erase_if(next, [&](const auto& each) { return has_lapsed(each, lock); }) > 0;
    const auto take_up = [&](const LearnedConstraint& each) {
      if (!has_constraint(tried, each) && !has_lapsed(each, lock) &&
          !is_overruled(each, request.problem)) {
        tried.push_back(each);
        next.push_back(each);
        is_outdated = is_outdated || !is_met_by(lock, each);
      }
    };
    std::ranges::for_each(stored, take_up);
    for (const auto& each : memory != nullptr ? memory->recall(lock) : LearnedConstraints()) {
      if (!is_met_by(lock, each)) {
        take_up(each);
      }
    }
    auto again = is_outdated ? solver.try_solve(next) : std::nullopt;
    active = std::move(next);
    if (!again) {
      std::erase_if(active, [&](const auto& each) { return !is_met_by(lock, each); });
      break;
    }
    resolution = std::move(again);
  }
  enter_in_lock(solver.joined(active), resolution->lock);
  return std::move(*resolution);
}

std::string describe_learned(const LearnedConstraint& learned, const project::Lockfile& lock) {
  if (learned.is_for_build) {
    return fmt::format("{}: building it with {}", learned.reason, learned.demand());
  }
  const project::LockedPackage* package = lock.find(learned.requirement.name);
  std::string line =
      fmt::format("{}: {} {}", learned.reason, learned.is_added ? "adding" : "using",
                  package != nullptr ? package->display() : learned.requirement.name);
  if (learned.demand() != learned.requirement.name) {
    line += fmt::format(" ({})", learned.demand());
  }
  return line;
}

}  // namespace sw::install
