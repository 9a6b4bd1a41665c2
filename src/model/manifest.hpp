#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/requirement.hpp"
#include "model/target.hpp"

namespace sw {

struct PackageSettings {
  bool skip = false;  // keep whatever the environment has
  std::optional<bool> cxx11_abi;
  std::optional<std::vector<Gpu>> gpus;  // the part of the fleet that it has to serve
};

// stackwright.toml
struct Manifest {
  static constexpr std::string_view kFileName = "stackwright.toml";

  struct NamedTarget {
    Target target;
    std::vector<Requirement> requirements;
  };

  std::optional<Version> python;
  std::vector<Requirement> requirements;
  bool vendor_indexes = true;
  std::vector<NamedTarget> targets;
  std::map<std::string, PackageSettings> packages;

  // The manifest's GPU names may come from these, so they are read first.
  static std::vector<std::filesystem::path> catalog_files(const TomlValue& document,
                                                          const std::filesystem::path& folder);
  static Manifest from_toml(const TomlValue& document, const std::filesystem::path& folder,
                            const Catalog& catalog);

  const NamedTarget* find_target(std::string_view name) const;
};

}  // namespace sw
