#include "commands/build_job.hpp"

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace sw::cli {
namespace {

int run_build_job(const Arguments& arguments, Console& console) {
  const auto folder = arguments.value("order");
  if (!folder) {
    throw bad_input("build-job is meant to be run only by stackwright's own Slurm jobs",
                    "run `stackwright build --executor slurm`");
  }
  const install::Session session = open_session(arguments, console);
  const install::BuildReport report = commands::run_build_order(
      *folder, arguments.list("urls"), read_change_options(arguments, session.project()), session);
  if (console.wants_json()) {
    console.print_json(build_json(report));
  }
  return 0;
}

}  // namespace

CliCommand build_job_command() {
  return {"build-job",
          "Run one build inside a Slurm job (internal)",
          {{{"order", Option::Takes::One, "DIR",
             "The job's folder, written by the command that submitted it"},
            {"urls", Option::Takes::Many, "URL...", "Source URLs, with their credentials"},
            {"--no-check", Option::Takes::Nothing, "", "Keep a build even if it fails the check"},
            allow_option()},
           build_options(),
           index_options()},
          run_build_job};
}

}  // namespace sw::cli
