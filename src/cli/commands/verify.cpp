#include "commands/verify.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/finding_text.hpp"
#include "cli/options.hpp"
#include "cli/report_text.hpp"
#include "cli/verifying.hpp"

namespace sw::cli {
namespace {

int run_verify(const Arguments& arguments, Console& console) {
  const install::Session session = open_local_session(arguments, console);
  install::EnvironmentOptions environment = read_environment_options(arguments);
  if (const auto path = arguments.value("path")) {
    environment.root = *path;
  }
  const auto [verdict, results] =
      commands::verify(environment, read_target_options(arguments, session.catalog()),
                       read_time_limit(arguments, "--timeout"), session);
  Json rows = Json::array();
  std::string text;
  for (const auto& result : results) {
    rows.push_back({{"package", result.package},
                    {"version", result.version},
                    {"device", result.device},
                    {"verdict", check::verdict_name(result.verdict)},
                    {"problem", result.problem}});
    text += fmt::format(
        "{:<8}{} ({}){}\n", check::verdict_name(result.verdict),
        trim(result.package + " " + result.version), result.device,
        result.problem.empty() ? "" : replace_all("\n" + result.problem, "\n", "\n          "));
  }
  if (results.empty()) {
    console.warning("this environment has nothing to import");
  }
  if (console.wants_json()) {
    console.print_json({{"verdict", check::verdict_name(verdict)}, {"results", rows}});
  } else {
    console.print(
        fmt::format("{}Verdict: {}\n", without_controls(text), check::verdict_name(verdict)));
  }
  return exit_status(verdict, arguments.has("--strict"));
}

}  // namespace

CliCommand verify_command() {
  using enum Option::Takes;
  return {
      "verify",
      "Import the packages, and run a smoke test on each GPU",
      {{{"path", One, "[PATH]", "The environment to test (same as --env)"},
        {"--timeout", One, "SECONDS", "Time limit for each import and smoke test (default: 300)"},
        import_option(),
        {"--strict", Nothing, "", "Also exit 1 when the result is `unknown`"}},
       environment_options(),
       target_options()},
      run_verify,
      {.common = {"--import", "--timeout", "--gpu"},
       .examples = {"verify .venv", "verify --import train.py"},
       .details = "Unlike `check`, this runs the packages' code, so use it on the machine that has "
                  "the GPUs."}};
}

}  // namespace sw::cli
