#pragma once

#include "check/findings/policy.hpp"
#include "install/pipeline/desired_state.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// Says who built the prebuilt extensions that the plan adds, and whose wheels would spare the
// builds that it still has to run.
void report_prebuilt_wheels(const Plan& plan, const DesiredState& desired, TargetSession& target);

// Returns a finding for each prebuilt extension that a build from its source would improve on.
check::Findings faults_of_prebuilt_wheels(const DesiredState& desired,
                                          const check::Decision& decision);

}  // namespace sw::install
