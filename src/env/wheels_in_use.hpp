#pragma once

#include <filesystem>

#include "cache/cache.hpp"
#include "cache/prune.hpp"

namespace sw::env {

// What we have installed into the environments that this cache knows of, and is still there
// or would come back with a rollback.
cache::WheelsInUse find_wheels_in_use(const cache::Cache& cache);

}  // namespace sw::env
