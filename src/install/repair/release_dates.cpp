// No trial can show a failure that only running the code shows, so there is nothing to bisect. But
// a package worked on the day of its release, with the dependencies of that day.

#include "install/repair/release_dates.hpp"

#include <algorithm>
#include <set>

#include "util/ranges.hpp"

namespace sw::install {
namespace {

void add_dependencies_of(const std::string& name, const Stack& stack, Strings& names) {
  for (const auto& requirement : stack.find(name)->requirements) {
    if (stack.find(requirement.name) != nullptr) {
      add_once(names, requirement.name);
    }
  }
}

// Returns the package and all that it needs, the nearest first.
Strings closure_of(const std::string& name, const Stack& stack) {
  Strings names = {name};
  for (std::size_t next = 0; next < names.size(); ++next) {
    add_dependencies_of(std::string(names[next]), stack, names);
  }
  return names;
}

// The package that fails may be a new release, which an old request has brought.
std::string oldest_request_for(const std::string& failing, const Stack& stack,
                               Alternatives& alternatives) {
  const auto time_of = [&](const std::string& name) {
    return alternatives.upload_time({name, stack.find(name)->version});
  };
  std::string oldest = failing;
  for (const auto& name : stack.limits.requested) {
    if (stack.find(name) != nullptr && contains(closure_of(name, stack), failing) &&
        !time_of(name).empty() && (time_of(oldest).empty() || time_of(name) < time_of(oldest))) {
      oldest = name;
    }
  }
  return oldest;
}

// A package stays if one of `held` needs it newer, since that would fail the whole resolution.
void take_back(const std::string& name, const std::set<std::string>& held, const Stack& before,
               DatedStack& dated, Alternatives& alternatives) {
  const index::Release* release =
      alternatives.contemporary(name, alternatives.of(name, dated.stack), dated.origin);
  const Stack::Member* member = before.find(name);
  const python::Version had = (member != nullptr ? member : dated.stack.find(name))->version;
  if (release == nullptr || release->version >= had.without_local()) {
    return;
  }
  if (auto moved = alternatives.with_release(dated.stack, name, *release, held)) {
    dated.stack = std::move(*moved);
    dated.ranges.push_back({.name = name, .specifier = alternatives.up_to(name, release->version)});
    dated.stack.limits.stated.push_back(dated.ranges.back());
  }
}

}  // namespace

std::optional<DatedStack> with_one_at_release_date(const std::string& name,
                                                   const check::Finding& finding,
                                                   const Stack& stack, Alternatives& alternatives) {
  if (stack.find(finding.package) == nullptr) {
    return std::nullopt;
  }
  for (const auto& origin :
       {finding.package, oldest_request_for(finding.package, stack, alternatives)}) {
    DatedStack dated{{origin, stack.find(origin)->version}, stack};
    take_back(name, {origin}, stack, dated, alternatives);
    if (!dated.ranges.empty()) {
      return dated;
    }
  }
  return std::nullopt;
}

std::optional<DatedStack> with_all_at_release_date(const check::Finding& finding,
                                                   const Stack& stack, Alternatives& alternatives,
                                                   const catalog::Catalog& catalog) {
  if (stack.find(finding.package) == nullptr) {
    return std::nullopt;
  }
  const std::string origin = oldest_request_for(finding.package, stack, alternatives);
  Strings names = closure_of(origin, stack);
  std::set<std::string> held = {origin};
  for (const auto& [name, member] : stack.members) {
    if (catalog.package(name) != nullptr || !contains(names, name)) {
      held.insert(name);
    }
  }
  DatedStack dated{{origin, stack.find(origin)->version}, stack};
  // An older release may have other dependencies, so the list grows as it is read.
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string name = names[next];
    if (!held.contains(name) && catalog.package(name) == nullptr) {
      take_back(name, held, stack, dated, alternatives);
      add_dependencies_of(name, dated.stack, names);
    }
  }
  return dated.ranges.empty() ? std::nullopt : std::optional(std::move(dated));
}

}  // namespace sw::install
