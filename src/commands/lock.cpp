#include "commands/lock.hpp"

#include <fmt/format.h>

#include <set>

#include "install/locking/common_versions.hpp"
#include "install/locking/lock_files.hpp"
#include "install/locking/locked_project.hpp"
#include "install/locking/shared_lock.hpp"
#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

// The session, and the same with the selection of each other lock that this target has.
std::vector<install::Session> sessions_of_locks(const install::Session& session,
                                                const std::string& target_name) {
  const project::Project& project = session.project();
  std::vector<install::Session> sessions = {session};
  if (!project.require_manifest().declared) {
    return sessions;
  }
  const auto add = [&](const project::PartChoice& choice) {
    project::Project other = project;
    other.manifest->select(choice);
    sessions.push_back(session.with_project(std::move(other)));
  };
  add({});
  const auto* named = project.manifest->find_target(target_name);
  const target::TargetSpec target = named != nullptr ? named->target : target::TargetSpec();
  for (const auto& [file, lock] : install::project_locks_in(project.root, project.catalog)) {
    project::DeclaredProject declared = *project.manifest->declared;
    declared.selected = lock.parts;
    const std::string variant = install::lock_variant_of(declared);
    if (!variant.empty() && file == project.lock_file(target, variant) &&
        declared.offered().includes(lock.parts)) {
      add({.named = lock.parts, .default_groups = false});
    }
  }
  return sessions;
}

// Only locks for the same extras and groups are compared, since others may differ on purpose.
void share_versions(std::list<install::LockedProject>& locks) {
  const auto has_same_parts = [](const project::Lockfile& one, const project::Lockfile& other) {
    return one.parts.includes(other.parts) && other.parts.includes(one.parts);
  };
  for (auto& lock : locks) {
    std::vector<const project::Lockfile*> alike;
    for (const auto& other : locks) {
      if (has_same_parts(lock.whole_lock(), other.whole_lock())) {
        alike.push_back(&other.whole_lock());
      }
    }
    lock.prefer(install::oldest_differing_versions(alike));
  }
}

}  // namespace

std::list<install::LockedProject> resolve_locks(const install::ChangeOptions& options,
                                                const install::Session& session,
                                                const fs::path& except) {
  std::list<install::LockedProject> locks;
  std::set<fs::path> files = {except};
  for (const auto& for_target : install::for_each_target(options, session.project())) {
    for (const auto& each : sessions_of_locks(session, for_target.target.name_or_file)) {
      if (files.insert(install::ProjectLock(for_target, each).file()).second) {
        locks.emplace_back(for_target, each);
      }
    }
  }
  share_versions(locks);
  for (const auto& each : locks) {
    if (each.is_new()) {
      each.file().require_replaceable();
    }
  }
  return locks;
}

std::vector<LockOutcome> lock_project(const install::ChangeOptions& options,
                                      const install::Session& session) {
  const project::Project& project = session.project();
  const std::list<install::LockedProject> locks = resolve_locks(options, session);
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
