// A probe puts one release into the stack and runs our own check, so every kind of finding is
// bisected in the same way. A probe counts as working when the trouble between the two packages is
// gone, even if something else then fails. That may only hide the trouble, but the repair goes on
// to the other failure, and then sees this one again.

#include "install/repair/release_search.hpp"

#include <algorithm>
#include <map>

#include "install/repair/bisection.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

constexpr std::size_t kPatienceWithPythonCode = 10;
constexpr std::size_t kPatienceWithDownloads = 6;
// Far enough back, any package is too small to fail, and is no longer what the user means.
constexpr std::size_t kFarthestPastGuess = 24;

bool has_native_code(const index::Release& release) {
  return release.wheel && !release.wheel->file_name.ends_with("-any.whl");
}

std::optional<std::size_t> place_in(const Alternatives::Releases& releases,
                                    const index::Release* release) {
  const auto found = std::ranges::find(releases, release);
  return found != releases.end() ? std::optional<std::size_t>(found - releases.begin())
                                 : std::nullopt;
}

}  // namespace

bool is_same_trouble(const check::Finding& one, const check::Finding& other) {
  return one.identity() == other.identity() ||
         (one.package == other.package &&
          ((!one.involved.empty() && one.involved == other.involved) ||
           (one.is_about_target() && other.is_about_target())));
}

std::optional<project::LearnedConstraint::Release> counterpart_of(const std::string& name,
                                                                  const check::Finding& finding,
                                                                  const Stack& stack) {
  for (const auto& other : finding.is_about_target() ? Strings() : finding.packages()) {
    if (const Stack::Member* member = stack.find(other); member != nullptr && other != name) {
      return project::LearnedConstraint::Release{other, member->version};
    }
  }
  return std::nullopt;
}

ReleaseSearch::ReleaseSearch(Alternatives& alternatives, Trials& trials, const Symptom& symptom,
                             Stack stack, std::string name)
    : alternatives_(alternatives),
      trials_(trials),
      finding_(symptom.finding),
      scope_(*symptom.shown_by),
      stack_(std::move(stack)),
      name_(std::move(name)) {}

const check::Finding* ReleaseSearch::trouble_in(const check::Findings& findings) const {
  return find_where(findings, [&](const check::Finding& each) {
    return each.severity >= finding_.severity && is_same_trouble(each, finding_);
  });
}

bool ReleaseSearch::reads_whole_wheels() const {
  return scope_ != Trials::Scope::PythonCode || stack_.find(name_)->needs_native_files;
}

const index::Release* ReleaseSearch::first_guess() {
  const auto other = counterpart_of(name_, finding_, stack_);
  return other ? alternatives_.contemporary(name_, alternatives_.of(name_, stack_), *other)
               : nullptr;
}

// Only its native files may show that a package lacks a name. If the failing release seems to work
// without them, so would all others.
void ReleaseSearch::settle_what_to_read() {
  Stack::Member& member = stack_.members.at(name_);
  const index::Release* own = alternatives_.find(name_, member.version);
  if (scope_ != Trials::Scope::PythonCode || member.wheel || member.needs_native_files ||
      own == nullptr || !has_native_code(*own) || !contains(finding_.involved, name_)) {
    return;
  }
  Stack control = stack_;
  control.members.at(name_).wheel = own->wheel;
  const check::Findings* findings = trials_.check(control, scope_);
  member.needs_native_files = findings != nullptr && trouble_in(*findings) == nullptr;
}

