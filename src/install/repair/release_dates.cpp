// No trial can show a failure that only running the code shows, so there is nothing to bisect. But
// a package worked on the day of its release, with the dependencies of that day.

#include "install/repair/release_dates.hpp"

#include <algorithm>
#include <set>

#include "util/ranges.hpp"

namespace sw::install {
namespace {

// The package that fails may be a new release, which an old request has brought.
std::string oldest_request_for(const std::string& failing, const Stack& stack,
                               Alternatives& alternatives) {
  const auto time_of = [&](const std::string& name) {
    return alternatives.upload_time({name, stack.find(name)->version});
  };
  std::string oldest = failing;
  for (const auto& name : stack.requests_for(failing)) {
    if (!time_of(name).empty() && (time_of(oldest).empty() || time_of(name) < time_of(oldest))) {
      oldest = name;
    }
  }
  return oldest;
}

// A series goes on getting fixes, also for newer Pythons, so its last release is the best bet.
const index::Release* last_of_series(const index::Release* release, const python::Version& failing,
                                     const Alternatives::Releases& releases) {
  for (const std::size_t parts : {1U, 2U}) {
    const python::Version series = release->version.truncated(parts);
    if (series != failing.truncated(parts)) {
      return *find_where(
          releases, [&](const auto* each) { return each->version.truncated(parts) == series; });
    }
  }
  return release;
}

enum class Aim { ReleaseOfDate, SeriesOfDate };

// A package stays if one of `held` needs it newer, since that would fail the whole resolution.
void take_back(const std::string& name, Aim aim, const std::set<std::string>& held,
               const Stack& before, DatedStack& dated, Alternatives& alternatives) {
  const Alternatives::Releases releases = alternatives.of(name, dated.stack);
  const index::Release* release = alternatives.contemporary(name, releases, dated.origin);
  const Stack::Member* member = before.find(name);
  const python::Version had = (member != nullptr ? member : dated.stack.find(name))->version;
  if (release == nullptr || release->version >= had.without_local()) {
    return;
  }
  if (aim == Aim::SeriesOfDate) {
    release = last_of_series(release, had, releases);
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
    take_back(name, Aim::SeriesOfDate, {origin}, stack, dated, alternatives);
    if (!dated.ranges.empty()) {
      return dated;
    }
  }
  return std::nullopt;
}

std::optional<DatedStack> with_all_at_release_date(
    const check::Finding& finding, const Stack& stack, Alternatives& alternatives,
    const std::function<bool(const std::string&)>& stays) {
  if (stack.find(finding.package) == nullptr) {
    return std::nullopt;
  }
  const std::string origin = oldest_request_for(finding.package, stack, alternatives);
  Strings names = stack.closure_of(origin);
  std::set<std::string> held = {origin};
  for (const auto& [name, member] : stack.members) {
    if (stays(name) || !contains(names, name)) {
      held.insert(name);
    }
  }
  DatedStack dated{{origin, stack.find(origin)->version}, stack};
  // An older release may have other dependencies, so the list grows as it is read.
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string name = names[next];
    if (!held.contains(name) && !stays(name)) {
      take_back(name, Aim::ReleaseOfDate, held, stack, dated, alternatives);
      for (const auto& more : dated.stack.dependencies_of(name)) {
        add_once(names, more);
      }
    }
  }
  return dated.ranges.empty() ? std::nullopt : std::optional(std::move(dated));
}

}  // namespace sw::install
