#include "index/solver.hpp"

#include "util/hash.hpp"
#include "util/json.hpp"
#include "util/ranges.hpp"

namespace sw::index {

std::string SolveRequest::digest() const {
  const auto pin = [](const auto& each) { return each.first + "==" + each.second.text(); };
  const auto address = [](const net::Artifact& each) { return each.url.address(); };
  return sha256_hex(format_json(
      Json::array({platform.python.text(), platform.free_threaded, platform.arch,
                   platform.glibc.text(), transformed(requirements, &python::Requirement::text),
                   constraints, transformed(preferences, pin), transformed(extra_wheels, address),
                   excluded, kept_from_builds, from_source, any_source, without_dependencies,
                   only_binary, unread_placeholders, for_build})));
}

std::optional<python::Version> Solution::version_of(const std::string& name) const {
  return packages.contains(name) ? packages.at(name).version : std::nullopt;
}

std::set<std::string> Solution::dependencies_of(const std::string& name) const {
  std::set<std::string> found;
  for (Strings pending = {name}; !pending.empty();) {
    const auto parent = packages.find(pending.back());
    pending.pop_back();
    if (parent == packages.end()) {
      continue;
    }
    for (const auto& child : parent->second.needs) {
      if (found.insert(child).second) {
        pending.push_back(child);
      }
    }
  }
  return found;
}

Unresolvable::Unresolvable(const SolveConflict& conflict, const Strings& heading)
    : Unresolvable(join(concatenated(heading, conflict.steps), "\n  "), join(conflict.hints, "\n"),
                   conflict.packages, conflict.lacks_package) {}

}  // namespace sw::index
