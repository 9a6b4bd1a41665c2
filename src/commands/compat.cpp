#include "commands/compat.hpp"

#include "install/target_session.hpp"

namespace sw::commands {

std::vector<resolve::Survey::FittingRelease> find_fitting_releases(
    const python::Requirement& wanted, const install::TargetOptions& options,
    const install::Session& session) {
  std::optional<target::TargetSpec> recorded;
  if (!options.flags.gpus) {
    recorded =
        install::EnvironmentRecord::read(session.project().default_environment(), session.catalog())
            .target();
  }
  const target::TargetSpec spec = session.choose_target(
      install::with_sole_target(options, session.project(), recorded), recorded);
  const install::TargetSession target(
      session, session.resolve_target(spec, {options.python_executable}), {});
  const resolve::Problem problem = target.problem({}, target.target());
  const auto activity = session.reporter().begin_activity("Reading the releases of " + wanted.name);
  return resolve::Survey(problem, session.catalog(), *target.clients().index, session.cache())
      .fitting_releases(wanted, session.project().root);
}

}  // namespace sw::commands
