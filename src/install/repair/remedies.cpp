// The order of the remedies is the rule of least change. What the finding's fix names comes first,
// then other releases of dependencies, then the CUDA major, and a requested package last.

#include "install/repair/remedies.hpp"

#include <algorithm>

#include "install/repair/release_dates.hpp"
#include "install/repair/release_search.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

using RemedyKind = Remedy::Kind;

std::vector<python::Requirement> additions_of(const check::Finding& finding) {
  const auto* add = finding.fix<check::Add>();
  // The GPU build of a package under another name would overwrite the one that is there.
  return add != nullptr && !finding.is_about_target() ? add->requirements
                                                      : std::vector<python::Requirement>();
}

std::vector<python::Requirement> known_ranges_of(const check::Finding& finding) {
  const auto* fix = finding.fix<check::Constrain>();
  if (fix == nullptr) {
    return {};
  }
  return fix->ranges.empty() ? fix->contested_ranges : fix->ranges;
}

std::optional<int> cuda_major_of(const check::Finding& finding) {
  const auto* fix = finding.fix<check::Constrain>();
  return fix != nullptr ? fix->cuda_major : std::nullopt;
}

project::LearnedConstraint constraint_for(const check::Finding& finding, const Stack& stack,
                                          python::Requirement requirement) {
  project::LearnedConstraint learned{.requirement = std::move(requirement),
                                     .code = finding.code.name,
                                     .reason = finding.headline()};
  if (const Stack::Member* member = stack.find(finding.package)) {
    learned.failed = {finding.package, member->version};
  }
  if (learned.replaces_failed()) {
    learned.beside = counterpart_of(finding.package, finding, stack);
  }
  return learned;
}

void learn(RemedyResult& result, project::LearnedConstraint learned) {
  result.stack.limits.stated.push_back(learned.requirement);
  result.lessons.learned.push_back(std::move(learned));
}

// Old code breaks on a new provider, whereas an extension is built for each release of its own.
Strings suspects_of(const check::Finding& finding, const catalog::Catalog& catalog) {
  Strings suspects = finding.packages();
  const check::Topic topic = finding.code.topic;
  if (topic == check::Topic::PythonCode || topic == check::Topic::Interface) {
    std::ranges::rotate(suspects, suspects.begin() + 1);
  }
  if (cuda_major_of(finding)) {
    suspects = {finding.package};
  }
  if (topic == check::Topic::PythonCode) {
    std::ranges::stable_partition(
        suspects, [&](const std::string& name) { return catalog.package(name) == nullptr; });
  }
  return suspects;
}

// A missing module may have come with any package that was installed for the same request.
Strings former_sources_of(const check::Finding& finding, const Stack& stack) {
  Strings names = stack.dependencies_of(finding.package);
  if (finding.is_cured_by_adding()) {
    for (const auto& user : concatenated({finding.package}, stack.requests_for(finding.package))) {
      for (const auto& name : stack.closure_of(user)) {
        add_once(names, name);
      }
    }
  }
  std::erase(names, finding.package);
  return names;
}

RemedyResult with_cuda_major(const check::Finding& finding, const Stack& stack) {
  RemedyResult result{.stack = stack, .is_foreseen = false};
  const std::string& framework = finding.fix<check::Constrain>()->unfit.front().name;
  project::LearnedConstraint learned = constraint_for(finding, stack, {.name = framework});
  learned.cuda_major = cuda_major_of(finding);
  learn(result, std::move(learned));
  return result;
}

RemedyResult without_build(const std::string& name, const check::Finding& finding,
                           const Stack& stack) {
  const resolve::Rejection rejection{
      .package = name,
      .version = stack.find(name)->version,
      .reason = {resolve::cause::FailedCheck{finding.code.name, finding.headline()}}};
  return {.stack = stack, .lessons = {.rejected = {rejection}}, .is_foreseen = false};
}

