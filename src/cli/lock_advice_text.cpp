#include "cli/lock_advice_text.hpp"

#include <fmt/format.h>

#include "check/findings/wording.hpp"
#include "cli/finding_text.hpp"
#include "project/manifest.hpp"
#include "project/pyproject.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

using AdviceEntries = std::vector<install::LockAdvice::Entry>;

// Where the user states what a lock is made from.
enum class ConstraintsPlace { UvTable, Manifest, ConstraintsFile };

ConstraintsPlace place_of_constraints(const fs::path& folder, install::LockToCheck::Format format) {
  using enum install::LockToCheck::Format;
  if (format == Pylock && fs::exists(folder / project::Manifest::kFileName)) {
    return ConstraintsPlace::Manifest;
  }
  return format != PinnedRequirements && fs::exists(folder / project::Pyproject::kFileName)
             ? ConstraintsPlace::UvTable
             : ConstraintsPlace::ConstraintsFile;
}

// TOML allows it after [tool.uv.sources], but not once the table has keys of its own.
bool can_append_uv_table(const fs::path& pyproject) {
  try {
    TomlValue::parse(read_text_file(pyproject) + "\n[tool.uv]\n", pyproject.filename());
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string prose_of(const std::vector<python::Requirement>& requirements) {
  return join_prose(transformed(requirements, &python::Requirement::display));
}

// Nothing for a fix that only an installed environment has a use for.
std::optional<check::Fix> fix_for_lock(const check::Fix& fix) {
  if (const auto* constrain = std::get_if<check::Constrain>(&fix)) {
    const Strings unfit = transformed(constrain->unfit, &check::Release::name);
    return check::Manual{unfit.empty() ? "lock " + prose_of(constrain->ranges)
                                       : "lock another release of " + check::first_few(unfit)};
  }
  if (const auto* add = std::get_if<check::Add>(&fix);
      add != nullptr && !add->requirements.empty()) {
    return check::Manual{fmt::format("add {} to the dependencies", prose_of(add->requirements))};
  }
  if (const auto* remove = std::get_if<check::Remove>(&fix)) {
    return check::Manual{
        fmt::format("remove {} from the dependencies", join_prose(remove->packages))};
  }
  return std::holds_alternative<check::Reinstall>(fix) ? std::nullopt : std::optional(fix);
}

std::string comment_on(const install::LockAdvice::Entry& entry) {
  return "  # " + join(split_lines(entry.reason), " ");
}

std::string toml_items(const AdviceEntries& entries) {
  std::string text;
  for (const auto& entry : entries) {
    text += fmt::format("    {},{}\n", Json(entry.requirement.display()).dump(), comment_on(entry));
  }
  return text;
}

Strings steps_before_pasting(const install::LockAdvice& advice, ConstraintsPlace place) {
  Strings steps;
  for (const auto& entry : advice.constraints) {
    if (entry.replaces) {
      python::Requirement loosened = *entry.replaces;
      loosened.specifier = entry.requirement.specifier;
      steps.push_back(fmt::format("Change {:?} to {:?}, or the resolution will fail.\n",
                                  entry.replaces->display(), loosened.display()));
    }
  }
  for (const auto& entry : advice.additions) {
    const std::string wanted = entry.requirement.display();
    steps.push_back(
        place == ConstraintsPlace::UvTable
            ? fmt::format("Add a dependency:\n\n    {}{}\n",
                          command_text({"uv", "add", "--frozen", wanted}), comment_on(entry))
            : fmt::format("Add {:?} to your requirements.{}\n", wanted, comment_on(entry)));
  }
  return steps;
}

// A table or a key that is there already must not be pasted again.
std::string constraints_to_paste(const AdviceEntries& constraints, ConstraintsPlace place,
                                 const fs::path& folder) {
  const auto add_to = [](std::string_view where, const std::string& text) {
    return fmt::format("Add to {}, and lock again:\n\n{}", where, text);
  };
  const std::string items = toml_items(constraints);
  if (place == ConstraintsPlace::Manifest) {
    return TomlValue::read(folder / project::Manifest::kFileName).find("constraints")
               ? add_to("the list `constraints` in stackwright.toml", items)
               : add_to("the top of stackwright.toml", "constraints = [\n" + items + "]\n");
  }
  if (place == ConstraintsPlace::UvTable) {
    const fs::path file = folder / project::Pyproject::kFileName;
    if (project::Pyproject(file).uv_setting("constraint-dependencies")) {
      return add_to("the list `constraint-dependencies` in pyproject.toml", items);
    }
    const std::string list = "constraint-dependencies = [\n" + items + "]\n";
    return can_append_uv_table(file) ? add_to("pyproject.toml", "[tool.uv]\n" + list)
                                     : add_to("the table [tool.uv] in pyproject.toml", list);
  }
  std::string text = "Lock again with these constraints:\n\n";
  for (const auto& entry : constraints) {
    text += entry.requirement.display() + comment_on(entry) + "\n";
  }
  return text;
}

Json entries_json(const AdviceEntries& entries) {
  return transformed(entries, [](const install::LockAdvice::Entry& entry) {
    return Json{{"requirement", entry.requirement.display()},
                {"reason", entry.reason},
                {"replaces", entry.replaces ? Json(entry.replaces->display()) : Json()}};
  });
}

}  // namespace

check::Report with_fixes_for_lock(check::Report report) {
  for (check::Finding& finding : report.findings) {
    check::Fixes fixes;
    for (const check::Fix& fix : finding.fixes) {
      if (auto kept = fix_for_lock(fix)) {
        fixes.push_back(std::move(*kept));
      }
    }
    finding.fixes = std::move(fixes);
  }
  return report;
}

std::string format_lock_advice(const install::LockAdvice& advice, const fs::path& lock,
                               install::LockToCheck::Format format) {
  if (advice.empty()) {
    return {};
  }
  std::string outcome = fmt::format("With the changes below, the lock would have {}.\n",
                                    check::first_few(advice.changes));
  if (advice.has_unread_wheels) {
    outcome += "Those wheels were not downloaded, so check the new lock too.\n";
  }
  for (const auto& headline : advice.unsolved) {
    outcome += "This would still fail: " + headline + "\n";
  }
  const fs::path folder = absolute_path(lock).parent_path();
  const ConstraintsPlace place = place_of_constraints(folder, format);
  Strings blocks = concatenated({outcome}, steps_before_pasting(advice, place));
  if (!advice.constraints.empty()) {
    blocks.push_back(constraints_to_paste(advice.constraints, place, folder));
  }
  return without_controls(join(blocks, "\n"));
}

Json lock_advice_json(const install::LockAdvice& advice) {
  return {{"constraints", entries_json(advice.constraints)},
          {"additions", entries_json(advice.additions)},
          {"unsolved", advice.unsolved}};
}

}  // namespace sw::cli
