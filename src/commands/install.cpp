#include "commands/install.hpp"

#include "install/incremental_resolution.hpp"
#include "install/upgrade_names.hpp"

namespace sw::commands {
namespace {

// A project's environment that `install` makes has to suit the next `sync` as well.
python::Specifier preferred_pythons(const project::Requests& requests,
                                    const install::ChangeOptions& options,
                                    const project::Project& project) {
  if (!project.manifest || options.environment.root) {
    return requests.requires_python;
  }
  const auto& pinned = project.manifest->python;
  return requests.requires_python.intersection(
      pinned ? python::Specifier::parse("==" + pinned->text() + ".*")
             : project.manifest->requires_python);
}

}  // namespace

install::ChangeOutcome install_packages(const project::Requests& requests,
                                        const install::ChangeOptions& options,
                                        const install::Session& session) {
  install::Environment environment(options.environment, options.access(), session);
  const install::EnvironmentState& state = environment.state();

  const auto recorded = state.record.target_without_python();
  const target::TargetSpec spec = session.choose_target(
      install::with_sole_target(options.target, session.project(), recorded), recorded);
  const install::PythonRequest python{options.target.python_executable,
                                      install::PythonPreference::of_project(
                                          preferred_pythons(requests, options, session.project()))};
  install::TargetSession target(session, environment.resolve_target(spec, python, session),
                                options.build, requests.requirements, &state);
  install::require_python(requests.requires_python, target.target().python);

  if (state.is_native_only) {
    return install::Pipeline(options, environment, target)
        .apply(install::resolve_for_prefix(requests, options, state, target));
  }
  install::IncrementalResolution resolution(requests, options, state, target);
  const auto resolve = [&](const install::Lessons& lessons) { return resolution.resolve(lessons); };
  install::DesiredState desired = resolve({});
  Strings known = install::package_names(desired.lock);
  for (const auto& package : state.installed) {
    known.push_back(package.metadata.name);
  }
  for (const auto& request : requests.requirements) {
    known.push_back(request.name);
  }
  install::refuse_unknown_upgrades(options.upgrade_packages, known);
  install::RepairOptions repair;
  if (!options.without_dependencies) {
    repair.resolve_again = resolve;
  }
  return install::Pipeline(resolution.options(), environment, target)
      .apply(std::move(desired), repair);
}

}  // namespace sw::commands
