#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/recipe.hpp"
#include "project/check_settings.hpp"
#include "project/indexes.hpp"
#include "project/pyproject/declared_project.hpp"
#include "project/sdk.hpp"
#include "python/file_rules.hpp"
#include "python/requirement.hpp"
#include "target/target.hpp"

namespace sw::project {

struct PackageSettings {
  bool skip = false;  // keep whatever the environment has
  bool from_source = false;
  std::string publisher;         // whose prebuilt wheel is wanted
  bool has_mode = false;         // `from` was given,
  bool inherits_mode = false;    // though only to the framework whose companion this package is
  bool is_only_in_flag = false;  // `--from` names it, and the manifest has no table for it
  std::optional<bool> cxx11_abi;
  bool mode_gave_abi = false;                 // so that another mode takes it away again
  std::optional<std::vector<gpu::Gpu>> gpus;  // the part of the fleet that it has to serve
  catalog::Recipe recipe;
  std::optional<SdkSettings> sdk;

  // Takes a value of `from` for that package.
  void set_mode(std::string_view value, const std::string& package,
                const catalog::Catalog& catalog);
};

// What `[build]` says besides its recipe keys. None of it changes what a build makes.
struct BuildSettings {
  bool with_cuda = false;
  std::vector<python::Version> pythons;
  std::string bazel_disk_cache;
  std::string bazel_remote_cache;
  std::optional<Url> bazel_mirror;

  // Takes a URL, or a folder that starts at `base`.
  void set_bazel_mirror(std::string_view text, const std::filesystem::path& base);
};

// What of the native packages goes into a prefix.
struct PrefixSettings {
  std::optional<std::filesystem::path> path;
  Strings drop;               // patterns
  bool package_files = true;  // those for CMake and pkg-config
  bool unversioned_links = true;
  std::vector<std::filesystem::path> bundle;
};

// A manifest as TOML. The parts that only some commands need, such as [matrix] and [uv], are read
// from here when they are needed.
struct ManifestFile {
  TomlValue document;  // of a pyproject.toml, only [tool.stackwright]
  std::filesystem::path folder;
  bool is_pyproject = false;

  std::string name() const;
  std::filesystem::path path() const { return folder / name(); }

  // The error for an extra or a group that is asked of a stackwright.toml.
  Error lacks_parts() const;

  static std::optional<ManifestFile> in_folder(const std::filesystem::path& folder);
  // The nearest one, from that absolute folder upward.
  static std::optional<ManifestFile> find(
      const std::filesystem::path& start = std::filesystem::current_path());
  // The manifest's GPU names may come from these, so they are read first.
  std::vector<std::filesystem::path> catalog_files() const;
};

// stackwright.toml, or a pyproject.toml that has [tool.stackwright].
struct Manifest {
  static constexpr std::string_view kFileName = "stackwright.toml";

  struct NamedTarget {
    target::TargetSpec target;
    std::vector<python::Requirement> requirements;
  };

  ManifestFile file;
  std::optional<python::Version> python;
  std::vector<python::Requirement> requirements;  // with those of the selected extras and groups
  std::optional<DeclaredProject> declared;        // set for a pyproject.toml
  bool vendor_indexes = true;
  std::vector<NamedTarget> targets;
  std::map<std::string, PackageSettings> packages;
  catalog::Recipe common_recipe;
  BuildSettings build;
  PrefixSettings prefix;
  std::vector<python::Requirement> constraints;
  python::FileRules file_rules;
  std::vector<Waiver> allowed;
  Strings imports;
  python::Specifier requires_python;
  IndexChoice indexes;
  std::string indexes_as_written;  // with no variable expanded; empty if there are none

  static Manifest read(const ManifestFile& file, const catalog::Catalog& catalog);

  void select(const PartChoice& choice);

  const NamedTarget* find_target(std::string_view name) const;
};

}  // namespace sw::project
