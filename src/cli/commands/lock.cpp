#include <fmt/format.h>

#include "cli/changing.hpp"
#include "cli/columns.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "commands/lock.hpp"
#include "install/locking/common_versions.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

void print_lock_outcome(const commands::LockOutcome& outcome, bool dry_run, Console& console) {
  const std::string file = display_path(outcome.file);
  const std::string verb = dry_run ? "Would write " : "Wrote ";
  console.status(outcome.changed ? verb + file : file + " is up to date");
  const project::Lockfile before = outcome.before.value_or(project::Lockfile());
  std::multimap<std::string, std::string> lines;
  const auto add_missing = [&](const project::Lockfile& from, const project::Lockfile& other,
                               char sign) {
    for (const auto& package : from.packages) {
      const project::LockedPackage* same = other.find(package.name);
      if (same == nullptr || (same->version != package.version && !package.directory)) {
        lines.emplace(package.name,
                      fmt::format(" {} {}", sign, replace_all(package.display(), " ", "==")));
      }
    }
  };
  add_missing(before, outcome.after, '-');
  add_missing(outcome.after, before, '+');
  for (const auto& [name, line] : lines) {
    console.status(line);
  }
}

void print_differences(const std::vector<commands::LockOutcome>& outcomes, Console& console) {
  std::vector<const project::Lockfile*> locks;
  std::vector<Strings> rows = {{"Package"}};
  for (const auto& outcome : outcomes) {
    // A target's first lock is its usual one.
    if (outcome.after.target && !contains(rows.front(), outcome.after.target->name)) {
      locks.push_back(&outcome.after);
      rows.front().push_back(outcome.after.target->name);
    }
  }
  for (const auto& [name, versions] : install::find_differing_versions(locks)) {
    Strings& row = rows.emplace_back(Strings{name});
    for (const auto& version : versions) {
      row.push_back(version ? version->text() : "-");
    }
  }
  if (rows.size() > 1) {
    console.status("These versions differ between targets:");
    for (const auto& line : split_words(align_columns(rows), "\n")) {
      console.status("  " + line);
    }
  }
}

int run_lock(const Arguments& arguments, Console& console) {
  const install::Session session = open_session_with_parts(arguments, console);
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  Json results = Json::array();
  const std::vector<commands::LockOutcome> outcomes = commands::lock_project(options, session);
  for (const auto& outcome : outcomes) {
    print_lock_outcome(outcome, options.dry_run, console);
    results.push_back({{"file", outcome.file.string()}, {"changed", outcome.changed}});
    results.back().update(lock_summary_json(outcome.after));
  }
  print_differences(outcomes, console);
  if (console.wants_json()) {
    console.print_json(results);
  }
  return 0;
}

}  // namespace

CliCommand lock_command() {
  std::vector<Options> options = with_lock_options(
      {{"--locked", Option::Takes::Nothing, "", "Write nothing, and fail if a lock is out of date"},
       replace_lock_option()});
  options.insert(options.begin() + 1, part_options());
  return {
      "lock",
      "Write a lock file for each of the project's targets",
      options,
      run_lock,
      {.common = {"--locked", "--dry-run", "--target", "--upgrade", "--upgrade-package"},
       .examples = {"lock", "lock --upgrade-package torch", "lock --locked"},
       .details = "The locks are pylock.toml files (PEP 751), which uv and pip can install too."}};
}

}  // namespace sw::cli
