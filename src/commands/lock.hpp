#pragma once

#include <list>
#include <optional>
#include <vector>

#include "install/locking/locked_project.hpp"

namespace sw::commands {

struct LockOutcome {
  std::filesystem::path file;
  std::optional<project::Lockfile> before;
  project::Lockfile after;
  bool changed = false;
};

// Returns the project's locks, up to date but not yet written: for each target the usual one, those
// that extras and groups have to themselves, and the one for the selection. It passes over
// `except`.
std::list<install::LockedProject> resolve_locks(const install::ChangeOptions& options,
                                                const install::Session& session,
                                                const std::filesystem::path& except = {});

// Brings the lock of each target up to date. With --locked, it only checks them.
std::vector<LockOutcome> lock_project(const install::ChangeOptions& options,
                                      const install::Session& session);

}  // namespace sw::commands
