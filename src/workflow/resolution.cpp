#include "workflow/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/stopwatch.hpp"
#include "sdk/product.hpp"
#include "workflow/source_packages.hpp"

namespace sw {

Lock resolve_and_report(const Problem& problem, SourceScope scope, const Lock& earlier,
                        const Project& project, Builds& builds) {
  const Stopwatch resolving;
  Reporter& reporter = builds.context().reporter;
  const Resolution resolution = resolve_with_sources(problem, scope, earlier, project, builds);
  const Lock& lock = resolution.lock;
  const auto natives =
      static_cast<std::size_t>(std::ranges::count(lock.builds, true, &LockedBuild::is_native));
  std::string line = fmt::format(
      "Resolved {} in {}", count_of(lock.packages.size() + natives, "package"), resolving.text());
  if (lock.line && lock.driver_needed) {
    line += fmt::format(": CUDA {}, which needs driver {} or later", lock.line->cuda,
                        lock.driver_needed->text());
  }
  reporter.status(line);
  for (const auto& note : resolution.notes) {
    reporter.note(note);
  }
  for (const auto& warning : resolution.warnings) {
    reporter.warning(warning);
  }
  return lock;
}

void name_requests(Problem& problem, const Project& project, Builds& builds) {
  const Lock no_lock;
  SourceReader reader(problem, project, builds, no_lock);
  std::erase_if(problem.requests,
                [&](const auto& each) { return !marker_holds(each.marker, problem.markers()); });
  for (auto& request : problem.requests) {
    if (!request.name.empty()) {
      continue;
    }
    if (const SdkCatalog sdks(project.catalog); const SdkProduct* sdk = sdks.of_request(request)) {
      request.name = sdk->name;
    } else if (source_of_url(request.url).is_null()) {
      request.name = builds.context().uv.name_of(request, problem.platform());
    } else if (const SourcePackage package = reader.read_request(request);
               !package.is_name_a_guess) {
      request.name = package.name();
    }
  }
}

void release_pins(Problem& problem, bool all, const Strings& names) {
  if (all) {
    problem.preferences.clear();
  }
  for (const auto& name : names) {
    // With its variants, such as tensorrt-cu12.
    std::erase_if(problem.preferences, [&, own = normalize_name(name)](const auto& each) {
      return each.first == own || matches_glob(own + "-cu[0-9][0-9]", each.first);
    });
  }
}

Lock without_released_pins(Lock lock, bool all, const Strings& names) {
  for (const auto& name : names) {
    std::erase_if(lock.builds, [&](const LockedBuild& build) {
      return build.package.name == normalize_name(name);
    });
  }
  return all ? Lock() : lock;
}

}  // namespace sw
