#include "cli/lock_advice_text.hpp"

#include <fmt/format.h>

#include "check/findings/wording.hpp"
#include "cli/finding_text.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

using AdviceEntries = std::vector<install::LockAdvice::Entry>;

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
    return check::Manual{fmt::format("keep {} out of the lock", join_prose(remove->packages))};
  }
  return std::holds_alternative<check::Reinstall>(fix) ? std::nullopt : std::optional(fix);
}

std::string comment_on(const install::LockAdvice::Entry& entry) {
  return "  # " + join(split_lines(entry.reason), " ");
}

std::string toml_list(const std::string& key, const AdviceEntries& entries) {
  std::string text = key + " = [\n";
  for (const auto& entry : entries) {
    text += fmt::format("    {},{}\n", Json(entry.requirement.display()).dump(), comment_on(entry));
  }
  return text + "]\n";
}

Strings steps_before_pasting(const install::LockAdvice& advice,
                             install::LockToCheck::Format format) {
  Strings steps;
  for (const auto& entry : advice.constraints) {
    if (entry.replaces) {
      python::Requirement loosened = *entry.replaces;
      loosened.specifier = entry.requirement.specifier;
      steps.push_back(
          fmt::format("Change {:?} to {:?}.\n", entry.replaces->display(), loosened.display()));
    }
  }
  for (const auto& entry : advice.additions) {
    const std::string wanted = entry.requirement.display();
    steps.push_back(
        format == install::LockToCheck::Format::UvLock
            ? fmt::format("Add a dependency:\n\n    {}{}\n",
                          command_text({"uv", "add", "--frozen", wanted}), comment_on(entry))
            : fmt::format("Add {:?} to what is required.{}\n", wanted, comment_on(entry)));
  }
  return steps;
}

std::string constraints_to_paste(const AdviceEntries& constraints,
                                 install::LockToCheck::Format format) {
  if (format != install::LockToCheck::Format::PinnedRequirements) {
    return "Add to pyproject.toml, and lock again:\n\n[tool.uv]\n" +
           toml_list("constraint-dependencies", constraints);
  }
  std::string text = "Compile the file again with these constraints:\n\n";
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

std::string format_lock_advice(const install::LockAdvice& advice,
                               install::LockToCheck::Format format) {
  if (advice.empty()) {
    return {};
  }
  std::string outcome =
      fmt::format("With the following, the lock gets {}.\n", check::first_few(advice.changes));
  if (advice.has_unread_wheels) {
    outcome += "Those wheels have not been read, so check the new lock too.\n";
  }
  for (const auto& headline : advice.unsolved) {
    outcome += "This would remain: " + headline + "\n";
  }
  Strings blocks = concatenated({outcome}, steps_before_pasting(advice, format));
  if (!advice.constraints.empty()) {
    blocks.push_back(constraints_to_paste(advice.constraints, format));
  }
  return without_controls(join(blocks, "\n"));
}

Json lock_advice_json(const install::LockAdvice& advice) {
  return {{"constraints", entries_json(advice.constraints)},
          {"additions", entries_json(advice.additions)},
          {"unsolved", advice.unsolved}};
}

}  // namespace sw::cli
