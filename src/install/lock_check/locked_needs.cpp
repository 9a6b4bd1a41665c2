#include "install/lock_check/locked_needs.hpp"

#include <set>

#include "util/ranges.hpp"

namespace sw::install {

std::vector<net::Artifact> wheels_of(const std::vector<project::LockedPackage>& packages,
                                     const python::WheelPlatform& platform) {
  std::vector<net::Artifact> wheels;
  for (const auto& package : packages) {
    if (const net::Artifact* wheel = package.wheel_for(platform)) {
      wheels.push_back(*wheel);
    }
  }
  return wheels;
}

std::vector<python::Requirement> needs_within(const project::Lockfile& lock,
                                              std::vector<python::Requirement> wanted,
                                              const TargetSession& target) {
  const python::WheelPlatform platform = target.platform();
  const auto markers = python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
  index::PackageIndex& index = *target.clients().index;
  index.prefetch_metadata(wheels_of(lock.packages, platform));
  std::vector<python::Requirement> needs;
  std::set<std::pair<std::string, Strings>> seen;
  while (!wanted.empty()) {
    const python::Requirement next = std::move(wanted.back());
    wanted.pop_back();
    const project::LockedPackage* package = lock.find(next.name);
    const net::Artifact* wheel = package != nullptr ? package->wheel_for(platform) : nullptr;
    if (wheel == nullptr || !seen.emplace(next.name, next.extras).second ||
        !index.metadata(*wheel)) {
      continue;
    }
    for (auto& need : index.metadata(*wheel)->requirements_for(markers.with_extras(next.extras))) {
      need.marker.clear();
      wanted.push_back(need);
      if (need.name != next.name) {
        needs.push_back(std::move(need));
      }
    }
  }
  return needs;
}

std::vector<project::LockedPackage> solve_for_files(const index::SolveRequest& request,
                                                    const TargetSession& target) {
  const index::Solution solution = target.clients().uv.solve(request);
  if (solution.conflict) {
    throw index::Unresolvable(*solution.conflict);
  }
  return transformed(solution.packages, [](const auto& each) { return each.second.files; });
}

}  // namespace sw::install
