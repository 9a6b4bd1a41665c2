#include "cli/fixing.hpp"

#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands/check_lock.hpp"
#include "cli/finding_text.hpp"
#include "cli/options.hpp"
#include "cli/verifying.hpp"
#include "commands/fix.hpp"
#include "install/repair/joint_fix.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

// It has all that decides what the check finds.
Strings fix_command(const Arguments& arguments) {
  Strings command = concatenated({"stackwright", "check"}, arguments.list("path"));
  Strings with_values = {"--env", "--import", "--allow", "--traceback", "--catalog"};
  append(with_values, transformed(target_options(), &Option::names));
  for (const auto& option : with_values) {
    for (const auto& value : arguments.list(option)) {
      append(command, {option, value});
    }
  }
  for (const char* option : {"--system", "--hash"}) {
    if (arguments.has(option)) {
      command.emplace_back(option);
    }
  }
  return concatenated(command, {"--fix"});
}

Strings exact_pins(const install::Plan& plan) {
  Strings pins;
  for (const auto& [package, origin, requested] : plan.add) {
    if (package.version && !package.is_direct()) {
      pins.push_back(package.name + "==" + package.version->text());
    }
  }
  return pins;
}

FixResult run_fix(install::CheckedPath& checked, const Arguments& arguments,
                  const install::Session& session, Console& console) {
  const install::ChangeOptions options = read_change_options(arguments, session.project());
  auto [change, report] = commands::fix_environment(checked, options, session);
  checked.report = std::move(report);
  const install::ChangeOutcome outcome =
      change ? std::move(*change) : install::ChangeOutcome{.prefix = *checked.environment};
  const Json described = describe_change(outcome, options.dry_run, console);
  const Strings pins = exact_pins(outcome.plan);
  if (options.dry_run && !pins.empty()) {
    console.status("With pip or uv: " + command_text(concatenated({"pip", "install"}, pins)));
  }
  Json json = {{"pins", pins}};
  for (const char* key : {"environment", "dry_run", "added", "removed", "restored", "repair"}) {
    json[key] = described.at(key);
  }
  return {.json = json};
}

FixResult advise_on_fixing(check::Report& report, const Arguments& arguments,
                           const Console& console) {
  const Strings command = fix_command(arguments);
  const install::JointFix joint = install::join_fixes(report.findings, command);
  if (joint.repaired == 0) {
    return {};
  }
  for (check::Finding& finding : report.findings) {
    // The text gives the command once, below all the findings.
    const auto* manual = finding.fix<check::Manual>();
    const bool is_the_command = manual != nullptr && manual->command == command;
    if (!console.wants_json() && !wants_annotations(arguments) &&
        (is_the_command || install::is_better_left_to_repair(finding))) {
      finding.fixes.clear();
    }
  }
  const Strings pins = transformed(joint.pins, &python::Requirement::text);
  std::string text =
      fmt::format("To repair {}: {}\n", count_of(joint.repaired, "finding"), command_text(command));
  if (joint.pinned > 0) {
    const std::string share =
        joint.pinned < joint.repaired ? fmt::format(", for {} of them", joint.pinned) : "";
    text += fmt::format("Or try with pip or uv{}: {}\n", share,
                        command_text(concatenated({"pip", "install"}, pins)));
  }
  text +=
      "For exact versions that have been checked together, add --dry-run to the --fix command.\n";
  return {without_controls(text),
          Json{{"repair", {{"command", command_text(command)}, {"pins", pins}}}}};
}

}  // namespace

Options fix_options() {
  using enum Option::Takes;
  Options options = {
      {"--fix", Nothing, "", "Repair the environment, changing as few packages as possible"},
      {"--dry-run", Nothing, "", "Show what --fix would change, without changing it"},
      {"--force", Nothing, "", "Let --fix overwrite a hand-edited lock"},
      {"--break-system-packages", Nothing, "",
       "Allow changes to an externally managed Python (PEP 668)"}};
  std::ranges::copy(verify_options(), std::back_inserter(options));
  options.push_back(link_mode_option());
  return grouped("Repairing (with --fix)", options);
}

void require_fix_for_its_options(const Arguments& arguments) {
  for (const Option& option : fix_options()) {
    if (arguments.has(option.names) && option.variable.empty() && !arguments.has("--fix")) {
      throw bad_input(fmt::format("{} needs --fix", option.names),
                      "add --fix; without it, `check` only reads files");
    }
  }
}

void refuse_environment_options(const Arguments& arguments) {
  for (const char* option : {"--fix", "--traceback"}) {
    if (arguments.has(option)) {
      throw bad_input(fmt::format("{} needs a Python environment on this machine", option),
                      "give the path of the environment that your program runs in");
    }
  }
}

FixResult fix_or_advise(install::CheckedPath& checked, const Arguments& arguments,
                        const install::Session& session, Console& console) {
  if (checked.environment) {
    return arguments.has("--fix") ? run_fix(checked, arguments, session, console)
                                  : advise_on_fixing(checked.report, arguments, console);
  }
  refuse_environment_options(arguments);
  return {};
}

}  // namespace sw::cli
