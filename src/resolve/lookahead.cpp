#include "resolve/lookahead.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "index/platform_index.hpp"
#include "resolve/series_selection.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

const index::Release* likeliest_release(const python::Requirement& wanted, const Problem& problem,
                                        index::PlatformIndex& index) {
  const auto& releases = index.releases(wanted.name);
  const auto is_possible = [&](const index::Release& each) {
    return each.wheel && !each.yanked && !each.version.is_prerelease() &&
           wanted.specifier.admits(each.version) && problem.admits(wanted.name, each.version);
  };
  const index::Release* locked = find_where(releases, [&](const index::Release& each) {
    return problem.is_preferred(wanted.name, each.version) && is_possible(each);
  });
  return locked != nullptr ? locked : find_where(releases, is_possible);
}

std::vector<python::Requirement> likely_requirements(const python::Requirement& wanted,
                                                     const Problem& problem,
                                                     index::PlatformIndex& index) {
  const index::Release* release = likeliest_release(wanted, problem, index);
  const auto& metadata = release != nullptr ? index.metadata(*release) : std::nullopt;
  return metadata ? metadata->requirements_for(problem.markers().with_extras(wanted.extras))
                  : std::vector<python::Requirement>();
}

}  // namespace

void prefetch_gpu_packages(const Problem& problem, const catalog::Catalog& catalog,
                           index::PackageIndex& packages) {
  index::PlatformIndex index(packages, problem.platform());
  std::vector<python::Requirement> pending = problem.requests;
  for (const auto& [name, version] : problem.preferences) {
    if (has_gpu_builds(name, problem, catalog)) {
      pending.push_back({.name = name});
    }
  }
  std::set<std::string> seen;
  while (!pending.empty()) {
    std::vector<python::Requirement> level;
    for (auto& each : std::exchange(pending, {})) {
      if (catalog.package(each.name) != nullptr && each.url.empty() &&
          !problem.is_fixed(each.name) && !problem.left_out.contains(each.name) &&
          seen.insert(each.name).second) {
        level.push_back(std::move(each));
      }
    }
    index.prefetch_releases(transformed(level, &python::Requirement::name));
    for (const auto& each : level) {
      // A library's metadata is not needed otherwise, but extras stand for further libraries.
      if (has_gpu_builds(each.name, problem, catalog) || !each.extras.empty()) {
        std::ranges::move(likely_requirements(each, problem, index), std::back_inserter(pending));
      }
    }
  }
}

}  // namespace sw::resolve
