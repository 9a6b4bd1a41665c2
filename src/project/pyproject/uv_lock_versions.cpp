#include "project/pyproject/uv_lock_versions.hpp"

#include <algorithm>

#include "project/uv_indexes.hpp"
#include "python/requirement.hpp"
#include "util/fs/files.hpp"
#include "util/toml.hpp"

namespace sw::project {
namespace {

// A package is listed once for each range of Pythons and platforms that has another version of it.
bool is_locked_for(const TomlValue& package, const python::MarkerEnvironment& markers) {
  const Strings ranges = package.texts_at("resolution-markers");
  return ranges.empty() || std::ranges::any_of(ranges, [&](const std::string& marker) {
           return python::marker_holds(marker, markers);
         });
}

}  // namespace

std::map<std::string, python::Version> versions_in_uv_lock(
    const fs::path& project, const python::MarkerEnvironment& markers) {
  const auto workspace = find_uv_workspace(project);
  const fs::path file = (workspace ? workspace->parent_path() : project) / "uv.lock";
  std::map<std::string, python::Version> versions;
  if (!fs::exists(file)) {
    return versions;
  }
  for (const auto& package : TomlValue::read(file).items_at("package")) {
    if (package.find_path({"source", "registry"}) && is_locked_for(package, markers)) {
      versions.insert_or_assign(python::normalize_name(package.at("name").text()),
                                package.at("version").parsed(python::Version::parse));
    }
  }
  return versions;
}

}  // namespace sw::project
