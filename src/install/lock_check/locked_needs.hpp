#pragma once

#include <vector>

#include "install/target_session.hpp"

namespace sw::install {

// The wheel that each of the packages would be installed from, where it has one.
std::vector<net::Artifact> wheels_of(const std::vector<project::LockedPackage>& packages,
                                     const python::WheelPlatform& platform);

// What the lock's wheels require on the target, by their metadata, starting from `wanted` and with
// every extra that one asks of another. The lock may lack some of it.
std::vector<python::Requirement> needs_within(const project::Lockfile& lock,
                                              std::vector<python::Requirement> wanted,
                                              const TargetSession& target);

// The files of a solution that uv has found. Throws an incompatibility if there is none.
std::vector<project::LockedPackage> solve_for_files(const index::SolveRequest& request,
                                                    const TargetSession& target);

}  // namespace sw::install
