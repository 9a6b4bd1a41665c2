// A lock file holds what the manifest alone leads to. An environment may also have packages from
// other installers, which are external. Where those stand in the lock's way, that one environment
// gets a resolution of its own, which its record keeps, and the lock file stays as it is.

#include "install/locking/project_sync.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "install/locking/locked_project.hpp"
#include "util/hash.hpp"

namespace sw::install {
namespace {

// The first external package that the lock would replace, or whose needs it would break.
const python::Metadata* find_pin_against(const project::Lockfile& lock,
                                         const resolve::Problem& problem) {
  for (const auto& external : problem.external) {
    const project::LockedPackage* same = lock.find(external.name);
    const auto is_broken = [&](const python::Requirement& requirement) {
      const project::LockedPackage* other = lock.find(requirement.name);
      return other != nullptr && other->version && !requirement.specifier.admits(*other->version);
    };
    if ((same != nullptr && !same->is_direct() && same->version != external.version) ||
        std::ranges::any_of(external.requirements_for(problem.markers()), is_broken)) {
      return &external;
    }
  }
  return nullptr;
}

// A package that an earlier change settled is the lock's, whoever has installed it since. If that
// moved its version, it goes back even where another package needs the new one.
void reclaim_locked_packages(resolve::Problem& problem, const project::Lockfile& lock,
                             const EnvironmentState& state, const KeepOptions& keep,
                             const Session& session) {
  Strings moved;
  std::erase_if(problem.external, [&](const python::Metadata& external) {
    const env::InstalledPackage* installed = state.find(external.name);
    if (lock.find(external.name) == nullptr || installed == nullptr ||
        is_vendor_build(*installed, session.catalog())) {
      return false;
    }
    const project::LockedPackage* settled = state.record.find(external.name);
    const bool is_settled =
        settled != nullptr && settled->has_files() && installed->installer != "conda";
    if (is_settled && settled->version != external.version) {
      moved.push_back(external.name);
    }
    return is_settled || keep.reinstalls(external.name);
  });
  for (auto& external : problem.external) {
    std::erase_if(external.requirements, [&](const python::Requirement& requirement) {
      const project::LockedPackage* locked = lock.find(requirement.name);
      const bool is_broken = contains(moved, requirement.name) && locked->version &&
                             !requirement.specifier.admits(*locked->version);
      if (is_broken && python::marker_holds(requirement.marker, problem.markers())) {
        session.reporter().warning(fmt::format(
            "{0} needs {1}, and the lock has {2}; add {0} to the project to have both fit",
            external.name, requirement.display(), locked->display()));
      }
      return is_broken;
    });
  }
}

// Stands for the lock together with the external packages that it had to be resolved around.
std::string digest_with_external(const project::Lockfile& lock, const resolve::Problem& problem) {
  Strings inputs = {lock.inputs};
  std::ranges::transform(lock.packages, std::back_inserter(inputs),
                         &project::LockedPackage::display);
  for (const auto& external : problem.external) {
    inputs.push_back(external.name + "==" + external.version.text());
  }
  return sha256_hex(join(inputs, "\n"));
}

DesiredState fit_to_environment(DesiredState locked, resolve::Problem problem,
                                const ProjectLock& file, const EnvironmentState& state,
                                TargetSession& target) {
  const KeepOptions& keep = file.options().keep;
  const project::Lockfile& lock = locked.lock;
  const Session& session = target.session();
  resolve::prefer_locked_versions(problem.preferences, lock);
  respect_environment(problem, state, keep, session.catalog());
  reclaim_locked_packages(problem, lock, state, keep, session);
  locked.limits = limits_of(problem);
  const python::Metadata* pin = find_pin_against(lock, problem);
  if (pin == nullptr) {
    return locked;
  }
  session.reporter().note(
      fmt::format("{} {} is being kept, so this environment differs from the lock; to let it "
                  "change, add it to the project",
                  pin->name, pin->version.text()));
  const std::string digest = digest_with_external(lock, problem);
  const auto is_obtainable = [&](const auto& each) {
    return each.has_files() || state.find(each.name) != nullptr;
  };
  if (state.record.as_lock().inputs == digest && file.lessons().empty() &&
      std::ranges::all_of(state.record.packages(), is_obtainable)) {
    return {.lock = state.record.as_lock(), .limits = locked.limits};
  }
  DesiredState own{
      .lock = file.resolve(problem, target), .lock_existed = false, .limits = locked.limits};
  own.lock.inputs = digest;
  own.lock.parts = lock.parts;
  return own;
}

}  // namespace

ChangeOutcome sync_project(const ChangeOptions& given, const Session& session) {
  const ChangeOptions options = with_manifest_target(given, session);
  Environment environment(options.environment, options.access(), session);
  const EnvironmentState& state = environment.state();
  ProjectLock file(options, session);
  PythonRequest python = file.python_request();
  if (options.locked && file.existing()) {
    python.preference = PythonPreference::of_lock(*file.existing(), file.file(),
                                                  target::Machine::of(file.target()));
  }
  TargetSession target(session, environment.resolve_target(file.target(), python, session),
                       options.build, file.requirements(), &state);
  file.set_python(target.target().python, target::Origin::this_machine());
  resolve::Problem problem = file.start(target);
  keep_skipped(problem, state);
  const bool needs_resolving = file.needs_resolving(target);
  Pipeline pipeline(options, environment, target);
  if (options.locked) {
    return pipeline.apply({file.selected_from(*file.existing())});
  }

  DesiredState locked{file.existing().value_or(project::Lockfile())};
  const auto resolve = [&](const Lessons& lessons) {
    file.set_lessons(lessons);
    if (needs_resolving || !lessons.empty()) {
      file.require_replaceable();
      locked = {.lock = file.resolve_whole(problem, target), .lock_existed = false};
    }
    DesiredState selected = locked;
    selected.lock = file.selected_from(locked.lock);
    return fit_to_environment(std::move(selected), problem, file, state, target);
  };
  ChangeOutcome outcome = pipeline.apply(resolve({}), {resolve});
  if ((target.builds().add_tool_pins(locked.lock) && file.is_replaceable()) ||
      !locked.lock_existed) {
    file.save(locked.lock);
  }
  return outcome;
}

}  // namespace sw::install
