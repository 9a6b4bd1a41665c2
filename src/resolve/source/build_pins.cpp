#include "resolve/source/build_pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/engine.hpp"
#include "build/plan/lock_builds.hpp"
#include "resolve/problem.hpp"

namespace sw::resolve {
namespace {

Strings pin_build_requirements(const build::PlannedBuild& plan, const project::Lockfile& lock,
                               const project::Lockfile& earlier, const ResolveServices& services) {
  index::SolveRequest request{.platform = services.engine.context().platform(),
                              .excluded = plan.from_stack,
                              .any_source = true,
                              .for_build = true};
  if (const project::LockedBuild* before = earlier.find_build(plan.name())) {
    for (const auto& text : before->build_requires) {
      if (const python::Requirement pin = python::Requirement::parse(text); pin.specifier.pin()) {
        request.preferences[pin.name] = *pin.specifier.pin();
      }
    }
  }
  // It is compiled against the NumPy and the like that it will run with, where it allows that.
  prefer_locked_versions(request.preferences, lock);
  Strings pins;
  for (const auto& text : build::build_requirements_of(
           plan.locked, plan.source->traits, plan.recipe, plan.from_stack, services.catalog)) {
    request.requirements.push_back(python::Requirement::parse(text));
    if (!request.requirements.back().url.empty()) {
      pins.push_back(request.requirements.back().display());
    }
  }
  const index::Solution solution =
      request.requirements.empty() ? index::Solution() : services.solver.solve(request);
  if (!solution.found()) {
    throw index::Unresolvable(
        *solution.conflict,
        {fmt::format("the build requirements of {} cannot be met:", plan.name())});
  }
  for (const auto& [name, solved] : solution.packages) {
    if (solved.version) {
      pins.push_back(name + "==" + solved.version->text());
    }
  }
  return pins;
}

}  // namespace

void pin_builds(project::Lockfile& lock, const project::Lockfile& earlier,
                ResolveServices services) {
  if (lock.builds.empty()) {
    lock.tools.clear();
    return;
  }
  std::ranges::sort(lock.builds, {},
                    [](const project::LockedBuild& build) { return build.package.name; });
  build::start_on_lock(services.engine, services.router, lock,
                       project::applicable_packages(lock, services.engine.context().platform()));
  build::Planner& planner = services.engine.planner();
  planner.tolerate_missing_tools();
  for (auto& build : lock.builds) {
    build.build_requires =
        pin_build_requirements(planner.plan(build.package.name), lock, earlier, services);
  }
  lock.tools = planner.toolbox().pins();
}

}  // namespace sw::resolve
