#pragma once

#include "check/report.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// Returns the error for a change that the check blocks. `advice` has a hint on each line.
Error refusal_to_change(const check::Findings& blocking, const EnvironmentState& state,
                        const catalog::Catalog& catalog, const std::string& advice = "");

// A lock that may not change keeps a prebuilt extension that does not fit.
void offer_to_lock_again(check::Findings& findings, const project::Lockfile& lock);

// Where the index has the source of a prebuilt extension that does not fit, that is the fix.
void offer_source_builds(check::Findings& findings, const project::Lockfile& lock,
                         TargetSession& target);

}  // namespace sw::install
