#include "workflow/sync.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/python.hpp"
#include "workflow/locking.hpp"

namespace sw {
namespace {

// The first kept package that the lock would replace, or whose needs it would break.
const Metadata* find_pin_against(const Lock& lock, const Problem& problem) {
  for (const auto& kept : problem.kept) {
    const LockedPackage* same = lock.find(kept.name);
    const auto is_broken = [&](const Requirement& requirement) {
      const LockedPackage* other = lock.find(requirement.name);
      return other != nullptr && other->version && !requirement.specifier.admits(*other->version);
    };
    if ((same != nullptr && same->version != kept.version) ||
        std::ranges::any_of(kept.requirements_for(problem.markers()), is_broken)) {
      return &kept;
    }
  }
  return nullptr;
}

// For a new environment: this machine's default Python, if the lock allows it, or else one it does.
std::optional<Version> python_for(const Lock& lock) {
  const Specifier allowed = Specifier::parse(lock.requires_python);
  const auto suits = [&](const Interpreter& python) {
    const auto has_own_tag = [&](const Artifact& wheel) {
      return contains(wheel.file_name, fmt::format("-cp3{}-cp3", python.version.minor()));
    };
    const auto has_any_tag = [](const Artifact& wheel) {
      return matches_glob("*-cp3*-cp3*", wheel.file_name);
    };
    return allowed.admits(python.version) &&
           std::ranges::all_of(lock.packages, [&](const auto& package) {
             return std::ranges::any_of(package.wheels, has_own_tag) || !package.marker.empty() ||
                    package.wheels.empty() || !std::ranges::all_of(package.wheels, has_any_tag);
           });
  };
  if (const auto usual = find_interpreter(std::nullopt); usual && suits(*usual)) {
    return std::nullopt;
  }
  const auto others = find_interpreters();
  const auto found = std::ranges::find_if(others, suits);
  return found != others.end() ? std::optional(found->version) : allowed.pin(true);
}

}  // namespace

ChangeOutcome sync_project(const ChangeOptions& options, bool locked, const Project& project,
                           Reporter& reporter) {
  TargetOptions target_options = options.target;
  if (target_options.name_or_file.empty()) {
    target_options.name_or_file = choose_manifest_target(project, options.target.flags);
  }
  Destination destination(options.environment, project, options.dry_run, reporter);
  ProjectLock file(project, target_options);
  Target target = file.target();
  if (!target.python && destination.is_new() && file.existing() && file.existing()->target) {
    target.fill_from(Target{.python = python_for(*file.existing()),
                            .origins = {{"python", display_path(file.file())}}});
  }
  destination.settle_python(target, target_options, options.sources.cache_dir,
                            options.sources.offline);
  if (!file.target().python || target_options.python_executable) {
    file.target().python = target.python;
    file.target().origins["python"] = Target::kThisMachine;
  }
  announce_target(target, reporter);

  Problem problem = file.problem(options.sources);
  problem.free_threaded = destination.python().free_threaded;
  problem.heed_checks = options.check;
  release_pins(problem, options.upgrade, options.upgrade_packages);
  keep_skipped(problem, destination);
  const Remote remote =
      Remote::open(options.sources, destination.python().base_executable, problem.requests);
  Applier applier(options, project, destination, target, remote, reporter);
  const auto staleness = file.staleness(locked);
  if (locked) {
    return staleness ? throw stale_lock(file, *staleness) : applier.apply(*file.existing());
  }

  // The file holds what the manifest alone leads to. Other people's packages bend only this
  // environment.
  std::optional<Lock> new_lock;
  const auto resolve = [&](const std::vector<Rejection>& rejected) {
    const auto solve = [&](Problem variant) {
      variant.rejected = rejected;
      return resolve_and_report(variant, project, remote, options.sources.cache_dir, reporter);
    };
    if (staleness || options.upgrade || !options.upgrade_packages.empty() || !rejected.empty()) {
      new_lock = solve(problem);
    }
    const Lock& lock = new_lock ? *new_lock : *file.existing();
    Problem here = problem;
    for (const auto& package : lock.packages) {
      if (package.version && !package.is_direct()) {
        here.preferences[package.name] = *package.version;
      } else {
        here.requests.push_back({.name = package.name});
      }
    }
    respect_environment(here, destination, options.keep, project.catalog);
    const Metadata* pin = find_pin_against(lock, here);
    if (pin == nullptr) {
      return lock;
    }
    reporter.note(fmt::format("{} {} is being kept, so this environment will differ from {}",
                              pin->name, pin->version.text(), display_path(file.file())));
    return solve(here);
  };
  ChangeOutcome outcome = applier.apply(resolve({}), resolve);
  if (new_lock && file.write(*new_lock, options.dry_run)) {
    reporter.status(
        fmt::format("{} {}", options.dry_run ? "Would write" : "Wrote", display_path(file.file())));
  }
  return outcome;
}

ChangeOutcome sync_lock(const fs::path& file, const ChangeOptions& options, const Project& project,
                        Reporter& reporter) {
  const Lock lock = Lock::read(file, project.catalog);
  Destination destination(options.environment, project, options.dry_run, reporter);
  std::optional<Target> recorded = lock.target ? lock.target : destination.recorded_target();
  if (recorded) {
    recorded->python.reset();
  }
  Target target = choose_target(options.target, project, recorded);
  if (!target.python && destination.is_new()) {
    target.fill_from(
        Target{.python = python_for(lock), .origins = {{"python", display_path(file)}}});
  }
  destination.settle_python(target, options.target, options.sources.cache_dir,
                            options.sources.offline);
  announce_target(target, reporter);
  const Remote remote = Remote::open(options.sources, destination.python().base_executable);
  return Applier(options, project, destination, target, remote, reporter).apply(lock);
}

}  // namespace sw
