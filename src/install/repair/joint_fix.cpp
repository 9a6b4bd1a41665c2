// Each rule offers a fix for its own finding, from what is installed. Run one after another, those
// may undo each other, and one that only says to upgrade may not help at all. Only a repair, which
// reads other releases, can settle these.

#include "install/repair/joint_fix.hpp"

#include <algorithm>
#include <map>

#include "install/repair/file_fixes.hpp"
#include "install/repair/remedies.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

bool has_preload(const check::Finding& finding) {
  const auto* variable = finding.fix<check::SetEnv>();
  return variable != nullptr && variable->preload;
}

bool is_likely_to_be_fixed(const check::Finding& finding) {
  const auto* add = finding.fix<check::Add>();
  const auto* constrain = finding.fix<check::Constrain>();
  return is_worth_fixing(finding) &&
         (is_cured_by_reinstalling(finding) || has_preload(finding) ||
          (add != nullptr && !add->requirements.empty()) ||
          (constrain != nullptr && !constrain->owned_by_conda && !constrain->direct));
}

std::vector<python::Requirement> pins_for(const check::Finding& finding) {
  if (const auto* add = finding.fix<check::Add>()) {
    return add->requirements;
  }
  const auto* fix = finding.fix<check::Constrain>();
  if (fix == nullptr || (fix->ranges.empty() && fix->contested_ranges.empty())) {
    return {};
  }
  std::vector<python::Requirement> pins = fix->ranges.empty() ? fix->contested_ranges : fix->ranges;
  for (const auto& name : fix->contesting) {
    pins.push_back({.name = name});
  }
  return pins;
}

}  // namespace

bool is_worth_fixing(const check::Finding& finding) {
  const bool is_serious = finding.severity == check::Severity::Error ||
                          (finding.severity == check::Severity::Warning && !finding.allowed &&
                           finding.code.topic == check::Topic::Interface);
  return is_cured_by_reinstalling(finding) ||
         (is_serious && (is_repairable(finding) || has_preload(finding)));
}

bool is_better_left_to_repair(const check::Finding& finding) {
  const auto* fix = finding.fix<check::Constrain>();
  const check::Topic topic = finding.code.topic;
  // A repair cannot loosen a manifest, whereas the finding's fix says where to do that.
  const auto is_pinned = [&](const python::Requirement& entry) {
    return entry.specifier.has_upper_bound() && contains(finding.packages(), entry.name);
  };
  return fix != nullptr && !fix->unfit.empty() && is_likely_to_be_fixed(finding) &&
         (topic == check::Topic::PythonCode || topic == check::Topic::Interface) &&
         std::ranges::none_of(finding.place.manifest_entries.value_or(JointFix().pins), is_pinned);
}

JointFix join_fixes(check::Findings& findings, const Strings& command) {
  std::map<std::string, python::Requirement> joined;
  for (const check::Finding& finding : findings) {
    for (const auto& pin : is_likely_to_be_fixed(finding) ? pins_for(finding) : JointFix().pins) {
      if (const auto [known, is_new] = joined.try_emplace(pin.name, pin);
          !is_new && !contains(known->second.specifier.text(), pin.specifier.text())) {
        known->second.specifier = known->second.specifier.intersection(pin.specifier);
      }
    }
  }
  const auto is_contradicted = [&](const python::Requirement& pin) {
    return joined.contains(pin.name) &&
           !joined.at(pin.name).specifier.intersection(pin.specifier).can_be_met();
  };
  JointFix joint;
  for (check::Finding& finding : findings) {
    const std::vector<python::Requirement> pins = pins_for(finding);
    const bool is_undone = std::ranges::any_of(pins, is_contradicted);
    if (!is_likely_to_be_fixed(finding)) {
      finding.fixes = is_undone ? check::Fixes() : finding.fixes;
      continue;
    }
    ++joint.repaired;
    joint.pinned += pins.empty() || is_undone ? 0 : 1;
    if (is_undone) {
      finding.fixes = {check::Manual{.command = command}};
    }
  }
  for (const auto& [name, pin] : joined) {
    if (pin.specifier.can_be_met()) {
      joint.pins.push_back(pin);
    }
  }
  return joint;
}

}  // namespace sw::install
