#include "project/lock_parts.hpp"

#include "python/requirement.hpp"

namespace sw::project {

Lockfile select_parts(Lockfile lock, const ProjectParts& chosen,
                      python::MarkerEnvironment markers) {
  if (lock.parts.empty() && lock.default_groups.empty()) {
    return lock;
  }
  markers.extras = chosen.extras;
  markers.dependency_groups = chosen.groups;
  lock.parts = chosen;
  lock.default_groups = chosen.groups;

  Strings dropped;
  std::erase_if(lock.packages, [&](const LockedPackage& package) {
    const bool is_dropped = !python::marker_holds(package.marker, markers);
    if (is_dropped) {
      dropped.push_back(package.name);
    }
    return is_dropped;
  });
  const auto is_gone = [&](const std::string& name) {
    return contains(dropped, name) && lock.find(name) == nullptr;
  };
  for (auto& package : lock.packages) {
    package.marker.clear();
    std::erase_if(package.dependencies, is_gone);
  }
  std::erase_if(lock.builds, [&](const LockedBuild& build) {
    return !build.is_native && is_gone(build.package.name);
  });

  Strings requests;
  for (const auto& text : lock.requests) {
    if (python::Requirement request = python::Requirement::parse(text);
        python::marker_holds(request.marker, markers)) {
      request.marker.clear();
      requests.push_back(request.text());
    }
  }
  lock.requests = requests;
  return lock;
}

}  // namespace sw::project
