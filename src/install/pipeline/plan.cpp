// A plan compares origins. Each package that we install gets one, which stands for its files: a
// wheel's hash, a commit, or the key of its build. A package is in place if the lock leads to the
// origin that it has. Of another installer's package, only the version is known.

#include "install/pipeline/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "install/pipeline/unneeded.hpp"

namespace sw::install {
namespace {

// Whether the version is right, and yet another installer has been at work: a second release lies
// beside it, or a folder, a file or a URL has taken the place of the one that we installed.
bool is_displaced(const env::InstalledPackage& installed, const EnvironmentState& state) {
  const env::InstalledPackage* next = &installed + 1;  // They are sorted by name.
  if (&installed != &state.installed.back() && next->metadata.name == installed.metadata.name &&
      (next->is_ours() || installed.is_ours())) {
    return true;
  }
  return !installed.is_ours() && installed.direct_url &&
         state.our_dist_infos.contains(installed.info_path.filename());
}

// As in pip, reinstalling the packages that `install` is given takes in what they depend on.
std::set<std::string> reinstalled_packages(const project::Lockfile& lock, const KeepOptions& keep) {
  Strings pending = project::native_builds_in(lock);
  std::ranges::transform(lock.packages, std::back_inserter(pending), &project::LockedPackage::name);
  std::erase_if(pending, [&](const std::string& name) { return !keep.reinstalls(name); });
  std::set<std::string> names;
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const project::LockedPackage* package = lock.find(name);
    if (names.insert(name).second && keep.reinstall && package != nullptr) {
      append(pending, package->dependencies);
    }
  }
  return names;
}

class ChangePlanner {
 public:
  ChangePlanner(const project::Lockfile& lock, const EnvironmentState& state,
                const PlanOptions& options, PackageOrigins& origins)
      : lock_(lock),
        state_(state),
        options_(options),
        keep_(options.keep),
        origins_(origins),
        reinstalled_(reinstalled_packages(lock, options.keep)) {}

  Plan make() && {
    if (!state_.is_native_only) {
      plan_additions();
      plan_removals();
    } else if (!options_.native_builds && !lock_.packages.empty()) {
      plan_.notes.push_back(
          fmt::format("a prefix takes only native packages, so this leaves out {}",
                      count_of(lock_.packages.size(), "Python package")));
    }
    if (keep_.named && !keep_.exact) {
      keep_unneeded(plan_, lock_, state_, options_.catalog,
                    concatenated(options_.dropped, keep_.uninstalled));
    }
    plan_native();
    return std::move(plan_);
  }

 private:
  bool is_left_alone(const std::string& name) const { return contains(options_.left_alone, name); }

  // A plain sdist outlasts a change of tools. What has settings, a framework or files that can
  // change is told by the key of its build.
  bool is_known_by_build(const project::LockedPackage& package) const {
    const bool is_copied_folder = package.directory && !package.is_editable();
    return package.is_built_on(options_.platform) && !is_left_alone(package.name) &&
           (lock_.find_build(package.name) != nullptr || is_copied_folder);
  }

  bool has_same_origin(const project::LockedPackage& package,
                       const env::InstalledPackage& installed) {
    if (is_left_alone(package.name)) {
      return true;
    }
    if (is_known_by_build(package)) {
      return installed.origin == origins_.of_build(package.name);
    }
    if (!package.has_files() || (!installed.is_ours() && !package.is_direct())) {
      return package.version == installed.metadata.version;
    }
    const std::string origin = origins_.of_files(package);
    return installed.origin == origin || installed.origin == origins_.on_trust(origin);
  }

  // `install` looks again only at the builds that it is asked for.
  bool is_outdated_build(const project::LockedPackage& package,
                         const env::InstalledPackage& installed) {
    if (!package.is_built_on(options_.platform) || !installed.is_ours() ||
        is_left_alone(package.name) || (keep_.named && !contains(*keep_.named, package.name))) {
      return false;
    }
    // As in pip, naming an editable project builds it again: it may have gained a package, say.
    return (keep_.named && package.is_editable()) ||
           !origins_.is_up_to_date(package.name, installed.origin);
  }

  bool is_in_place(const project::LockedPackage& package, const env::InstalledPackage& installed) {
    const bool is_replaced = package.has_files() && (reinstalled_.contains(package.name) ||
                                                     is_displaced(installed, state_));
    return !is_replaced && has_same_origin(package, installed) &&
           !is_outdated_build(package, installed);
  }