std::optional<RemedyResult> held_to_date(std::optional<DatedStack> dated,
                                         const check::Finding& finding, const Stack& stack) {
  if (!dated) {
    return std::nullopt;
  }
  RemedyResult result{.stack = std::move(dated->stack), .is_foreseen = false};
  for (const auto& range : dated->ranges) {
    project::LearnedConstraint learned = constraint_for(finding, stack, range);
    learned.failed = dated->origin;
    learned.beside.reset();
    result.lessons.learned.push_back(std::move(learned));
  }
  return result;
}

}  // namespace

bool is_repairable(const check::Finding& finding) {
  const check::Topic topic = finding.code.topic;
  return !additions_of(finding).empty() ||
         (finding.blame == check::Blame::Build && topic != check::Topic::Files) ||
         (finding.blame == check::Blame::Machine && topic == check::Topic::PythonCode);
}

std::vector<Remedy> Remedies::list(const Symptom& symptom, const Stack& stack) const {
  const check::Finding& finding = symptom.finding;
  std::vector<Remedy> remedies;
  if (!additions_of(finding).empty()) {
    remedies.push_back({RemedyKind::Add});
  }
  if (!known_ranges_of(finding).empty()) {
    remedies.push_back({RemedyKind::KnownRanges});
  }
  const bool is_python = finding.code.topic == check::Topic::PythonCode;
  // A warning does not justify a search, and no release brings what the machine lacks.
  if (finding.severity != check::Severity::Error ||
      (!is_python && finding.blame != check::Blame::Build)) {
    return remedies;
  }
  const auto is_requested = [&](const auto& name) {
    return contains(stack.limits.requested, name);
  };
  Strings suspects = suspects_of(finding, catalog_);
  // The resolver may have other builds of one pinned release.
  std::erase_if(suspects, [&](const std::string& name) {
    const bool has_builds = !is_python && catalog_.package(name) != nullptr;
    return stack.find(name) == nullptr ||
           (has_builds ? contains(stack.limits.fixed, name) : !stack.can_move(name));
  });
  std::ranges::stable_partition(suspects, [&](const auto& name) { return stack.can_move(name); });
  const auto moves_last = [&](const auto& name) {
    return is_requested(name) || !stack.can_move(name);
  };
  const auto step_back = [&](const std::string& name) {
    if (!moves_last(name) && catalog_.package(name) == nullptr) {
      remedies.push_back({RemedyKind::OlderDependency, name});
    }
  };

  if (!symptom.shown_by) {
    std::ranges::for_each(suspects, step_back);
    remedies.push_back({RemedyKind::OlderDependencies});
  }
  for (const auto& name : suspects) {
    if (!moves_last(name)) {
      remedies.push_back({RemedyKind::OtherRelease, name});
    }
  }
  if (symptom.shown_by == Trials::Scope::PythonCode) {
    for (const auto& name : former_sources_of(finding, stack)) {
      if (!contains(suspects, name)) {
        step_back(name);
      }
    }
  }
  if (cuda_major_of(finding)) {
    remedies.push_back({RemedyKind::CudaMajor});
  }
  for (const auto& name : suspects) {
    // The user would rather add a module than get an older release that does without it.
    if (moves_last(name) && !finding.is_cured_by_adding()) {
      remedies.push_back({RemedyKind::OtherRelease, name});
    }
  }
  return remedies;
}

std::optional<RemedyResult> Remedies::apply(const Remedy& remedy, const Symptom& symptom,
                                            const Stack& stack) {
  switch (remedy.kind) {
    case RemedyKind::Add:
      return add(symptom.finding, stack);
    case RemedyKind::KnownRanges:
      return hold_to_ranges(symptom.finding, stack);
    case RemedyKind::OtherRelease:
      return replace(remedy.package, symptom, stack);
    case RemedyKind::OlderDependency:
      return symptom.shown_by
                 ? search(remedy, symptom, stack)
                 : held_to_date(with_one_at_release_date(remedy.package, symptom.finding, stack,
                                                         alternatives_),
                                symptom.finding, stack);
    case RemedyKind::OlderDependencies:
      return go_back_with_all(symptom, stack);
    case RemedyKind::CudaMajor:
      break;
  }
  return with_cuda_major(symptom.finding, stack);
}

