#pragma once

#include <filesystem>

#include "workflow/apply.hpp"

namespace sw {

// Makes the environment match the manifest, locking first if the lock is out of date.
ChangeOutcome sync_project(const ChangeOptions& options, bool locked, const Project& project,
                           Reporter& reporter);

// Installs any PEP 751 lock just as it is.
ChangeOutcome sync_lock(const std::filesystem::path& file, const ChangeOptions& options,
                        const Project& project, Reporter& reporter);

}  // namespace sw
