#include "base/process.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/report_text.hpp"
#include "host/python.hpp"
#include "workflow/inspect.hpp"

namespace sw {
namespace {

// The one on PATH may be a shim, which only running it sees through.
std::filesystem::path python_on_path() {
  for (const char* name : {"python3", "python"}) {
    if (const auto found = find_on_path(name)) {
      return query_interpreter(*found).executable;
    }
  }
  throw bad_input("there is no Python on PATH", "name an environment instead of --system");
}

int run_check(const Arguments& arguments, Console& console) {
  const Project project = read_project(arguments);
  InspectRequest request{.path = arguments.value("path").value_or(""),
                         .environment = arguments.value("--env"),
                         .root = arguments.value("--root"),
                         .target = read_target_options(arguments, project.catalog),
                         .cache_dir = read_cache_dir(arguments),
                         .hash_everything = arguments.has("--hash")};
  if (request.path.empty() && arguments.has("--system")) {
    request.path = python_on_path();
  } else if (request.path.empty() && !request.environment) {
    request.path = request.target.python_executable.value_or("");
  }
  const auto [target, report] = inspect(request, project, console);
  if (console.wants_json()) {
    Json json = report_json(report);
    Target shown = target;
    shown.system.reset();
    json["target"] = shown.to_json();
    console.print_json(json);
  } else {
    console.print(format_report(report));
  }
  const bool refused = report.verdict == Verdict::Fails ||
                       (report.verdict == Verdict::Unknown && arguments.has("--strict"));
  return refused ? 1 : 0;
}

}  // namespace

CliCommand check_command() {
  using enum Option::Takes;
  return {
      "check",
      "Tell from the binaries whether an environment will run on the target",
      {{{"path", One, "PATH", "A venv, conda environment, prefix, Python, wheel or shared object"},
        {"--root", One, "DIR", "The target's own files, such as an unpacked image"},
        {"--strict", Nothing, "", "Exit 1 when the verdict is unknown, too"},
        {"--hash", Nothing, "", "Compare all code with its recorded hash, not only newer files"}},
       environment_options(),
       target_options()},
      run_check};
}

}  // namespace sw
