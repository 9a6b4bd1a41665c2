#include "resolve/misnamed.hpp"

#include <fmt/format.h>

#include "index/platform_index.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

// A user who has asked for a source build, or has made one before, means this very package.
bool is_meant(const python::Requirement& request, const Problem& problem) {
  const std::string& name = request.name;
  return !request.url.empty() || problem.settings.contains(name) ||
         !problem.file_rules.allows(python::FileRules::Format::Wheel, name) ||
         problem.preferences.contains(name) || problem.is_fixed(name);
}

bool would_get_a_wheel(const std::string& name, const Problem& problem,
                       index::PackageIndex& pages) {
  index::PlatformIndex index(pages, problem.platform());
  const index::Release* newest = find_where(index.releases(name), [&](const index::Release& each) {
    return !each.yanked && problem.admits(name, each.version);
  });
  return newest != nullptr && newest->has_wheels;
}

}  // namespace

void refuse_misnamed_requests(const Problem& problem, const SolveServices& services) {
  std::map<std::string, std::string> advice;
  for (const auto& table : services.catalog.tables("misnamed")) {
    for (const auto& [name, text] : table.entries()) {
      advice[python::normalize_name(name)] = text.text();
    }
  }
  for (const auto& [name, text] : advice) {
    if (problem.settings_for(name).is_only_in_flag && problem.settings_for(name).from_source &&
        !problem.is_requested(name) && !problem.preferences.contains(name)) {
      throw bad_input(fmt::format("--from: {} is probably not the package that you mean", name),
                      text);
    }
  }
  for (const auto& request : problem.requests) {
    const auto found = advice.find(request.name);
    if (found != advice.end() && python::marker_holds(request.marker, problem.markers()) &&
        !is_meant(request, problem) && !would_get_a_wheel(request.name, problem, services.index)) {
      throw incompatible(
          fmt::format("{} has no wheel, and is probably not the package that you mean",
                      request.display()),
          fmt::format("{}\nto build it from source anyway, pass --no-binary {}", found->second,
                      request.name));
    }
  }
}

}  // namespace sw::resolve
