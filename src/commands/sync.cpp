#include "commands/sync.hpp"

#include "export/bundle/bundle.hpp"
#include "export/bundle/bundle_sync.hpp"
#include "install/locking/locked_project.hpp"
#include "install/locking/project_sync.hpp"
#include "project/lock_parts.hpp"
#include "util/fs/files.hpp"

namespace sw::commands {
namespace {

install::ChangeOutcome sync_lock(const fs::path& file, const install::ChangeOptions& options,
                                 const install::Session& session) {
  const project::Lockfile lock = project::Lockfile::read(file, session.catalog());
  install::Environment environment(options.environment, options.access(), session);
  std::optional<target::TargetSpec> recorded =
      lock.target ? lock.target : environment.state().record.target();
  if (recorded) {
    recorded->python.reset();
  }
  const target::TargetSpec spec = session.choose_target(options.target, recorded);
  const install::PythonRequest python{
      options.target.python_executable,
      install::PythonPreference::of_lock(lock, file, target::Machine::of(spec))};
  install::TargetSession target(session, environment.resolve_target(spec, python, session),
                                options.build, {}, &environment.state());
  const project::ProjectParts parts =
      options.parts.among(lock.parts, lock.default_groups, display_path(file));
  const auto markers =
      python::MarkerEnvironment::of_cpython(target.target().python, target.target().arch);
  return install::Pipeline(options, environment, target)
      .apply({project::select_parts(lock, parts, markers)});
}

// The lock does not depend on what a prefix holds, so it is settled first.
install::ChangeOutcome sync_project_into_prefix(const install::ChangeOptions& options,
                                                const install::Session& session) {
  options.environment.prefix(session.project());  // refuses a bad --prefix before the work
  install::LockedProject locked(install::with_manifest_target(options, session), session);
  locked.pin_tools_of(locked.builds().use(locked.lock()));
  install::Environment prefix(options.environment, options.access(), session);
  install::ChangeOutcome outcome =
      install::Pipeline(options, prefix, locked.target()).apply({locked.lock()});
  locked.save();
  return outcome;
}

}  // namespace

install::ChangeOutcome sync_environment(const std::optional<fs::path>& file,
                                        install::ChangeOptions options,
                                        const install::Session& session) {
  const bool is_prefix = options.environment.native_prefix.has_value();
  options.keep.exact = options.keep.exact || is_prefix;
  if (!file) {
    return is_prefix ? sync_project_into_prefix(options, session)
                     : install::sync_project(options, session);
  }
  const auto bundle = exports::find_bundle(*file);
  if (bundle && is_prefix) {
    throw bad_input("a bundle is installed into an environment", "name it with --env DIR");
  }
  if (bundle && !options.parts.is_default()) {
    throw bad_input("a bundle has no extras or groups to choose from",
                    "choose them when you export it");
  }
  return bundle ? exports::sync_bundle(*bundle, options, session)
                : sync_lock(*file, options, session);
}

}  // namespace sw::commands
