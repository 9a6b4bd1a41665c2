#pragma once

#include <vector>

#include "check/findings/policy.hpp"
#include "install/pipeline/plan.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// What rules these packages out for the target, as far as that shows without their wheels: by the
// wheels' tags, their metadata and the catalog. The user's waivers have been applied.
check::Findings check_quickly(const std::vector<project::LockedPackage>& packages,
                              const TargetSession& target);

// What earlier checks have found in their wheels, for this target and beside the same neighbours.
// `lock` has only the packages that apply.
check::Findings recall_findings(project::Lockfile lock, const TargetSession& target);

// For a dry run. Throws the refusal if one of those findings would block what the plan adds.
void refuse_what_is_ruled_out(const Plan& plan, const project::Lockfile& lock,
                              const check::Policy& policy, const TargetSession& target);

}  // namespace sw::install