std::optional<RemedyResult> Remedies::replace(const std::string& name, const Symptom& symptom,
                                              const Stack& stack) {
  const check::Finding& finding = symptom.finding;
  const catalog::PackageFacts* facts = catalog_.package(name);
  const check::Topic topic = finding.code.topic;
  if (facts != nullptr && topic != check::Topic::PythonCode) {
    if (topic != check::Topic::MissingSymbol && topic != check::Topic::Interface) {
      return without_build(name, finding, stack);
    }
    // Each probe of a framework would download gigabytes.
    if (facts->companion_of.empty()) {
      return go_back(name, finding, stack);
    }
  }
  return symptom.shown_by ? search({RemedyKind::OtherRelease, name}, symptom, stack)
                          : go_back(name, finding, stack);
}

std::optional<RemedyResult> Remedies::add(const check::Finding& finding, const Stack& stack) {
  RemedyResult result{stack};
  for (const auto& requirement : additions_of(finding)) {
    project::LearnedConstraint learned = constraint_for(finding, stack, requirement);
    learned.is_added = true;
    learn(result, std::move(learned));
    const catalog::PackageFacts* facts = catalog_.package(requirement.name);
    if (result.stack.find(requirement.name) != nullptr ||
        (facts != nullptr && facts->role == catalog::PackageFacts::Role::Library)) {
      continue;
    }
    std::set<std::string> present;
    for (const auto& [name, member] : result.stack.members) {
      present.insert(name);
    }
    // The resolver would rather take an older release than move what is there.
    if (auto larger = alternatives_.with_newest(result.stack, requirement.name, present)) {
      result.stack = std::move(*larger);
    } else {
      result.is_foreseen = false;
    }
  }
  return result;
}

