#include "commands/lock.hpp"

#include <fmt/format.h>

#include <list>

#include "install/locking/lock_files.hpp"
#include "install/locking/locked_project.hpp"
#include "install/locking/shared_lock.hpp"
#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

// The project with the selection of each lock that some extras and groups have to themselves.
std::vector<project::Project> projects_locked_apart(const project::Project& project,
                                                    const std::string& target_name) {
  const auto* named = project.manifest->find_target(target_name);
  const target::TargetSpec target = named != nullptr ? named->target : target::TargetSpec();
  std::vector<project::Project> projects;
  for (const auto& [file, lock] : install::project_locks_in(project.root, project.catalog)) {
    project::DeclaredProject declared = *project.manifest->declared;
    declared.selected = lock.parts;
    const std::string variant = install::lock_variant_of(declared);
    if (!variant.empty() && file == project.lock_file(target, variant) &&
        declared.offered().includes(lock.parts)) {
      projects.emplace_back(project).manifest->select(
          {.named = lock.parts, .default_groups = false});
    }
  }
  return projects;
}

}  // namespace

std::vector<LockOutcome> lock_project(const install::ChangeOptions& options,
                                      const install::Session& session) {
  const project::Project& project = session.project();
  std::list<install::LockedProject> locks;
  for (const auto& for_target : install::for_each_target(options, project)) {
    locks.emplace_back(for_target, session);
    if (project.require_manifest().declared && options.parts.is_default()) {
      for (auto& apart : projects_locked_apart(project, for_target.target.name_or_file)) {
        locks.emplace_back(for_target, session.with_project(std::move(apart)));
      }
    }
  }
  for (const auto& each : locks) {
    if (each.is_new()) {
      each.file().require_replaceable();
    }
  }
  // They are written only now, so that a target that fails leaves every lock as it was.
  std::vector<LockOutcome> outcomes;
  outcomes.reserve(locks.size());
  for (const auto& each : locks) {
    outcomes.push_back(
        {each.file().file(), each.file().existing(), each.whole_lock(), each.write()});
  }
  if (const fs::path single = project.lock_file(target::TargetSpec());
      project.target_names().size() > 1 && fs::exists(single)) {
    session.reporter().warning(fmt::format(
        "{} is no longer kept up to date, since each target has its own lock; delete it",
        display_path(single)));
  }
  return outcomes;
}

}  // namespace sw::commands
