#include "workflow/python_choice.hpp"

#include <fmt/format.h>

#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "host/python.hpp"

namespace sw {
namespace {

std::optional<fs::path> find_conda_client() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (auto program = find_on_path(name)) {
      return program;
    }
  }
  return std::nullopt;
}

// The clients list each new environment under HOME, so they get a home in the cache, and are
// pointed back at the user's settings.
VariableChanges conda_variables(const fs::path& home) {
  VariableChanges variables = {
      {"HOME", home}, {"CONDA_PKGS_DIRS", home / "packages"}, {"MAMBA_ROOT_PREFIX", home / "root"}};
  const fs::path users_home = get_variable("HOME").value_or("/");
  for (const auto& [name, file] :
       {std::pair("CONDARC", ".condarc"), {"MAMBARC", ".mambarc"}, {"NETRC", ".netrc"}}) {
    if (!get_variable(name) && fs::exists(users_home / file)) {
      variables[name] = users_home / file;
    }
  }
  return variables;
}

}  // namespace

Interpreter any_python() {
  if (const auto python = find_interpreter(std::nullopt)) {
    return *python;
  }
  throw fault("this machine has no Python 3.6 or later",
              "install one, or name it with --python PATH");
}

Interpreter settle_python_without_environment(Target& target, const TargetOptions& options) {
  if (options.python_executable) {
    Interpreter python = query_interpreter(*options.python_executable);
    target.python = python.version;
    target.origins["python"] = "flags";
    return python;
  }
  const auto matching = find_interpreter(target.python);
  Interpreter python = matching ? *matching : any_python();
  python.free_threaded = python.free_threaded && !target.python;
  if (!target.python) {
    target.python = python.version;
    target.origins["python"] = Target::kThisMachine;
  }
  return python;
}

bool suggest_python(Target& target, const std::string& origin,
                    const std::function<bool(const Interpreter&)>& suits) {
  if (target.python) {
    return true;
  }
  if (const auto usual = find_interpreter(std::nullopt); usual && suits(*usual)) {
    return true;
  }
  for (const auto& python : find_interpreters()) {
    if (suits(python)) {
      target.fill_from({.python = python.version, .origins = {{"python", origin}}});
      return true;
    }
  }
  return false;
}

void require_python(const Specifier& requires_python, const Version& python) {
  if (!requires_python.admits(python)) {
    throw misfit(
        fmt::format("the project needs Python {}, not {}", requires_python.text(), python.text()),
        "choose another with --python, in a new environment");
  }
}

Interpreter provide_python(const std::optional<Version>& wanted, const fs::path& cache_dir,
                           bool offline, Reporter& reporter) {
  const std::string version = wanted ? wanted->text() : "3.12";
  const fs::path home = cache_dir / "pythons";
  const fs::path prefix = home / version;
  const fs::path finished = prefix / ".stackwright-complete";
  const auto client = find_conda_client();
  if (!fs::exists(finished) && (offline || !client)) {
    throw bad_input(fmt::format("this machine has no Python {}", version),
                    offline ? "install it, or run this once without --offline"
                            : "install it, name one with --python PATH, or put micromamba on PATH "
                              "to have it fetched");
  }
  const auto lock = FileLock::create(home / ".lock", FileLock::Mode::Exclusive, [&] {
    reporter.status("Waiting for another process that is fetching a Python");
  });
  if (!fs::exists(finished)) {
    reporter.status(
        fmt::format("Fetching Python {} with {}", version, client->filename().string()));
    fs::remove_all(prefix);
    const ProcessResult result = run_process(
        {.arguments = {*client, "create", "--yes", "--quiet", "--prefix", prefix,
                       "--override-channels", "--channel", "conda-forge", "python=" + version},
         .variables = conda_variables(home)});
    if (!result.succeeded()) {
      throw fault(fmt::format("this machine has no Python {}, and fetching it failed:\n{}", version,
                              trim(result.errors)),
                  "install it, or name one with --python PATH");
    }
    write_file(finished, "");
  }
  return query_interpreter(prefix / "bin/python3");
}

}  // namespace sw
