#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "model/catalog.hpp"
#include "model/manifest.hpp"

namespace sw {

// The nearest folder, from here upward, that has a manifest; without one, the working directory.
struct Project {
  std::filesystem::path root;
  Catalog catalog;
  std::optional<Manifest> manifest;

  static Project load(const std::vector<std::filesystem::path>& extra_catalog_files);

  const Manifest& require_manifest() const;
  Strings target_names() const;
  std::filesystem::path default_environment() const { return root / ".venv"; }
  std::filesystem::path lock_file(const Target& target) const;
};

std::filesystem::path default_cache_dir();

}  // namespace sw
