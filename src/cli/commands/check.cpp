#include "commands/check.hpp"
#include <unistd.h>

#include "check/findings/policy.hpp"
#include "cli/commands.hpp"
#include "cli/commands/check_lock.hpp"
#include "cli/fixing.hpp"
#include "cli/github_annotations.hpp"
#include "cli/options.hpp"
#include "cli/pasted_failures.hpp"
#include "cli/report_text.hpp"
#include "commands/check_lock.hpp"

namespace sw::cli {
namespace {

int run_check(const Arguments& arguments, Console& console) {
  require_fix_for_its_options(arguments);
  if (const auto format = commands::lock_format_of(arguments.value("path").value_or(""))) {
    refuse_environment_options(arguments);
    return run_lock_check(arguments, *format, console);
  }
  refuse_lock_options(arguments);
  const bool annotates = wants_annotations(arguments);
  const bool fixes = arguments.has("--fix");
  const install::Session session =
      fixes ? open_session(arguments, console) : open_local_session(arguments, console);
  install::CheckRequest request{.path = arguments.value("path").value_or(""),
                                .environment = arguments.value("--env"),
                                .root = arguments.value("--root"),
                                .target = read_target_options(arguments, session.catalog()),
                                .hash_everything = arguments.has("--hash"),
                                .failures = read_pasted_failures(arguments),
                                .announces_target = !fixes};
  if (request.path.empty() && arguments.has("--system")) {
    request.path = read_environment_options(arguments).prefix(session.project());
  } else if (request.path.empty() && !request.environment) {
    request.path = request.target.python_executable.value_or("");
  }
  auto activity = console.begin_activity("Checking");
  install::CheckedPath checked = commands::check_path(request, session);
  activity.reset();
  const FixResult fix = fix_or_advise(checked, arguments, session, console);
  const target::TargetSpec& target = checked.target;
  const check::Report& report = checked.report;
  if (console.wants_json()) {
    Json json = report_json(report);
    target::TargetSpec shown = target;
    shown.system.reset();
    json["target"] = shown.to_json();
    json.update(fix.json);
    console.print_json(json);
  } else if (annotates) {
    console.print(format_annotations(report, {}, target.name));
  } else {
    console.print(format_report(report, {.palette = Palette(STDOUT_FILENO),
                                         .lists_notes = arguments.has("--verbose"),
                                         .advice = fix.advice}));
  }
  explain_waivers(report, session.project().allowed, console);
  if (arguments.has("--for-image")) {
    const check::Policy policy{.destination = check::Policy::Destination::Image,
                               .lock_existed = true};
    return check::decide(report, policy).blocking.empty() ? 0 : 1;
  }
  return exit_status(report.verdict(), arguments.has("--strict"));
}

}  // namespace

CliCommand check_command() {
  using enum Option::Takes;
  return {"check",
          "Check whether an environment or a lock will run, and repair it with --fix",
          {{{"path", One, "[PATH]",
             "An environment, lock, script, project, wheel, shared library, container image, "
             "install prefix or Python (default: the current environment)"},
            {"--root", One, "DIR",
             "Take system libraries from this root folder, such as an unpacked image"},
            {"--strict", Nothing, "", "Also exit 1 when the result is `unknown`"},
            {"--for-image", Nothing, "",
             "Exit 1 only for errors that would stop `export oci` of an existing lock"},
            allow_option(),
            import_option(),
            output_format_option(),
            traceback_option(),
            {"--hash", Nothing, "",
             "Verify the hash of all installed code, not only of files changed since the install"}},
           target_options(),
           environment_options(),
           fix_options(),
           lock_check_options(),
           index_options()},
          run_check,
          {.common = {"--import", "--traceback", "--allow", "--strict", "--gpu", "--driver",
                      "--target", "--fix", "--dry-run", "--quick", "--json"},
           .examples = {"check .venv", "check .venv --fix", "check .venv --traceback job.log",
                        "check uv.lock --gpu T4 --driver 535"},
           .details =
               "Reads the Python code and the binaries without running them, so it needs no GPU. "
               "Exits 1 if an import would fail or the GPU code would not run on the target."}};
}

}  // namespace sw::cli
