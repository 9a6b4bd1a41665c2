// An older release often needs older neighbours, and would fail beside the staged ones for that
// reason alone. Asking uv for each probe would be slow, so with_release() moves the neighbours
// greedily, each a few times at most. That is good enough to judge one finding by. What is
// installed always comes from a real resolution, and is checked again.

#include "install/repair/stack.hpp"

#include <algorithm>

#include "util/ranges.hpp"

namespace sw::install {
namespace {

python::Specifier demand_on(const std::string& name,
                            const std::vector<python::Requirement>& requirements) {
  python::Specifier all;
  for (const auto& requirement : requirements) {
    if (requirement.name == name) {
      all = all.intersection(requirement.specifier);
    }
  }
  return all;
}

bool wants_newer_than(const python::Specifier& demand, const python::Version& version) {
  const auto newer = python::Specifier::parse(">" + version.without_local().text());
  return !demand.admits(version) && demand.intersection(newer).can_be_met();
}

bool is_required(const std::string& name, const Stack& stack, const std::set<std::string>& apart) {
  return contains(stack.limits.requested, name) ||
         std::ranges::any_of(stack.members, [&](const auto& each) {
           return !apart.contains(each.first) &&
                  find_by(each.second.requirements, name, &python::Requirement::name) != nullptr;
         });
}

// The requested packages, and those that nothing requires.
Strings tops_of(const Stack& stack) {
  std::set<std::string> required;
  for (const auto& [name, member] : stack.members) {
    for (const auto& requirement : member.requirements) {
      required.insert(requirement.name);
    }
  }
  Strings tops = stack.limits.requested;
  for (const auto& [name, member] : stack.members) {
    if (!required.contains(name)) {
      tops.push_back(name);
    }
  }
  return tops;
}

// A resolution would leave out what only the replaced releases needed, so that demands nothing.
void silence_unneeded(Stack& stack, const Stack& before) {
  const Strings tops = tops_of(before);
  const Strings needed = stack.closure_of_all(tops);
  for (const auto& name : before.closure_of_all(tops)) {
    if (!contains(needed, name) && stack.find(name) != nullptr) {
      stack.members.at(name).requirements.clear();
    }
  }
}

bool has_small_sdist(const index::Release& release) {
  constexpr std::uint64_t kSmallSdist = 500'000;
  return release.sdist && release.sdist->size.value_or(0) < kSmallSdist;
}

}  // namespace

const Stack::Member* Stack::find(const std::string& name) const {
  const auto found = members.find(name);
  return found != members.end() ? &found->second : nullptr;
}

bool Stack::can_move(const std::string& name) const {
  return !contains(limits.fixed, name) && !demand_on(name, limits.stated).pin();
}

bool Stack::admits(const std::string& name, const python::Version& version) const {
  return demand_on(name, limits.stated).admits(version);
}

Strings Stack::dependencies_of(const std::string& name) const {
  Strings names;
  if (const Member* member = find(name)) {
    for (const auto& requirement : member->requirements) {
      add_once(names, requirement.name);
    }
  }
  std::erase_if(names, [&](const std::string& each) { return find(each) == nullptr; });
  return names;
}

Strings Stack::closure_of_all(Strings names) const {
  for (std::size_t next = 0; next < names.size(); ++next) {
    for (const auto& more : dependencies_of(names[next])) {
      add_once(names, more);
    }
  }
  return names;
}

Strings Stack::requests_for(const std::string& name) const {
  Strings requests = limits.requested;
  std::erase_if(requests, [&](const std::string& each) {
    return find(each) == nullptr || !contains(closure_of(each), name);
  });
  return requests;
}

Alternatives::Alternatives(TargetSession& target)
    : catalog_(target.session().catalog()),
      index_(*target.clients().index, target.platform()),
      times_(*target.clients().index),
      markers_(python::MarkerEnvironment::of_cpython(target.platform().python,
                                                     target.platform().arch)) {}

Alternatives::Releases Alternatives::of(const std::string& name, const Stack& stack) {
  Releases releases;
  if (contains(stack.limits.fixed, name)) {
    return releases;
  }
  const python::Specifier demand = demand_on(name, stack.limits.stated);
  // Some packages publish nothing else, as OpenTelemetry's instrumentations do.
  const Stack::Member* own = stack.find(name);
  const bool takes_prereleases = own != nullptr && own->version.is_prerelease();
  for (const index::Release& release : index_.releases(name)) {
    if (release.wheel && !release.yanked &&
        (takes_prereleases || !release.version.is_prerelease()) && demand.admits(release.version)) {
      releases.push_back(&release);
    }
  }
  return releases;
}

Alternatives::Releases Alternatives::older(const std::string& name, const Stack& stack) {
  Releases releases = of(name, stack);
  const python::Version own = stack.find(name)->version.without_local();
  std::erase_if(releases, [&](const auto* each) { return each->version >= own; });
  return releases;
}

Alternatives::Releases Alternatives::newer(const std::string& name, const Stack& stack) {
  Releases releases = of(name, stack);
  const python::Version own = stack.find(name)->version.without_local();
  std::erase_if(releases, [&](const auto* each) { return each->version.without_local() <= own; });
  std::ranges::reverse(releases);
  return releases;
}

bool Alternatives::has_only_small_sdists(const std::string& name, const Stack& stack) {
  const index::Release* newest = find_where(index_.releases(name), [&](const auto& each) {
    return each.sdist && !each.yanked && stack.admits(name, each.version);
  });
  return newest != nullptr && has_small_sdist(*newest) && !contains(stack.limits.fixed, name) &&
         of(name, stack).empty();
}

const index::Release* Alternatives::small_sdist_of_date(
    const std::string& name, const Stack& stack, const project::LearnedConstraint::Release& other) {
  Releases releases;
  for (const index::Release& release : index_.releases(name)) {
    if ((release.wheel || release.sdist) && !release.yanked && !release.version.is_prerelease() &&
        stack.admits(name, release.version)) {
      releases.push_back(&release);
    }
  }
  const index::Release* release = contemporary(name, releases, other);
  return release != nullptr && !release->wheel && has_small_sdist(*release) ? release : nullptr;
}

const index::Release* Alternatives::find(const std::string& name, const python::Version& version) {
  const index::Release* same = index_.find(name, version);
  return same != nullptr ? same : index_.find(name, version.without_local());
}

python::Specifier Alternatives::up_to(const std::string& name, const python::Version& version) {
  std::string text = "<=" + version.without_local().text();
  for (const index::Release& release : index_.releases(name)) {
    const python::Version next = release.version.without_local();
    if (next > version.without_local() && !next.is_prerelease() && !release.yanked) {
      text = "<" + next.text();
    }
  }
  return python::Specifier::parse(text);
}

const index::Release* Alternatives::contemporary(const std::string& name, const Releases& releases,
                                                 const project::LearnedConstraint::Release& other) {
  return times_.newest_at(times_.of(other.name, other.version), name, releases);
}

std::vector<python::Requirement> Alternatives::requirements_of(
    const index::Release& release) const {
  const auto& metadata = index_.metadata(release);
  return metadata ? metadata->requirements_for(markers_) : std::vector<python::Requirement>();
}

bool Alternatives::brings_more(const index::Release& release, const Stack& stack) const {
  return std::ranges::any_of(requirements_of(release),
                             [&](const auto& each) { return stack.find(each.name) == nullptr; });
}

// A null release means that no release would do.
Alternatives::Changes Alternatives::changes_for_requirements(const Stack& stack,
                                                             const std::string& name) {
  Changes changes;
  for (const auto& requirement : stack.find(name)->requirements) {
    const Stack::Member* present = stack.find(requirement.name);
    const catalog::PackageFacts* facts = catalog_.package(requirement.name);
    // NVIDIA's libraries are large, and no Python code depends on their releases.
    if ((present != nullptr && requirement.specifier.admits(present->version)) ||
        (facts != nullptr && facts->role == catalog::PackageFacts::Role::Library)) {
      continue;
    }
    const Releases releases = of(requirement.name, stack);
    const auto* fit = find_where(
        releases, [&](const auto* each) { return requirement.specifier.admits(each->version); });
    // What is absent and has no wheel may yet be built.
    if (fit != nullptr || present != nullptr) {
      changes[requirement.name] = fit != nullptr ? *fit : nullptr;
    }
  }
  return changes;
}

Alternatives::Changes Alternatives::changes_for_dependents(const Stack& stack,
                                                           const std::string& name) {
  const python::Version& version = stack.find(name)->version;
  Changes changes;
  for (const auto& [dependent, member] : stack.members) {
    const python::Specifier demand = demand_on(name, member.requirements);
    if (demand.admits(version)) {
      continue;
    }
    // A package's demands rise from release to release.
    const bool is_too_new = wants_newer_than(demand, version);
    const Releases releases = is_too_new ? older(dependent, stack) : newer(dependent, stack);
    const auto fit = std::ranges::partition_point(releases, [&](const index::Release* each) {
      const python::Specifier its = demand_on(name, requirements_of(*each));
      return !its.admits(version) && wants_newer_than(its, version) == is_too_new;
    });
    changes[dependent] = fit != releases.end() ? *fit : nullptr;
  }
  return changes;
}

std::optional<Stack> Alternatives::with_release(Stack stack, const std::string& name,
                                                const index::Release& release,
                                                std::set<std::string> held) {
  // This spares reading the metadata of a release that cannot be had.
  held.erase(name);
  if (std::ranges::any_of(stack.members, [&](const auto& each) {
        return each.first != name && (held.contains(each.first) || !stack.can_move(each.first)) &&
               !demand_on(name, each.second.requirements).admits(release.version);
      })) {
    return std::nullopt;
  }
  constexpr int kMostMovesOfOne = 4;
  const Stack before = stack;
  std::map<std::string, int> moves;
  std::set<std::string> stuck;
  for (Changes pending = {{name, &release}}; !pending.empty();) {
    const auto change = pending.extract(pending.begin());
    const std::string& moved = change.key();
    if (held.contains(moved) || (change.mapped() == nullptr && !is_required(moved, before, {}))) {
      return std::nullopt;
    }
    if (change.mapped() == nullptr) {
      stuck.insert(moved);
      continue;
    }
    if (++moves[moved] > kMostMovesOfOne) {
      return std::nullopt;
    }
    held.insert(name);
    Stack::Member& member = stack.members[moved];
    member.version = change.mapped()->version;
    member.requirements = requirements_of(*change.mapped());
    member.wheel = change.mapped()->wheel;
    if (moved == name) {
      silence_unneeded(stack, before);
    }
    // A release's own requirements say more exactly than a search what goes with it.
    Changes more = changes_for_requirements(stack, moved);
    // A neighbour that asks for more than can be had has to give way itself.
    const auto* unmet = find_where(more, [&](const auto& each) {
      return each.second == nullptr || held.contains(each.first) || moves.contains(each.first);
    });
    if (unmet != nullptr && moved != name) {
      more = changes_for_dependents(stack, unmet->first);
    } else {
      more.merge(changes_for_dependents(stack, moved));
    }
    pending.merge(more);
  }
  // A package with no release that fits is no obstacle if the moves have left nothing that needs
  // it.
  if (std::ranges::any_of(stuck,
                          [&](const auto& each) { return is_required(each, stack, stuck); })) {
    return std::nullopt;
  }
  return stack;
}

std::optional<Stack> Alternatives::with_newest(const Stack& stack, const std::string& name,
                                               const std::set<std::string>& held) {
  for (const index::Release* release : of(name, stack)) {
    if (auto moved = with_release(stack, name, *release, held)) {
      return moved;
    }
  }
  return std::nullopt;
}

}  // namespace sw::install
