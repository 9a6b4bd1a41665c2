#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/build.hpp"

namespace sw::cli {
namespace {

void print_staging(const commands::BuildOutcome& outcome, bool dry_run, Console& console) {
  const std::string place = display_path(*outcome.prefix);
  const install::NativePlan& plan = outcome.staged;
  if (plan.empty()) {
    console.status(fmt::format("Nothing to change in {}", place));
  } else {
    console.status(fmt::format("{} {}", dry_run ? "Would update" : "Updated", place));
  }
  for (const auto& package : plan.remove) {
    if (!contains(plan.add, package.name)) {
      console.status(" - " + package.name);
    }
  }
  for (const auto& name : plan.add) {
    console.status(" + " + name);
  }
}

int run_build(const Arguments& arguments, Console& console) {
  const install::Session session = open_session(arguments, console);
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.keep = {};  // Here, --force is about the output.
  options.environment = {};
  const auto folder = [&](const char* flag) {
    return arguments.has(flag) ? std::optional(absolute_path(*arguments.value(flag)))
                               : std::nullopt;
  };
  const commands::BuildRequest request{arguments.list("names"), folder("--prefix"),
                                       folder("--wheel-dir"), arguments.has("--force")};
  const commands::BuildOutcome outcome = commands::build_project(request, options, session);

  Strings cached;
  Json builds = Json::array();
  for (const auto& report : outcome.builds) {
    builds.push_back(build_json(report));
    if (report.state == install::BuildReport::State::Cached) {
      add_once(cached, report.name);
    }
  }
  if (outcome.builds.empty()) {
    console.status("The project has nothing to build from source");
  } else if (!cached.empty()) {
    console.status(fmt::format("Up to date in the cache: {}", join(cached, ", ")));
  }
  if (outcome.prefix) {
    print_staging(outcome, options.dry_run, console);
  } else if (!options.dry_run && !outcome.builds.empty() && !request.wheel_folder) {
    console.note(
        "to install the builds, run `stackwright sync`; to copy them out, add --prefix DIR or "
        "--wheel-dir DIR");
  }
  if (console.wants_json()) {
    console.print_json({{"dry_run", options.dry_run},
                        {"prefix", outcome.prefix ? Json(outcome.prefix->string()) : Json()},
                        {"builds", builds}});
    return 0;
  }
  console.print(pending_builds_text(outcome.builds));
  for (const auto& report : outcome.builds) {
    console.print(report.wheel && request.wheel_folder ? display_path(*report.wheel) + "\n" : "");
  }
  return 0;
}

}  // namespace

CliCommand build_command() {
  using enum Option::Takes;
  return {"build",
          "Build the project's source packages, without installing them",
          {{{"names", Many, "[NAME...]", "Build only these packages and their dependencies"},
            {"--prefix", One, "DIR", "Install the C and C++ libraries into this folder"},
            {"--wheel-dir", One, "DIR", "Copy the built wheels into this folder"},
            {"--force", Nothing, "",
             "Overwrite wheels in --wheel-dir that you edited or that another tool wrote"},
            locked_option(),
            {"--no-check", Nothing, "", "Keep a build even if it fails the check"},
            allow_option()},
           build_options(),
           target_options(),
           upgrade_options(),
           index_options(),
           {dry_run_option()}},
          run_build,
          {.common = {"--wheel-dir", "--prefix", "--dry-run", "--jobs", "--with-cuda", "--gpu"},
           .examples = {"build --wheel-dir dist", "build --prefix out --with-cuda --gpu H100"}}};
}

}  // namespace sw::cli
