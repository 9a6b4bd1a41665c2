#include "resolve/problem.hpp"

#include <algorithm>

#include "util/ranges.hpp"

namespace sw::resolve {

void Problem::add_settings(const project::Project& project, const project::Requests& configured) {
  const auto& manifest = project.manifest;
  settings = project.packages;
  allowed = project.check_settings().allowed;
  vendor_indexes = vendor_indexes && (!manifest || manifest->vendor_indexes);
  std::ranges::copy(configured.constraints, std::back_inserter(constraints));
  python::FileRules rules = configured.file_rules;
  rules.require_hashes = false;  // It is for installing, and a lock is how hashes get written.
  if (manifest) {
    common_recipe = manifest->common_recipe;
    std::ranges::copy(manifest->constraints, std::back_inserter(constraints));
    rules.add(manifest->file_rules);
  }
  rules.add(file_rules);
  file_rules = rules;
  std::erase_if(constraints,
                [&](const auto& each) { return !python::marker_holds(each.marker, markers()); });
}

python::WheelPlatform Problem::platform() const {
  return {target.python, free_threaded, target.arch, target.glibc};
}

python::MarkerEnvironment Problem::markers() const {
  return python::MarkerEnvironment::of_cpython(target.python, target.arch);
}

Strings Problem::request_texts() const {
  const python::MarkerEnvironment environment = markers();
  std::set<std::string> texts;
  for (const auto& request : requests) {
    if (python::marker_holds(request.marker, environment)) {
      texts.insert(python::Requirement{request.name, request.extras, request.specifier}.text());
    }
  }
  return {texts.begin(), texts.end()};
}

project::PackageSettings Problem::settings_for(const std::string& name) const {
  project::PackageSettings own =
      settings.contains(name) ? settings.at(name) : project::PackageSettings();
  for (const auto& request : requests) {
    if (request.config_settings.empty() || request.name != name) {
      continue;
    }
    for (const auto& [key, values] : request.config_settings) {
      own.recipe.state(&catalog::Recipe::config_settings)[key] =
          values.size() == 1 ? catalog::Setting(values[0]) : catalog::Setting(values);
    }
  }
  return own;
}

bool Problem::admits(const std::string& name, const python::Version& version) const {
  const auto allows = [&](const python::Requirement& each) {
    return each.name != name || each.specifier.admits(version);
  };
  return std::ranges::all_of(requests, allows) && std::ranges::all_of(constraints, allows);
}

bool Problem::is_preferred(const std::string& name, const python::Version& version) const {
  return preferences.contains(name) &&
         preferences.at(name).without_local() == version.without_local();
}

bool Problem::is_requested(const std::string& name) const {
  return std::ranges::find(requests, name, &python::Requirement::name) != requests.end();
}

bool Problem::is_pinned(const std::string& name) const {
  return is_fixed(name) || std::ranges::any_of(requests, [&](const python::Requirement& each) {
           return each.name == name && each.specifier.pin(true);
         });
}

bool Problem::has_rejected(const std::string& name) const {
  return std::ranges::find(rejected, name, &Rejection::package) != rejected.end();
}

const python::Metadata* Problem::find_external(const std::string& name) const {
  return find_by(external, name, &python::Metadata::name);
}

std::vector<python::Metadata> Problem::fixed() const {
  std::vector<python::Metadata> all = external;
  all.insert(all.end(), stubs.begin(), stubs.end());
  return all;
}

const python::Metadata* Problem::find_fixed(const std::string& name) const {
  const auto found = std::ranges::find(stubs, name, &python::Metadata::name);
  return found != stubs.end() ? &*found : find_external(name);
}

void prefer_locked_versions(std::map<std::string, python::Version>& preferences,
                            const project::Lockfile& lock) {
  for (const auto& package : lock.packages) {
    if (package.version && (!package.is_direct() || package.is_prebuilt())) {
      preferences[package.name] = *package.version;
    }
  }
}

}  // namespace sw::resolve
