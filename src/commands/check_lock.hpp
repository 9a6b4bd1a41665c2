#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "install/lock_check/lock_constraints.hpp"
#include "install/lock_check/pinned_requirements.hpp"
#include "install/lock_check/uv_lock.hpp"

namespace sw::commands {

// The format that this file's name stands for. Nothing if it is not named like a lock.
std::optional<install::LockToCheck::Format> lock_format_of(const std::filesystem::path& file);

struct LockCheckRequest {
  std::filesystem::path file;
  install::LockToCheck::Format format = install::LockToCheck::Format::Pylock;
  // The pins of a requirements file, or the settings of a uv.lock's project.
  project::Requests requests;
  install::TargetOptions target;
  install::WorkspaceChoice choice;
  install::UnlistedNeeds unlisted = install::UnlistedNeeds::Add;
  install::LockCheckDepth depth = install::LockCheckDepth::Full;
  bool wants_advice = true;
};

struct CheckedLock {
  target::TargetSpec target;
  check::Report report;
};

// Checks the lock for the target that is named, or else for the one that it was made for, or else
// for each of the project's. `on_checked` gets each report before any constraints are looked for.
// Returns what would make the lock pass for all of them.
install::LockAdvice check_lock_file(const LockCheckRequest& request,
                                    const install::Session& session,
                                    const std::function<void(const CheckedLock&)>& on_checked);

}  // namespace sw::commands
