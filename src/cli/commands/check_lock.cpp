#include "cli/commands/check_lock.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/github_annotations.hpp"
#include "cli/lock_advice_text.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "cli/report_text.hpp"
#include "commands/check_lock.hpp"
#include "project/pyproject.hpp"
#include "util/fs/files.hpp"

namespace sw::cli {
namespace {

commands::LockCheckRequest read_lock_check_request(const Arguments& arguments,
                                                   install::LockToCheck::Format format) {
  for (const char* option : {"--env", "--system", "--root", "--hash", "--for-image", "--fix",
                             "--traceback", "--verify"}) {
    if (arguments.has(option)) {
      throw bad_input(fmt::format("{} applies to an environment, not to a lock", option));
    }
  }
  commands::LockCheckRequest request{
      .file = *arguments.value("path"),
      .format = format,
      .requests = {.indexes = read_index_options(arguments)},
      .choice = {read_part_options(arguments), arguments.list("--package"),
                 arguments.has("--all-packages")},
      .unlisted = arguments.has("--no-deps") ? install::UnlistedNeeds::LeaveOut
                                             : install::UnlistedNeeds::Add,
      .depth =
          arguments.has("--quick") ? install::LockCheckDepth::Quick : install::LockCheckDepth::Full,
      .wants_advice = !arguments.has("--no-advice")};
  if (!fs::exists(request.file)) {
    throw bad_input(fmt::format("{} does not exist", display_path(request.file)));
  }
  if (const std::string name = request.file.filename();
      name == project::Pyproject::kFileName || name == project::Manifest::kFileName) {
    throw bad_input(
        fmt::format("{} is not a lock", display_path(request.file)),
        "check the project's uv.lock or pylock.toml; `uv lock` or `stackwright lock` writes one");
  }
  if (format == install::LockToCheck::Format::UvLock) {
    install::add_uv_settings_of_lock(request.file, request.requests);
  } else if (format == install::LockToCheck::Format::PinnedRequirements) {
    request.requests.add_requirements_file(request.file, read_fetcher(arguments));
    // An export that has failed leaves such a file, and that must not pass.
    if (request.requests.requirements.empty()) {
      throw bad_input(fmt::format("{} lists no packages", display_path(request.file)));
    }
  }
  return request;
}

// The lock's own project counts, wherever the command is run.
install::Session open_session_of_lock(const Arguments& arguments,
                                      const commands::LockCheckRequest& request, Console& console) {
  const auto project = std::make_shared<const project::Project>(
      read_project(arguments, absolute_path(request.file).parent_path()));
  index::SourceOptions sources = read_source_options(arguments, *project);
  project::IndexChoice indexes = request.requests.indexes;
  if (project->manifest) {
    indexes.add_weaker(project->manifest->indexes);
  }
  sources.indexes = std::move(indexes);
  sources.project_indexes = request.requests.project_indexes;
  sources.uv_tables = request.requests.uv_tables;
  return {project, std::move(sources), console};
}

// With one target, it has the keys of any other check too.
Json lock_check_json(const std::vector<commands::CheckedLock>& checks, const check::Report& all,
                     const install::LockAdvice& advice) {
  Json targets = Json::array();
  for (auto [target, report] : checks) {
    target.system.reset();
    targets.push_back(report_json(report));
    targets.back()["name"] = target.name;
    targets.back()["target"] = target.to_json();
  }
  Json json = checks.size() == 1 ? targets.front()
                                 : Json{{"verdict", check::verdict_name(all.verdict())},
                                        {"findings", report_json(all).at("findings")}};
  json.update(lock_advice_json(advice));
  json["targets"] = std::move(targets);
  return json;
}

}  // namespace

Options lock_check_options() {
  using enum Option::Takes;
  Options options = {
      {"--quick", Nothing, "", "Check only the lock's metadata, and download no wheels"},
      {"--no-advice", Nothing, "", "Do not search for constraints that would make the lock pass"},
      {"--package", Many, "NAME", "Check this member of a uv workspace"},
      {"--all-packages", Nothing, "", "Check every member of a uv workspace"},
      {"--no-deps", Nothing, "", "Do not add dependencies that a requirements file leaves out"}};
  options = grouped("Checking a lock", options);
  std::ranges::copy(part_options(), std::back_inserter(options));
  return options;
}

void refuse_lock_options(const Arguments& arguments) {
  for (const Option& option : lock_check_options()) {
    if (arguments.has(option.names)) {
      throw bad_input(fmt::format("{} applies only when checking a lock", option.names),
                      "give the lock's path, as in `stackwright check uv.lock`");
    }
  }
}

Option output_format_option() {
  return {"--output-format", Option::Takes::One, "FORMAT",
          "text (default), or github for annotations in GitHub Actions"};
}

bool wants_annotations(const Arguments& arguments) {
  const std::string format = arguments.value("--output-format").value_or("text");
  if (format != "text" && format != "github") {
    throw bad_input(fmt::format("--output-format: {:?} is neither text nor github", format),
                    "for JSON, use --json");
  }
  if (format == "github" && arguments.has("--json")) {
    throw bad_input("--json cannot be used with --output-format github");
  }
  return format == "github";
}

int run_lock_check(const Arguments& arguments, install::LockToCheck::Format format,
                   Console& console) {
  const bool annotates = wants_annotations(arguments);
  commands::LockCheckRequest request = read_lock_check_request(arguments, format);
  const install::Session session = open_session_of_lock(arguments, request, console);
  request.target = read_target_options(arguments, session.catalog());
  const ReportStyle style{.palette = Palette(STDOUT_FILENO),
                          .lists_notes = arguments.has("--verbose")};
  std::vector<commands::CheckedLock> checks;
  check::Report all;
  const auto show = [&](const commands::CheckedLock& checked) {
    const auto& [target, report] = checks.emplace_back(
        commands::CheckedLock{checked.target, with_fixes_for_lock(checked.report)});
    std::ranges::copy(report.findings, std::back_inserter(all.findings));
    if (annotates) {
      console.print(format_annotations(report, request.file, target.name));
      console.status("Verdict: " + check::verdict_name(report.verdict()));
    } else if (!console.wants_json()) {
      const std::string heading = target.name.empty() ? "" : fmt::format("For {}:\n", target.name);
      console.print((checks.size() > 1 ? "\n" : "") + heading + format_report(report, style));
    }
  };
  const install::LockAdvice advice = commands::check_lock_file(request, session, show);
  explain_waivers(all, session.project().allowed, console);
  const std::string text = format_lock_advice(advice, request.file, format);
  if (text.empty() && !advice.unsolved.empty()) {
    console.note("no constraints were found that would make the lock pass");
  }
  if (console.wants_json()) {
    console.print_json(lock_check_json(checks, all, advice));
  } else if (!text.empty()) {
    console.print(annotates ? format_notice("How to make the lock pass", text) : "\n" + text);
  }
  return exit_status(all.verdict(), arguments.has("--strict"));
}

}  // namespace sw::cli
