#include "workflow/change_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "workflow/origins.hpp"

namespace sw {
namespace {

bool is_satisfied(const LockedPackage& package, const InstalledPackage& installed,
                  const WheelPlatform& platform) {
  const bool same_version = package.version == installed.metadata.version;
  if (!package.has_files() || (!installed.is_ours() && !package.is_direct())) {
    return same_version;
  }
  return installed.origin == origin_of(package, platform);
}

// Adds to `staying` all that its members need, as far as that is installed.
void add_their_needs(std::set<std::string>& staying, const Destination& destination,
                     const MarkerEnvironment& markers) {
  for (Strings pending(staying.begin(), staying.end()); !pending.empty();) {
    const InstalledPackage* package = destination.find(pending.back());
    pending.pop_back();
    for (const auto& requirement : package != nullptr ? package->metadata.requirements_for(markers)
                                                      : std::vector<Requirement>()) {
      if (staying.insert(requirement.name).second) {
        pending.push_back(requirement.name);
      }
    }
  }
}

void plan_removals(ChangePlan& plan, const Lock& lock, const Destination& destination,
                   const WheelPlatform& platform, const KeepOptions& options,
                   const Catalog& catalog) {
  const auto is_wanted = [&](const std::string& name) {
    return std::ranges::find(plan.wanted, name, &LockedPackage::name) != plan.wanted.end();
  };
  std::set<std::string> staying(lock.kept.begin(), lock.kept.end());
  for (const auto& package : destination.installed()) {
    const bool is_protected =
        is_vendor_build(package, catalog) ? !options.force : !package.is_ours() && !options.exact;
    if (is_protected && !is_wanted(package.metadata.name)) {
      staying.insert(package.metadata.name);
    }
  }
  // A resolution that kept them has settled what they need; any other lock knows nothing of them.
  std::set<std::string> unaccounted = staying;
  std::erase_if(unaccounted, [&](const std::string& name) { return contains(lock.kept, name); });
  add_their_needs(unaccounted, destination,
                  MarkerEnvironment::of_cpython(platform.python, platform.arch));
  staying.merge(unaccounted);
  for (const auto& package : destination.installed()) {
    const std::string& name = package.metadata.name;
    const bool is_replaced =
        std::ranges::any_of(plan.add, [&](const auto& each) { return each.package.name == name; });
    if (is_replaced || (!is_wanted(name) && !staying.contains(name))) {
      plan.remove.push_back(package);
    }
  }
}

}  // namespace

std::vector<LockedPackage> applicable_packages(const Lock& lock, const WheelPlatform& platform) {
  MarkerEnvironment markers = MarkerEnvironment::of_cpython(platform.python, platform.arch);
  markers.dependency_groups = lock.default_groups;
  const auto holds = [&](const std::string& marker) { return marker_holds(marker, markers); };
  if (!Specifier::parse(lock.requires_python).admits(platform.python)) {
    throw misfit(fmt::format("the lock is for Python {}, and the environment has {}",
                             lock.requires_python, platform.python.text()),
                 "choose a fitting Python with --python, in a new environment");
  }
  if (!lock.environments.empty() && std::ranges::none_of(lock.environments, holds)) {
    throw misfit(fmt::format("the lock is not for Linux on {}\n  it is for: {}", platform.arch,
                             join_prose(lock.environments, "or")),
                 "make a lock for this target");
  }
  std::vector<LockedPackage> packages;
  std::set<std::string> names;
  for (const auto& package : lock.packages) {
    if (!holds(package.marker)) {
      continue;
    }
    if (!names.insert(package.name).second) {
      throw bad_input(fmt::format("the lock has two entries for {} that both apply", package.name),
                      "make the lock again");
    }
    packages.push_back(package);
  }
  return packages;
}

Strings builds_in(const ChangePlan& plan, const WheelPlatform& platform) {
  Strings names = plan.native.add;
  for (const auto& addition : plan.add) {
    append(names,
           addition.package.is_built_on(platform) ? Strings{addition.package.name} : Strings());
  }
  return names;
}

Lock without_editable_installs(Lock lock) {
  const auto settle = [](LockedPackage& package) {
    if (package.directory) {
      package.directory->editable = false;
    }
  };
  std::ranges::for_each(lock.packages, settle);
  std::ranges::for_each(lock.builds, settle, &LockedBuild::package);
  return lock;
}

ChangePlan plan_change(const Lock& lock, const Destination& destination, const KeepOptions& options,
                       Builds& builds) {
  const WheelPlatform platform = builds.context().platform();
  const Catalog& catalog = builds.context().catalog;
  builds.use(lock);
  ChangePlan plan{.wanted = applicable_packages(lock, platform)};
  Strings requested;
  for (const auto& request : lock.requests) {
    requested.push_back(Requirement::parse(request).name);
  }
  for (const auto& package : plan.wanted) {
    const InstalledPackage* installed = destination.find(package.name);
    // A plain sdist stays as it was built. What has settings, a framework or files that can change
    // is told by the key of its build.
    const bool is_keyed =
        package.is_built_on(platform) && !builds.is_left_alone(package.name) &&
        (lock.find_build(package.name) != nullptr || (package.directory && !package.is_editable()));
    const std::string key =
        is_keyed ? "build:" + builds.engine().planner().plan(package.name).key : "";
    if (installed != nullptr && (is_keyed ? installed->origin == key
                                          : builds.is_left_alone(package.name) ||
                                                is_satisfied(package, *installed, platform))) {
      continue;
    }
    if (installed != nullptr && is_vendor_build(*installed, catalog) && !options.force) {
      plan.notes.push_back(
          fmt::format("keeping the vendor's {} {} in place of {}; --force replaces it",
                      package.name, installed->metadata.version.text(), package.display()));
      continue;
    }
    plan.add.push_back({package, is_keyed ? key : origin_of(package, platform),
                        requested.empty() || contains(requested, package.name)});
  }
  plan_removals(plan, lock, destination, platform, options, catalog);
  Strings native;
  for (const auto& build : lock.builds) {
    append(native, build.is_native ? Strings{build.package.name} : Strings());
  }
  plan.native = NativePlan::of(native, destination.prefix(), true, builds);
  return plan;
}

}  // namespace sw