std::optional<RemedyResult> Remedies::hold_to_ranges(const check::Finding& finding,
                                                     const Stack& stack) {
  RemedyResult result{stack};
  const auto ranges = known_ranges_of(finding);
  for (const auto& range : ranges) {
    learn(result,
          constraint_for(finding, stack, {.name = range.name, .specifier = range.specifier}));
  }
  for (const auto& range : ranges) {
    const Stack::Member* member = result.stack.find(range.name);
    if (member == nullptr || result.stack.admits(range.name, member->version)) {
      continue;
    }
    auto moved = alternatives_.with_newest(result.stack, range.name, {finding.package});
    if (moved) {
      result.stack = std::move(*moved);
    } else if (alternatives_.has_only_small_sdists(range.name, result.stack)) {
      result.is_foreseen = false;
    } else {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<RemedyResult> Remedies::search(const Remedy& remedy, const Symptom& symptom,
                                             const Stack& stack) {
  const std::string& name = remedy.package;
  ReleaseSearch releases(alternatives_, trials_, symptom, stack, name);
  auto found = remedy.kind == RemedyKind::OlderDependency ? releases.back_to_its_date()
                                                          : releases.in_both_directions();
  // No probe reads an sdist. Still, the release that the failing package was written for is a
  // better bet than one from years before it, or than none.
  const auto user = counterpart_of(name, symptom.finding, stack);
  const index::Release* sdist = user && contains(symptom.finding.involved, name)
                                    ? alternatives_.small_sdist_of_date(name, stack, *user)
                                    : nullptr;
  if (sdist != nullptr && sdist->version < stack.find(name)->version &&
      (!found || found->release->version < sdist->version)) {
    return held_up_to(name, sdist->version, symptom.finding, stack);
  }
  if (!found) {
    return std::nullopt;
  }
  const python::Version& version = found->release->version;
  const bool is_newer = version > stack.find(name)->version;
  const python::Specifier range =
      is_newer ? python::Specifier::parse(">=" + version.without_local().text())
               : alternatives_.up_to(name, version);
  RemedyResult result{std::move(found->stack)};
  learn(result, constraint_for(found->finding, stack, {.name = name, .specifier = range}));
  if (is_newer) {
    // The resolver will take the newest, which may be too new.
    const Strings held = symptom.finding.packages();
    result.stack = alternatives_.with_newest(result.stack, name, {held.begin(), held.end()})
                       .value_or(result.stack);
  }
  return result;
}

// With nothing to probe by, this takes the release of the other package's date, or else the series
// before the one that failed.
std::optional<RemedyResult> Remedies::go_back(const std::string& name,
                                              const check::Finding& finding, const Stack& stack) {
  const Alternatives::Releases older = alternatives_.older(name, stack);
  const auto other = counterpart_of(name, finding, stack);
  const index::Release* release =
      other ? alternatives_.contemporary(name, alternatives_.of(name, stack), *other) : nullptr;
  if (std::ranges::count(older, release) == 0) {
    const python::Version series = stack.find(name)->version.truncated(2);
    const auto* before =
        find_where(older, [&](const auto* each) { return each->version < series; });
    if (before == nullptr) {
      return std::nullopt;
    }
    release = *before;
  }
  return held_up_to(name, release->version, finding, stack);
}

RemedyResult Remedies::held_up_to(const std::string& name, const python::Version& version,
                                  const check::Finding& finding, const Stack& stack) {
  RemedyResult result{.stack = stack, .is_foreseen = false};
  learn(result, constraint_for(finding, stack,
                               {.name = name, .specifier = alternatives_.up_to(name, version)}));
  return result;
}

// A framework is too large to move on a guess, so it goes back only where a trial can confirm that.
std::optional<RemedyResult> Remedies::go_back_with_all(const Symptom& symptom, const Stack& stack) {
  const check::Finding& finding = symptom.finding;
  const bool has_trial = symptom.shown_by == Trials::Scope::PythonCode;
  const auto stays = [&](const std::string& name) {
    const catalog::PackageFacts* facts = catalog_.package(name);
    return facts != nullptr && (!has_trial || facts->role == catalog::PackageFacts::Role::Library);
  };
  auto result =
      held_to_date(with_all_at_release_date(finding, stack, alternatives_, stays), finding, stack);
  if (result && has_trial) {
    result->is_foreseen = true;
  }
  return result;
}

std::optional<python::Version> Remedies::nearest_release(const std::string& name,
                                                         const Symptom& symptom, Stack stack) {
  std::erase_if(stack.limits.stated, [&](const auto& each) { return each.name == name; });
  auto ranges = known_ranges_of(symptom.finding);
  std::erase_if(ranges, [&](const auto& each) { return each.name != name; });
  std::ranges::copy(ranges, std::back_inserter(stack.limits.stated));
  const bool is_python = symptom.shown_by == Trials::Scope::PythonCode;
  if (!is_python && !ranges.empty()) {
    for (const auto& releases :
         {alternatives_.older(name, stack), alternatives_.newer(name, stack)}) {
      if (!releases.empty()) {
        return releases.front()->version;
      }
    }
    return std::nullopt;
  }
  // Advice is not worth a large download.
  const index::Release* own = alternatives_.find(name, stack.find(name)->version);
  const bool is_small =
      own != nullptr && own->wheel && !is_large(*own->wheel) && catalog_.package(name) == nullptr;
  if (!symptom.shown_by || (!is_python && !is_small)) {
    return std::nullopt;
  }
  const auto found =
      ReleaseSearch(alternatives_, trials_, symptom, std::move(stack), name).in_both_directions();
  return found ? std::optional(found->release->version) : std::nullopt;
}

}  // namespace sw::install
