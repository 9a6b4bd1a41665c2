#pragma once

#include <vector>

#include "cache/cache.hpp"
#include "env/history/history.hpp"
#include "env/recovery/damage.hpp"
#include "env/transaction/transaction.hpp"

namespace sw::env {

// Returns the change that undoes `past` and takes it out of the history. It throws if another
// program has since changed one of its packages, or if the cache has lost one of its wheels.
EnvironmentChange plan_undoing(const PastChange& past, const python::Interpreter& python,
                               const std::vector<InstalledPackage>& installed,
                               const cache::Cache& cache);

// Those of the change's other files that were written to afterwards.
ChangedFiles find_edited_other_files(const PastChange& past, const fs::path& prefix);

}  // namespace sw::env
