#pragma once

#include <vector>

#include "check/report.hpp"
#include "install/pipeline/plan.hpp"
#include "util/reporter.hpp"

// pip leaves no trace when it is asked for a package that is installed already. So a dependency
// that nothing needs any more may still be wanted, and `install` leaves it.

namespace sw::install {

// Returns the CUDA major that a package is a library of.
std::optional<int> cuda_series_of(const std::string& name,
                                  const std::optional<python::Version>& version,
                                  const catalog::Catalog& catalog);

// Moves such packages from `plan.remove` to `plan.unneeded`. Those that go all the same are the
// libraries of another CUDA series than the lock's, and those in `failing`.
void keep_unneeded(Plan& plan, const project::Lockfile& lock, const EnvironmentState& state,
                   const catalog::Catalog& catalog, const Strings& failing);

// Warns, as pip does, of each requirement of theirs that the change breaks.
void warn_of_broken_requirements(const Plan& plan, const EnvironmentState& state,
                                 const python::WheelPlatform& platform, Reporter& reporter);

// Adds to `failing` the unneeded packages that have a part in these findings, since they must not
// hold up what was asked for. Returns whether there are any.
bool drop_unneeded_at_fault(const Plan& plan, const std::vector<check::Finding>& blocking,
                            Strings& failing, Reporter& reporter);

}  // namespace sw::install