  void plan_additions() {
    plan_.wanted = project::applicable_packages(lock_, options_.platform);
    std::set<std::string> requested;
    for (const auto& request : lock_.requests) {
      requested.insert(python::Requirement::parse(request).name);
    }
    for (const auto& package : plan_.wanted) {
      const env::InstalledPackage* installed = state_.find(package.name);
      const bool is_requested = requested.empty() || requested.contains(package.name);
      if (installed != nullptr && is_in_place(package, *installed)) {
        plan_.in_place.push_back({{package, installed->origin, is_requested}, installed});
      } else if (installed != nullptr && is_vendor_build(*installed, options_.catalog) &&
                 !keep_.force) {
        plan_.notes.push_back(
            fmt::format("keeping the vendor's {} {} in place of {}; --force replaces it",
                        package.name, installed->metadata.version.text(), package.display()));
      } else if (is_known_by_build(package)) {
        plan_.add.push_back({package, origins_.of_build(package.name), is_requested});
      } else {
        plan_.add.push_back({package, origins_.of_files(package), is_requested});
      }
    }
  }

  // Returns the packages that stay although the lock does not have them.
  std::set<std::string> external_packages(const std::set<std::string_view>& wanted) const {
    std::set<std::string> staying;
    for (const auto& package : state_.installed) {
      const std::string& name = package.metadata.name;
      const bool is_protected = is_vendor_build(package, options_.catalog)
                                    ? !keep_.force
                                    : !package.is_ours() && !keep_.exact;
      // A resolution that saw a package has settled what it needs.
      if (is_protected && !wanted.contains(name) && !contains(lock_.external, name)) {
        staying.insert(name);
      }
    }
    const python::WheelPlatform& platform = options_.platform;
    staying.merge(state_.dependency_names_of(
        staying, python::MarkerEnvironment::of_cpython(platform.python, platform.arch)));
    staying.insert(lock_.external.begin(), lock_.external.end());
    return staying;
  }

  void plan_removals() {
    std::set<std::string_view> wanted;
    for (const auto& package : plan_.wanted) {
      wanted.insert(package.name);
    }
    std::set<std::string_view> added;
    for (const auto& addition : plan_.add) {
      added.insert(addition.package.name);
    }
    const std::set<std::string> external = external_packages(wanted);
    for (const auto& package : state_.installed) {
      const std::string& name = package.metadata.name;
      if (added.contains(name) || contains(keep_.uninstalled, name) ||
          (!wanted.contains(name) && !external.contains(name))) {
        plan_.remove.push_back(package);
      }
    }
  }

  bool is_in_place(const env::NativePackage& installed) {
    const std::string& name = installed.name;
    if (reinstalled_.contains(name)) {
      return false;
    }
    return is_left_alone(name) || (installed.origin == origins_.of_native_build(name) &&
                                   origins_.is_up_to_date(name, installed.origin));
  }

  // Several projects may share a prefix, so each removes only its own. A bundle removes those of
  // earlier bundles.
  bool is_leftover(const env::NativePackage& installed) const {
    if (!keep_.uninstalled.empty()) {
      return contains(keep_.uninstalled, installed.name);
    }
    if (options_.prebuilt_native && installed.project == env::kFromNoProject) {
      return true;
    }
    return (keep_.exact || !state_.is_native_only) && installed.project == options_.project &&
           installed.name != kListedLibraries;
  }

  void plan_native() {
    NativePlan& native = plan_.native;
    native.add = options_.native_builds.value_or(project::native_builds_in(lock_));
    native.prebuilt = options_.prebuilt_native.value_or(native.prebuilt);
    for (const auto& installed : state_.native) {
      const auto prebuilt =
          std::ranges::find(native.prebuilt, installed.name, &env::NativePackage::name);
      const bool is_prebuilt = prebuilt != native.prebuilt.end();
      const bool is_built = contains(native.add, installed.name);
      if (is_built && is_in_place(installed)) {
        std::erase(native.add, installed.name);
        native.in_place.push_back(installed);
      } else if (is_prebuilt && prebuilt->origin == installed.origin &&
                 !keep_.reinstalls(installed.name)) {
        native.prebuilt_in_place.push_back(*prebuilt);
        native.prebuilt.erase(prebuilt);
        native.in_place.push_back(installed);
      } else if (is_built || is_prebuilt || is_leftover(installed)) {
        native.remove.push_back(installed);
      }
    }
  }

  const project::Lockfile& lock_;
  const EnvironmentState& state_;
  const PlanOptions& options_;
  const KeepOptions& keep_;
  PackageOrigins& origins_;
  std::set<std::string> reinstalled_;
  Plan plan_;
};

}  // namespace

Plan plan(const project::Lockfile& lock, const EnvironmentState& state, const PlanOptions& options,
          PackageOrigins& origins) {
  return ChangePlanner(lock, state, options, origins).make();
}

Strings Plan::builds(const python::WheelPlatform& platform) const {
  Strings names = native.add;
  for (const auto& addition : add) {
    if (addition.package.is_built_on(platform)) {
      names.push_back(addition.package.name);
    }
  }
  return names;
}

project::Lockfile without_editable_installs(project::Lockfile lock) {
  const auto make_plain = [](project::LockedPackage& package) {
    if (package.directory) {
      package.directory->editable = false;
    }
  };
  std::ranges::for_each(lock.packages, make_plain);
  std::ranges::for_each(lock.builds, make_plain, &project::LockedBuild::package);
  return lock;
}

}  // namespace sw::install
