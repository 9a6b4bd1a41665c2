#pragma once

#include <cstdint>

#include "cache/cache.hpp"
#include "util/reporter.hpp"

namespace sw::env {

struct HistoryLimits {
  std::size_t changes = 5;
  std::uint64_t bytes = std::uint64_t{8} << 30;

  // The defaults, with the size from STACKWRIGHT_HISTORY_MIB if that is set.
  static HistoryLimits read();
};

// Deletes the old files that `cache` can supply, and then the oldest changes beyond the limits. It
// can be repeated after a kill, and needs the environment's exclusive lock.
void trim_history(const fs::path& prefix, const cache::Cache& cache, const HistoryLimits& limits,
                  Reporter& reporter);

// Deletes the folders of changes that were undone, or that can no longer be.
void sweep_history(const fs::path& prefix);

}  // namespace sw::env
