#include "env/wheels_in_use.hpp"

#include "cache/environments.hpp"
#include "env/bookkeeping.hpp"
#include "env/history/history.hpp"

namespace sw::env {

cache::WheelsInUse find_wheels_in_use(const cache::Cache& cache) {
  cache::WheelsInUse wheels;
  for (const python::Interpreter& python : cache::registered_environments(cache)) {
    for (const auto& [dist_info, origin] : read_origins(python.prefix)) {
      const auto is_ours_in = [&, name = dist_info](const fs::path& site) {
        return try_read_file(site / name / "INSTALLER") == kInstallerName + "\n";
      };
      if (is_ours_in(python.purelib) || is_ours_in(python.platlib)) {
        wheels.push_back({dist_info, sha256_of_origin(origin)});
      }
    }
    for (const auto& change : read_history(python.prefix)) {
      for (const auto& package : change.removed) {
        if (!package.cached_members.empty()) {
          wheels.push_back({.sha256 = package.wheel_sha256});
        }
      }
    }
  }
  return wheels;
}

}  // namespace sw::env
