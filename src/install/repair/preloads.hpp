#pragma once

#include <vector>

#include "check/report.hpp"
#include "env/transaction/transaction.hpp"
#include "install/pipeline/plan.hpp"
#include "util/reporter.hpp"

// A library may be installed where the package that needs it does not look. No version has to move
// for that: the environment gets a file that loads the library first (check/preload_file.hpp).

namespace sw::install {

// Adds those that would cure the report's errors. Returns whether any is new.
bool add_preloads_for(const check::Report& report, std::vector<check::Preload>& preloads);

// Has the change write the file, with `added` and with the entries of the packages that stay.
void plan_preloads(const std::vector<check::Preload>& added, const Plan& plan,
                   env::EnvironmentChange& change);

// Says what was done, and what to do where another tool installs the same packages.
void report_preloads(const std::vector<check::Preload>& added, Reporter& reporter);

}  // namespace sw::install
