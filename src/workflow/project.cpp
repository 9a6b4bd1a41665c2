#include "workflow/project.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/process.hpp"

namespace sw {

Project Project::load(const std::vector<fs::path>& extra_catalog_files) {
  fs::path folder = fs::current_path();
  while (!fs::exists(folder / Manifest::kFileName)) {
    if (folder == folder.root_path()) {
      return {fs::current_path(), Catalog::load(extra_catalog_files), std::nullopt};
    }
    folder = folder.parent_path();
  }
  const TomlValue document = TomlValue::read(folder / Manifest::kFileName);
  std::vector<fs::path> files = Manifest::catalog_files(document, folder);
  files.insert(files.end(), extra_catalog_files.begin(), extra_catalog_files.end());
  Project project{folder, Catalog::load(files), std::nullopt};
  project.manifest = Manifest::from_toml(document, folder, project.catalog);
  return project;
}

const Manifest& Project::require_manifest() const {
  if (!manifest) {
    throw bad_input(fmt::format("there is no {} in this folder or above it", Manifest::kFileName),
                    "`stackwright init` writes one; `stackwright install` needs none");
  }
  return *manifest;
}

Strings Project::target_names() const {
  Strings names;
  if (manifest) {
    for (const auto& named : manifest->targets) {
      names.push_back(named.target.name);
    }
  }
  return names;
}

fs::path Project::lock_file(const Target& target) const {
  const bool several = manifest && manifest->targets.size() > 1 && !target.name.empty();
  return root / (several ? fmt::format("pylock.{}.toml", target.name) : "pylock.toml");
}

fs::path default_cache_dir() {
  if (const auto folder = get_variable("XDG_CACHE_HOME")) {
    return fs::path(*folder) / "stackwright";
  }
  if (const auto home = get_variable("HOME")) {
    return fs::path(*home) / ".cache/stackwright";
  }
  throw bad_input("HOME is not set, so there is no place for the cache",
                  "name one with --cache-dir or STACKWRIGHT_CACHE_DIR");
}

}  // namespace sw
