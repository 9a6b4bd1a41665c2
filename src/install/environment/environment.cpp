#include "install/environment/environment.hpp"

#include <fmt/format.h>

#include "build/toolchain/python.hpp"
#include "env/bookkeeping.hpp"
#include "env/recovery/lost_python.hpp"
#include "host/python.hpp"
#include "install/target/target_choice.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"

namespace sw::install {
namespace {

python::Interpreter python_on_path() {
  for (const char* name : {"python3", "python"}) {
    if (const auto program = find_on_path(name)) {
      return host::query_interpreter(*program);
    }
  }
  throw bad_input("--system needs a Python on PATH, and there is none",
                  "leave --system out to make a .venv");
}

// A change would wait forever for the `run` that started it.
env::EnvironmentLock lock_environment(const fs::path& prefix, Environment::Access access,
                                      Reporter& reporter) {
  using Purpose = env::EnvironmentLock::Purpose;
  if (access == Environment::Access::Read) {
    return {prefix, Purpose::Use, reporter};
  }
  const auto held_by_run = get_variable(kRunningInVariable);
  if (std::error_code absent; held_by_run && fs::equivalent(*held_by_run, prefix, absent)) {
    throw bad_input(
        fmt::format("{} cannot change while `stackwright run` is using it", display_path(prefix)),
        "run this command outside `stackwright run`");
  }
  return {prefix, Purpose::Change, reporter};
}

}  // namespace

python::Interpreter fetch_python(const python::Version& version, const Session& session) {
  return build::managed_python(version, session.cache(), session.sources().offline,
                               session.reporter());
}

fs::path EnvironmentOptions::prefix(const project::Project& project) const {
  if (native_prefix && (system || root)) {
    throw bad_input("--prefix cannot be used with --env or --system",
                    "use only one of them; native packages go into an environment too");
  }
  if (system && root) {
    throw bad_input("--system cannot be used with --env", "use only one of them");
  }
  if (!native_prefix) {
    return system ? python_on_path().prefix
                  : absolute_path(root.value_or(project.default_environment()));
  }
  if (fs::exists(*native_prefix) && !fs::is_directory(*native_prefix)) {
    throw bad_input(fmt::format("{} is not a folder", display_path(*native_prefix)),
                    "name another prefix");
  }
  return absolute_path(*native_prefix);
}

Environment::Environment(const EnvironmentOptions& options, Access access,
                         const project::Project& project, const host::Host& host,
                         Reporter& reporter)
    : access_(access),
      state_{.prefix = options.prefix(project)},
      lock_(lock_environment(state_.prefix, access, reporter)) {
  const fs::path& prefix = state_.prefix;
  if (options.native_prefix) {
    state_.is_native_only = true;
    state_.python = env::prefix_without_python(prefix);
  } else if (options.system) {
    read_packages(python_on_path());
  } else if (const auto lost = env::find_lost_python(prefix); lost && access == Access::Change) {
    lost_python_ = lost;
  } else if (const auto executable = env::find_environment_python(prefix)) {
    read_packages(host.python_at(*executable));
  } else {
    return;
  }
  state_.is_new = false;
  state_.native = env::list_native_packages(prefix);
  state_.record = EnvironmentRecord::read(prefix, project.catalog);
}

void Environment::read_packages(const python::Interpreter& python) {
  state_.python = python;
  state_.installed = env::list_installed(python);
  for (const auto& [dist_info, origin] : env::read_origins(state_.prefix)) {
    state_.our_dist_infos.insert(dist_info);
  }
}

// Any Python of the same minor version runs what is installed.
void Environment::restore_python(const std::optional<fs::path>& named, const Session& session) {
  const python::Version minor = lost_python_->version.truncated(2);
  const std::string loss =
      fmt::format("the Python of the environment {} is gone", display_path(state_.prefix));
  std::optional<python::Interpreter> base =
      named ? session.host().python_at(*named) : session.host().find_python(minor);
  try {
    base = base ? *base : fetch_python(minor, session);
  } catch (const Error& cause) {
    throw cause.within(loss);
  }
  if (!base->version.starts_with(minor) || base->free_threaded != lost_python_->free_threaded) {
    throw bad_input(
        fmt::format("{}, and {} cannot run its packages", loss, display_path(base->executable)),
        fmt::format("name a Python {}{} with --python PATH, or delete the environment",
                    minor.text(), lost_python_->free_threaded ? "t" : ""));
  }
  env::replace_lost_python(state_.prefix, *base);
  session.reporter().note(
      fmt::format("{}; it now runs on {}", loss, display_path(base->base_executable)));
  read_packages(session.host().python_at(state_.prefix / "bin/python"));
  lost_python_.reset();
}

void Environment::use_python(const python::Interpreter& base) {
  state_.python = env::plan_venv(state_.prefix, base);
}

ResolvedTarget Environment::resolve_target(const target::TargetSpec& spec, PythonRequest request,
                                           const Session& session) {
  if (state_.is_native_only) {
    return session.resolve_target(spec, request);
  }
  if (lost_python_) {
    restore_python(request.executable, session);
  }
  request.environment = &state_;
  ResolvedTarget resolved = install::resolve_target(spec, request, session.host());
  if (!state_.is_new) {
    require_recorded_python(session.reporter());
  } else if (resolved.has_python()) {
    use_python(resolved.python);
  } else if (access_ == Access::Change) {
    use_python(fetch_python(resolved.target.python, session));
  } else {
    // A dry run fetches nothing, so another Python stands in.
    python::Interpreter stand_in = any_python(session.host());
    stand_in.version = resolved.target.python;
    use_python(stand_in);
  }
  resolved.python = state_.python;
  resolved.target.python = state_.python.version;
  announce_target(resolved.target.spec(), session.reporter());
  return resolved;
}

// Its packages lie in the other Python's folder, where a change would lose sight of them.
void Environment::require_recorded_python(Reporter& reporter) const {
  const auto recorded = state_.record.target().value_or(target::TargetSpec()).python;
  const python::Version& present = state_.python.version;
  if (!recorded || recorded->truncated(2) == present.truncated(2)) {
    return;
  }
  const std::string change =
      fmt::format("{} has packages for Python {}, but its Python is now {}",
                  display_path(state_.prefix), recorded->truncated(2).text(), present.text());
  if (state_.python.is_venv) {
    throw bad_input(change, "restore that Python, or delete the environment and create it again");
  }
  reporter.warning(change + ", which does not see the packages that were installed before");
}

}  // namespace sw::install