std::optional<FoundRelease> ReleaseSearch::among(Alternatives::Releases releases, std::size_t guess,
                                                 std::size_t patience) {
  if (name_ == finding_.package) {
    releases.resize(std::min(releases.size(), guess + kFarthestPastGuess));
  }
  std::set<std::string> held;
  if (const auto other = counterpart_of(name_, finding_, stack_)) {
    held.insert(other->name);
  }
  const index::Release* own = alternatives_.find(name_, stack_.find(name_)->version);
  // A release with no native code at all would pass, but it could not do the package's job.
  const bool needs_native_code =
      finding_.is_about_target() && own != nullptr && has_native_code(*own);
  std::map<std::size_t, Stack> working;
  std::map<std::size_t, check::Finding> failures;
  const auto probe = [&](std::size_t place) {
    // Once a release works, a newer one is not worth a large download.
    if (!working.empty() && reads_whole_wheels() && is_large(*releases[place]->wheel)) {
      return Probe::Unusable;
    }
    auto stack = needs_native_code && !has_native_code(*releases[place])
                     ? std::nullopt
                     : alternatives_.with_release(stack_, name_, *releases[place], held);
    if (!stack) {
      return Probe::Unusable;
    }
    const check::Findings* findings = trials_.check(*stack, scope_);
    if (findings == nullptr) {
      return Probe::TooCostly;
    }
    if (const check::Finding* trouble = trouble_in(*findings)) {
      failures.emplace(place, *trouble);
      return Probe::Fails;
    }
    // A release that fails earlier only hides that the module is still absent.
    if (finding_.is_cured_by_adding() && std::ranges::any_of(*findings, [&](const auto& each) {
          return each.severity == check::Severity::Error && each.package == name_;
        })) {
      return Probe::Unusable;
    }
    working.emplace(place, std::move(*stack));
    return Probe::Works;
  };
  const auto boundary = find_boundary(releases.size(), guess, patience, probe);
  if (!boundary) {
    return std::nullopt;
  }
  // The reason has to name the release that the constraint is there for.
  const bool is_same_package = name_ == finding_.package;
  return FoundRelease{
      releases[boundary->working], std::move(working.at(boundary->working)),
      boundary->failing && !is_same_package ? failures.at(*boundary->failing) : finding_};
}

// The release that is found will be downloaded in any case, so it is confirmed with all its files.
bool ReleaseSearch::holds_with_native_files(const FoundRelease& found) {
  if (scope_ != Trials::Scope::PythonCode || !has_native_code(*found.release) ||
      is_large(*found.release->wheel)) {
    return true;
  }
  Stack whole = found.stack;
  whole.members.at(name_).needs_native_files = true;
  const check::Findings* findings = trials_.check(whole, scope_);
  return findings == nullptr || trouble_in(*findings) == nullptr;
}

std::optional<FoundRelease> ReleaseSearch::in_both_directions() {
  auto found = on_either_side();
  if (!found || holds_with_native_files(*found)) {
    return found;
  }
  stack_.members.at(name_).needs_native_files = true;
  return on_either_side();
}

std::optional<FoundRelease> ReleaseSearch::on_either_side() {
  const Alternatives::Releases older = alternatives_.older(name_, stack_);
  const Alternatives::Releases newer = alternatives_.newer(name_, stack_);
  if (older.empty() && newer.empty()) {
    return std::nullopt;
  }
  settle_what_to_read();
  const std::size_t patience =
      reads_whole_wheels() ? kPatienceWithDownloads : kPatienceWithPythonCode;
  const index::Release* guess = first_guess();
  const auto backwards = [&] { return among(older, place_in(older, guess).value_or(0), patience); };
  const auto forwards = [&] {
    return among(newer, place_in(newer, guess).value_or(newer.size()), patience);
  };
  const bool looks_too_new = place_in(older, guess).has_value();
  auto found = looks_too_new ? backwards() : forwards();
  if (found) {
    return found;
  }
  if (looks_too_new) {
    return forwards();
  }
  // What was built before its framework came out is not mended by a build that is older still.
  const bool is_built_too_early = guess != nullptr && name_ == finding_.package &&
                                  finding_.code.topic == check::Topic::MissingSymbol;
  return is_built_too_early && !older.empty() && is_large(*older.front()->wheel) ? std::nullopt
                                                                                 : backwards();
}

std::optional<FoundRelease> ReleaseSearch::back_to_its_date() {
  const Alternatives::Releases older = alternatives_.older(name_, stack_);
  const auto guess = place_in(older, first_guess());
  // There are too many distant packages to probe them all.
  const bool is_near = contains(stack_.dependencies_of(finding_.package), name_);
  if (!guess || (!is_near && !alternatives_.brings_more(*older[*guess], stack_))) {
    return std::nullopt;
  }
  return among(older, *guess, 1);
}

}  // namespace sw::install
