#pragma once

#include <vector>

#include "env/history/history.hpp"
#include "install/environment/environment.hpp"
#include "install/session.hpp"

namespace sw::commands {

// Returns the changes that can be undone, the newest first.
std::vector<env::PastChange> list_changes(const install::EnvironmentOptions& options,
                                          const install::Session& session);

struct RollbackOptions {
  install::EnvironmentOptions environment;
  bool dry_run = false;
};

// Undoes the newest change, and returns it.
env::PastChange roll_back(const RollbackOptions& options, const install::Session& session);

}  // namespace sw::commands
