#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "catalog/catalog.hpp"
#include "project/check_settings.hpp"
#include "project/manifest.hpp"

namespace sw::project {

// The nearest folder, from here upward, that has a manifest; without one, the working directory.
struct Project {
  std::filesystem::path root;
  catalog::Catalog catalog;
  std::optional<Manifest> manifest;
  std::map<std::string, PackageSettings> packages;  // the manifest's, under the modes of --from
  std::vector<Waiver> allowed;                      // beside those of the manifest
  Strings imports;                                  // likewise
  std::vector<TracedNeed> needs;                    // that a traceback has shown

  // Each of `modes` is NAME=MODE. A project around the folder `near` outranks the working one.
  static Project load(const std::vector<std::filesystem::path>& extra_catalog_files,
                      const Strings& modes = {}, const std::filesystem::path& near = {});

  // Lays them over `packages`, and passes each framework's on to its companion packages.
  void set_modes(const Strings& modes);
  // `requests`, and the URLs of the manifest's sources, for the credentials in them.
  std::vector<python::Requirement> with_source_urls(
      std::vector<python::Requirement> requests) const;

  CheckSettings check_settings() const;
  // With the roots of the environment at `prefix`, which holds `contents`.
  CheckSettings check_settings(const std::filesystem::path& prefix, const Lockfile& contents) const;

  const Manifest& require_manifest() const;
  Strings target_names() const;
  // It is .venv, unless there is no manifest and an environment is activated.
  std::filesystem::path default_environment() const;
  std::filesystem::path lock_file(const target::TargetSpec& target,
                                  const std::string& variant = {}) const;
};

}  // namespace sw::project
