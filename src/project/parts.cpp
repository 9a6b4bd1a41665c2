#include "project/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "util/error.hpp"

namespace sw::project {
namespace {

Strings sorted_union(const Strings& first, const Strings& second) {
  std::set<std::string> names(first.begin(), first.end());
  names.insert(second.begin(), second.end());
  return {names.begin(), names.end()};
}

void require_offered(const Strings& names, const Strings& offered, std::string_view kind,
                     const std::string& owner) {
  for (const auto& name : names) {
    if (!contains(offered, name)) {
      throw bad_input(fmt::format("{} has no {} `{}`", owner, kind, name),
                      offered.empty() ? "" : fmt::format("it has {}", join_prose(offered)));
    }
  }
}

}  // namespace

bool ProjectParts::includes(const ProjectParts& other) const {
  return with(other) == with({});
}

bool ProjectParts::overlaps(const ProjectParts& other) const {
  return std::ranges::any_of(other.singly(), [&](const auto& each) { return includes(each); });
}

ProjectParts ProjectParts::with(const ProjectParts& other) const {
  return {sorted_union(extras, other.extras), sorted_union(groups, other.groups)};
}

std::vector<ProjectParts> ProjectParts::singly() const {
  std::vector<ProjectParts> each;
  each.reserve(extras.size() + groups.size());
  for (const auto& extra : extras) {
    each.push_back({.extras = {extra}});
  }
  for (const auto& group : groups) {
    each.push_back({.groups = {group}});
  }
  return each;
}

std::string ProjectParts::display() const {
  Strings phrases;
  for (const auto& extra : extras) {
    phrases.push_back(fmt::format("the extra `{}`", extra));
  }
  for (const auto& group : groups) {
    phrases.push_back(fmt::format("the group `{}`", group));
  }
  return join_prose(phrases);
}

Strings ProjectParts::options() const {
  Strings words;
  for (const auto& extra : extras) {
    append(words, {"--extra", extra});
  }
  for (const auto& group : groups) {
    append(words, {"--group", group});
  }
  return words;
}

std::string ProjectParts::marker() const {
  Strings terms;
  for (const auto& extra : extras) {
    terms.push_back(fmt::format("'{}' in extras", extra));
  }
  for (const auto& group : groups) {
    terms.push_back(fmt::format("'{}' in dependency_groups", group));
  }
  return join(terms, " or ");
}

ProjectParts PartChoice::among(const ProjectParts& offered, const Strings& defaults,
                               const std::string& owner) const {
  // PEP 751 lets a lock leave its default groups out of the list.
  const Strings groups = sorted_union(offered.groups, defaults);
  require_offered(named.extras, offered.extras, "extra", owner);
  require_offered(concatenated(named.groups, without_groups), groups, "dependency group", owner);
  ProjectParts chosen = named.with({.extras = all_extras ? offered.extras : Strings(),
                                    .groups = all_groups ? offered.groups : Strings()});
  chosen = chosen.with({.groups = default_groups ? defaults : Strings()});
  std::erase_if(chosen.groups, [&](const auto& name) { return contains(without_groups, name); });
  return chosen;
}

}  // namespace sw::project
