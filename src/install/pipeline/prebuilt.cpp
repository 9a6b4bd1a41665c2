#include "install/pipeline/prebuilt.hpp"

#include <algorithm>

#include "resolve/explain/prebuilt.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

bool is_built_by_choice(const project::LockedBuild& build, const project::Project& project) {
  const auto settings = project.packages.find(build.package.name);
  return build.package.is_direct() ||
         (settings != project.packages.end() &&
          (settings->second.has_mode || !settings->second.recipe.empty()));
}

}  // namespace

void report_prebuilt_wheels(const Plan& plan, const DesiredState& desired, TargetSession& target) {
  const project::Lockfile& lock = desired.lock;
  const Session& session = target.session();
  for (const auto& addition : plan.add) {
    const project::LockedPackage& package = addition.package;
    if (package.is_prebuilt()) {
      session.reporter().note(resolve::describe_prebuilt(
          package, catalog::find_publisher(package.name, package.publisher, session.catalog())));
    }
    const project::LockedBuild* build = lock.find_build(package.name);
    if (build == nullptr || build->extends != catalog::kPrebuiltFramework ||
        lock.find_build(build->extends) != nullptr ||
        is_built_by_choice(*build, session.project())) {
      continue;
    }
    auto publishers = catalog::publishers_of(package.name, session.catalog());
    // This command's resolution has then said what the makers have.
    if (!desired.lock_existed && target.builds().engine().context().vendor_indexes) {
      std::erase_if(publishers, [](const auto& each) { return each.is_makers; });
    }
    if (!publishers.empty() &&
        target.builds().report({package.name}).back().state == BuildReport::State::Pending) {
      session.reporter().note(resolve::advice_on_publishers(package.name, publishers));
    }
  }
}

check::Findings faults_of_prebuilt_wheels(const DesiredState& desired,
                                          const check::Decision& decision) {
  check::Findings findings = decision.to_repair;
  // A wheel that runs without its kernels passes, but is no bargain. An existing lock keeps it.
  std::ranges::copy_if(decision.warnings, std::back_inserter(findings), [&](const auto& each) {
    return !desired.lock_existed && each.is_about_target() && !each.allowed && !each.uncertain;
  });
  check::Findings faults;
  for (const check::Finding& finding : findings) {
    const project::LockedPackage* package = desired.lock.find(finding.package);
    if (package != nullptr && package->is_prebuilt() && finding.may_pass_with_other_build() &&
        !contains(desired.limits.fixed, package->name) &&
        find_by(faults, package->name, &check::Finding::package) == nullptr) {
      faults.push_back(finding);
    }
  }
  return faults;
}

}  // namespace sw::install
