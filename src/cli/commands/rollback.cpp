#include "commands/rollback.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <map>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

using PastPackages = std::vector<env::PastPackage>;

std::string time_of_change(const env::PastChange& change) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::localtime(change.time));
}

Strings difference_lines(const PastPackages& removed, const PastPackages& added) {
  std::multimap<std::string, std::string> lines;
  for (const auto& package : removed) {
    lines.emplace(package.name, fmt::format(" - {}=={}", package.name, package.version));
  }
  for (const auto& package : added) {
    lines.emplace(package.name, fmt::format(" + {}=={}", package.name, package.version));
  }
  return transformed(lines, [](const auto& line) { return line.second; });
}

Json difference_json(const PastPackages& removed, const PastPackages& added) {
  const auto release = [](const env::PastPackage& package) {
    return Json{{"name", package.name}, {"version", package.version}};
  };
  return {{"added", transformed(added, release)}, {"removed", transformed(removed, release)}};
}

void print_history(const std::vector<env::PastChange>& changes, Console& console) {
  Json listed = Json::array();
  std::string text;
  for (const auto& change : changes) {
    Json entry = {{"time", fmt::format("{:%FT%TZ}", fmt::gmtime(change.time))},
                  {"bytes", change.bytes ? Json(*change.bytes) : Json()}};
    entry.update(difference_json(change.removed, change.added));
    listed.push_back(entry);
    text += fmt::format(
        "{}{}\n", time_of_change(change),
        change.bytes ? fmt::format(" ({} of old files kept)", human_size(*change.bytes)) : "");
    for (const auto& line : difference_lines(change.removed, change.added)) {
      text += line + "\n";
    }
  }
  if (console.wants_json()) {
    console.print_json({{"changes", listed}});
  } else {
    console.print(changes.empty() ? "There is no change to roll back\n" : text);
  }
}

int run_rollback(const Arguments& arguments, Console& console) {
  const install::Session session = open_local_session(arguments, console);
  const commands::RollbackOptions options{.environment = read_environment_options(arguments),
                                          .dry_run = arguments.has("--dry-run")};
  if (arguments.has("--list")) {
    print_history(commands::list_changes(options.environment, session), console);
    return 0;
  }
  const env::PastChange undone = commands::roll_back(options, session);
  const fs::path prefix = options.environment.prefix(session.project());
  console.status(fmt::format("{} the change made at {} to {}",
                             options.dry_run ? "Would undo" : "Undid", time_of_change(undone),
                             display_path(prefix)));
  for (const auto& line : difference_lines(undone.added, undone.removed)) {
    console.status(line);
  }
  if (session.project().manifest && prefix == session.project().default_environment()) {
    console.note("the lock has not changed, so `stackwright sync` would bring the change back");
  }
  if (console.wants_json()) {
    Json result = {{"environment", prefix.string()}, {"dry_run", options.dry_run}};
    result.update(difference_json(undone.added, undone.removed));
    console.print_json(result);
  }
  return 0;
}

}  // namespace

CliCommand rollback_command() {
  return {
      "rollback",
      "Undo stackwright's last change to an environment",
      {{{"--list", Option::Takes::Nothing, "", "List the changes that can be undone"},
        dry_run_option()},
       environment_options()},
      run_rollback,
      {.common = {"--list", "--dry-run", "--env"}, .examples = {"rollback --list", "rollback"}}};
}

}  // namespace sw::cli
