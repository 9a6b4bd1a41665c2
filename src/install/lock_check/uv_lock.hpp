#pragma once

#include <filesystem>

#include "install/lock_check/lock_check.hpp"
#include "project/parts.hpp"

namespace sw::install {

// Which members of a workspace are installed, and with which extras and groups, as `uv sync` has
// it.
struct WorkspaceChoice {
  project::PartChoice parts;
  Strings packages;  // Empty: the root.
  bool all_packages = false;
};

// Has uv export that part of the lock, which changes no file and asks no index.
LockToCheck read_uv_lock(const std::filesystem::path& file, const WorkspaceChoice& choice,
                         const Session& session);

// Adds the indexes and constraints in the [tool.uv] of the lock's project.
void add_uv_settings_of_lock(const std::filesystem::path& file, project::Requests& settings);

}  // namespace sw::install
