#include <fmt/format.h>

#include <algorithm>

#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/finding_text.hpp"
#include "cli/matrix_report.hpp"
#include "cli/options.hpp"
#include "cli/team.hpp"
#include "matrix/matrix_slurm.hpp"
#include "util/fs/output_file.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

matrix::MatrixOptions read_matrix_options(const Arguments& arguments,
                                          const install::Session& session) {
  matrix::MatrixOptions options{.change = read_change_options(arguments, session.project()),
                                .modes = arguments.list("--from"),
                                .rerun = arguments.has("--rerun"),
                                .force = arguments.has("--force"),
                                .report_file = arguments.value("--junit")};
  options.change.keep = {};  // Here, --force is about outputs.
  if (options.change.locked && options.change.upgrades_anything()) {
    throw bad_input("cannot upgrade with --locked",
                    "run `stackwright matrix lock --upgrade` first");
  }
  return options;
}

// Standard output has the one result, so this goes to standard error alone.
void say_entry_error(const std::string& label, const Error& error) {
  Console().error(error.within(label));
}

template <typename Work>
std::vector<matrix::EntryResult> for_each_entry(const std::vector<project::MatrixEntry>& entries,
                                                Console& console, Work work) {
  std::vector<matrix::EntryResult> results;
  for (const auto& entry : entries) {
    console.status(
        fmt::format("Entry {} ({} of {})", entry.label, results.size() + 1, entries.size()));
    results.push_back(work(entry));
    if (const auto& error = results.back().error) {
      say_entry_error(entry.label, *error);
    }
  }
  return results;
}

std::vector<matrix::EntryResult> run_entries(const matrix::MatrixRun& run,
                                             const project::Task& task,
                                             const install::Session& session,
                                             const Arguments& arguments, Console& console) {
  const std::vector<project::MatrixEntry> entries = run.matrix().select(arguments.list("--cell"));
  const matrix::MatrixOptions options = read_matrix_options(arguments, session);
  if (!options.change.build.slurm) {
    return for_each_entry(entries, console,
                          [&](const project::MatrixEntry& entry) { return run.run(task, entry); });
  }
  Options repeated = target_options();
  repeated.insert(repeated.end(), {{"--rerun"}, {"--force"}});
  const Strings typed = arguments.list("task");
  std::vector<matrix::EntryResult> results = matrix::run_entries_on_slurm(
      session, options, task, entries,
      {repeat_options(arguments, repeated), {typed.begin() + 1, typed.end()}});
  for (const auto& result : results) {
    if (result.error) {
      say_entry_error(result.entry.label, *result.error);
    }
  }
  return results;
}

// Returns the exit status.
int print_entry_results(Json report, const std::vector<matrix::EntryResult>& results,
                        Console& console) {
  int status = 0;
  for (const auto& result : results) {
    report["cells"].push_back(entry_result_json(result));
    if (result.error) {
      status = std::max(status, exit_status_after(*result.error));
    }
  }
  console.print(console.wants_json() ? format_json(report) : entry_results_table(results));
  return status;
}

// Enters what came of it in `report`, and returns the exit status.
int leave_entry_installed(const matrix::MatrixRun& run,
                          const std::vector<matrix::EntryResult>& results,
                          const Arguments& arguments, Json& report, Console& console) {
  const bool dry_run = arguments.has("--dry-run");
  const std::string place = arguments.value("--env").value_or(".venv");
  const auto chosen = std::ranges::find_if(results, [&](const matrix::EntryResult& each) {
    return each.entry.label == run.matrix().keep_installed;
  });
  if (chosen == results.end()) {
    return 0;
  }
  const std::string& label = chosen->entry.label;
  if (chosen->state == matrix::EntryResult::State::Unresolved ||
      chosen->state == matrix::EntryResult::State::Broken) {
    console.warning(fmt::format("{} cannot be installed, so {} was not changed", label, place));
    return 0;
  }
  try {
    console.status(fmt::format("{} {} in {}", dry_run ? "Would leave" : "Leaving", label, place));
    if (!dry_run) {
      run.keep_installed(chosen->entry);
    }
    report["installed"] = label;
    return 0;
  } catch (const Error& cause) {
    say_entry_error("keep-installed", cause);
    report["error"] = redact_credentials(format_error(cause));
    return exit_status_after(cause);
  }
}

