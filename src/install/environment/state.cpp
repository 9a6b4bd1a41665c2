#include "install/environment/state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::install {

void EnvironmentState::require_existing() const {
  if (is_new || !fs::exists(prefix)) {
    throw bad_input(fmt::format("there is no environment at {}", display_path(prefix)),
                    "name one with --env DIR, or activate it");
  }
}

const env::InstalledPackage* EnvironmentState::find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(
      installed, name, {},
      [](const auto& each) -> const std::string& { return each.metadata.name; });
  return found != installed.end() && found->metadata.name == name ? &*found : nullptr;
}

const env::NativePackage* EnvironmentState::find_native(const std::string& name) const {
  return find_by(native, name, &env::NativePackage::name);
}

std::vector<python::Requirement> EnvironmentState::dependencies_of(
    std::vector<python::Requirement> requests, const python::MarkerEnvironment& markers) const {
  std::vector<python::Requirement> dependencies;
  std::set<std::pair<std::string, Strings>> followed;
  while (!requests.empty()) {
    const python::Requirement next = std::move(requests.back());
    requests.pop_back();
    const env::InstalledPackage* package = find(next.name);
    if (package == nullptr || !followed.emplace(next.name, next.extras).second) {
      continue;
    }
    for (auto& need : package->metadata.requirements_for(markers.with_extras(next.extras))) {
      // An extra may stand for other extras of the same package.
      if (need.name != next.name) {
        dependencies.push_back(need);
      }
      requests.push_back(std::move(need));
    }
  }
  return dependencies;
}

std::set<std::string> EnvironmentState::dependency_names_of(
    const std::set<std::string>& names, const python::MarkerEnvironment& markers) const {
  const auto request = [](const std::string& name) { return python::Requirement{.name = name}; };
  const Strings found = transformed(dependencies_of(transformed(names, request), markers),
                                    &python::Requirement::name);
  return {found.begin(), found.end()};
}

}  // namespace sw::install
