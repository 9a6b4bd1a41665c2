#include "commands/uninstall.hpp"

#include <fmt/format.h>

#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

// As in pip, a name that is not installed is no error.
void check_names_to_uninstall(const install::KeepOptions& keep,
                              const install::EnvironmentState& state,
                              const install::Session& session) {
  for (const auto& name : keep.uninstalled) {
    const env::InstalledPackage* package = state.find(name);
    if (package == nullptr && state.find_native(name) == nullptr) {
      session.reporter().warning(
          fmt::format("{} is not installed in {}", name, display_path(state.prefix)));
    } else if (package != nullptr && !keep.force &&
               install::is_vendor_build(*package, session.catalog())) {
      throw bad_input(
          fmt::format("{} {} is a vendor's build, which cannot be reinstalled from an index", name,
                      package->metadata.version.text()),
          "pass --force to remove it");
    }
  }
}

// The record without these packages, and without any that another installer has changed, since the
// plan would put those back.
install::DesiredState what_remains(const Strings& names, const install::EnvironmentState& state) {
  install::DesiredState desired{state.record.as_lock()};
  project::Lockfile& lock = desired.lock;
  lock.inputs.clear();
  std::erase_if(lock.packages, [&](const project::LockedPackage& package) {
    const env::InstalledPackage* installed = state.find(package.name);
    return contains(names, package.name) || installed == nullptr || !installed->is_ours();
  });
  std::erase_if(lock.builds, [&](const project::LockedBuild& build) {
    const std::string& name = build.package.name;
    return contains(names, name) || (build.is_native && state.find_native(name) == nullptr);
  });
  std::erase_if(lock.requests, [&](const std::string& text) {
    return contains(names, python::Requirement::parse(text).name);
  });
  lock.external.clear();
  for (const auto& package : state.installed) {
    const std::string& name = package.metadata.name;
    if (!package.is_ours() && !contains(names, name)) {
      add_once(lock.external, name);
    }
  }
  desired.left_alone = project::native_builds_in(lock);
  for (const auto& package : lock.packages) {
    desired.left_alone.push_back(package.name);
  }
  return desired;
}

void warn_of_dependents(const Strings& names, const install::EnvironmentState& state,
                        const target::Target& target, Reporter& reporter) {
  const auto markers = python::MarkerEnvironment::of_cpython(target.python, target.arch);
  std::map<std::string, Strings> dependents;
  for (const auto& package : state.installed) {
    for (const auto& requirement : package.metadata.requirements_for(markers)) {
      if (contains(names, requirement.name) && state.find(requirement.name) != nullptr &&
          !contains(names, package.metadata.name)) {
        add_once(dependents[requirement.name], package.metadata.name);
      }
    }
  }
  for (const auto& [name, others] : dependents) {
    reporter.warning(fmt::format("{} is still required by {}", name, join_prose(others)));
  }
}

}  // namespace

install::ChangeOutcome uninstall_packages(const Strings& names, install::ChangeOptions options,
                                          const install::Session& session) {
  install::Environment environment(options.environment, options.access(), session);
  const install::EnvironmentState& state = environment.state();
  state.require_existing();
  options.keep.uninstalled = names;
  options.keep.named = names;
  // A package is often removed to make way for another, so what breaks meanwhile does not block.
  options.build.check = false;
  check_names_to_uninstall(options.keep, state, session);

  const target::TargetSpec spec = session.choose_target({}, state.record.target_without_python());
  install::TargetSession target(session, environment.resolve_target(spec, {}, session),
                                options.build, {}, &state);
  install::ChangeOutcome outcome =
      install::Pipeline(options, environment, target).apply(what_remains(names, state));
  warn_of_dependents(names, state, target.target(), session.reporter());
  return outcome;
}

}  // namespace sw::commands