int run_matrix_run(const Arguments& arguments, Console& console) {
  const install::Session session = open_session(arguments, console);
  const matrix::MatrixRun run(session, read_matrix_options(arguments, session));
  const bool dry_run = arguments.has("--dry-run");
  if (arguments.has("--env") && (arguments.has("--cell") || !run.matrix().keep_installed)) {
    throw bad_input("--env applies to the `keep-installed` entry, and this run has none",
                    "set `keep-installed` under [matrix], and leave out --cell");
  }
  const Strings typed = arguments.list("task");
  project::Task task = project::find_task(run.tasks(), typed.empty() ? "" : typed[0]);
  for (std::size_t i = 1; i < typed.size(); ++i) {
    task.command.push_back(replace_all(typed[i], "${", "$${"));
  }
  std::optional<OutputFile> junit;
  if (const auto file = arguments.value("--junit"); file && !dry_run) {
    junit.emplace(*file,
                  OutputFile::Options{read_cache(arguments).folder(cache::Folder::OutputDigests),
                                      arguments.has("--force")});
    junit->require_replaceable();
  }
  const std::vector<matrix::EntryResult> results =
      run_entries(run, task, session, arguments, console);

  Json report = {{"task", task.name}, {"dry_run", dry_run}, {"installed", nullptr}};
  int status =
      arguments.has("--cell") ? 0 : leave_entry_installed(run, results, arguments, report, console);
  if (junit) {
    try {
      junit->write(junit_xml(task.name, results));
    } catch (const Error& cause) {
      say_entry_error("--junit", cause);
      status = exit_status_after(cause);
    }
  }
  return std::max(status, print_entry_results(report, results, console));
}

int run_matrix_lock(const Arguments& arguments, Console& console) {
  const install::Session session = open_session(arguments, console);
  const matrix::MatrixRun run(session, read_matrix_options(arguments, session));
  const std::vector<matrix::EntryResult> results =
      for_each_entry(run.matrix().select(arguments.list("--cell")), console,
                     [&](const project::MatrixEntry& entry) { return run.lock(entry); });
  return print_entry_results({{"dry_run", arguments.has("--dry-run")}}, results, console);
}

// On one line, as $GITHUB_OUTPUT wants it.
std::string github_matrix_text(const std::vector<project::MatrixEntry>& entries) {
  constexpr std::size_t kMostJobs = 256;
  if (entries.size() > kMostJobs) {
    throw bad_input(fmt::format("the matrix has {} entries, but GitHub Actions allows at most {}",
                                entries.size(), kMostJobs),
                    "select fewer with --cell");
  }
  Json jobs = Json::array();
  for (const auto& entry : entries) {
    Json job = entry_json(entry).at("values");
    job["cell"] = entry.label;
    jobs.push_back(std::move(job));
  }
  return Json{{"include", jobs}}.dump() + "\n";
}

int run_matrix_list(const Arguments& arguments, Console& console) {
  const install::Session session = open_local_session(arguments, console);
  const matrix::MatrixRun run(session, {});
  const std::vector<project::MatrixEntry> entries = run.matrix().select(arguments.list("--cell"));
  if (arguments.has("--github")) {
    console.print(github_matrix_text(entries));
  } else if (console.wants_json()) {
    console.print_json(transformed(entries, entry_json));
  } else {
    console.print(entries_table(entries));
  }
  return 0;
}

}  // namespace

std::vector<CliCommand> matrix_commands() {
  using enum Option::Takes;
  const Option entry = {"--cell", Many, "FILTER", "Select entries by label, glob or AXIS=VALUE"};
  const Option locked = {"--locked", Nothing, "", "Fail any entry whose lock is out of date"};
  return {
      {"matrix", "Run tasks across package versions, Pythons, targets and C++ ABIs"},
      {"matrix list",
       "List the entries of the project's matrix",
       {{entry, {"--github", Nothing, "", "Print the entries as a GitHub Actions matrix"}}},
       run_matrix_list,
       {.common = {"--cell", "--github"}, .examples = {"matrix list --cell 'py3.12-*'"}}},
      {"matrix lock",
       "Write a lock file for each matrix entry",
       with_lock_options({entry, locked, replace_lock_option()}),
       run_matrix_lock,
       {.common = {"--cell", "--locked", "--upgrade"}, .examples = {"matrix lock --upgrade"}}},
      {"matrix run",
       "Run a task in each matrix entry's environment",
       with_lock_options(
           {{"task", One, "TASK [-- ARG...]",
             "A task that the project defines, and extra arguments for it"},
            entry,
            locked,
            {"--junit", One, "FILE", "Also write the results as JUnit XML"},
            {"--env", One, "DIR", "Where to install the `keep-installed` entry (default: .venv)"},
            {"--rerun", Nothing, "", "Run the task even if its outputs are cached"},
            {"--force", Nothing, "",
             "Overwrite outputs and reports that you edited or that another tool wrote"},
            {"--no-check", Nothing, "",
             "Create the environments without checking that they will run"},
            allow_option()}),
       run_matrix_run,
       {.common = {"--cell", "--junit", "--rerun", "--dry-run", "--executor"},
        .examples = {"matrix run test --junit results.xml",
                     "matrix run test --cell python=3.12 -- -k smoke"},
        .details = "An entry that fails does not stop the others. The exit status is the worst "
                   "entry's."}}};
}

}  // namespace sw::cli
