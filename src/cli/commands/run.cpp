#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "env/activation.hpp"
#include "env/recovery/relocation.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"

namespace sw::cli {
namespace {

// In a copy, scripts would start the original's Python.
void follow_move(const fs::path& prefix, Console& console) {
  const Strings places = env::former_places_of(prefix);
  if (places.empty()) {
    return;
  }
  try {
    env::relocate_venv(prefix, places, console);
  } catch (const std::runtime_error& cause) {
    const std::string problem = fmt::format("the scripts in {} still point to {}: {}",
                                            display_path(prefix), join_prose(places), cause.what());
    if (std::ranges::any_of(places, [](const std::string& place) { return fs::exists(place); })) {
      throw fault(problem, "run `stackwright sync` there once, as a user who can write to it");
    }
    console.warning(problem);  // They cannot run the wrong thing, and `python` still works.
  }
}

int run_in_environment(const Arguments& arguments, Console& console) {
  Command command{.arguments = arguments.list("command")};
  if (command.arguments.empty()) {
    throw bad_input("there is no command to run",
                    "for example, `stackwright run -- python train.py`");
  }
  if (command.arguments[0].starts_with('-')) {
    throw bad_input(fmt::format("`run` has no option `{}`", command.arguments[0]),
                    "put your command after `--`, as in `stackwright run -- python train.py`");
  }
  const auto named = arguments.value("--prefix");
  if (named && (arguments.has("--env") || arguments.has("--system"))) {
    throw bad_input("--prefix cannot be used with --env or --system", "use only one of them");
  }
  const fs::path prefix = named
                              ? absolute_path(*named)
                              : read_environment_options(arguments).prefix(read_project(arguments));
  const env::EnvironmentLock lock(prefix, env::EnvironmentLock::Purpose::Use, console);
  const VariableChanges native = env::native_variables(prefix);
  if (named && native.empty()) {
    throw bad_input(fmt::format("there are no native packages in {}", display_path(prefix)),
                    "`install`, `sync` and `build` put them there with --prefix");
  }
  if (!named && !env::find_environment_python(prefix)) {
    throw bad_input(fmt::format("there is no environment at {}", display_path(prefix)),
                    "create one with `stackwright sync` or `stackwright install`");
  }
  follow_move(prefix, console);
  const fs::path programs = prefix / "bin";
  command.variables = {
      {"PATH", programs.string() + ":" + get_variable("PATH").value_or("/usr/bin:/bin")},
      {"PYTHONHOME", std::nullopt},
      {install::kRunningInVariable, prefix}};
  command.variables.insert(native.begin(), native.end());
  if (fs::exists(prefix / "pyvenv.cfg")) {
    command.variables["VIRTUAL_ENV"] = prefix;
  }
  std::string& program = command.arguments[0];
  if (!contains(program, "/") && fs::exists(programs / program)) {
    program = programs / program;
  }
  return run_in_foreground(command);
}

}  // namespace

CliCommand run_command() {
  return {"run",
          "Run a command in the environment",
          {{{"command", Option::Takes::Rest, "-- CMD...", "The command and its arguments"}},
           environment_options(),
           {prefix_option()}},
          run_in_environment,
          {.common = {"--env", "--prefix"},
           .examples = {"run -- python train.py --epochs 3"},
           .details = "Exits with the command's status. `install` and `sync` wait until it ends, "
                      "so the environment cannot change under a running job."}};
}

}  // namespace sw::cli
