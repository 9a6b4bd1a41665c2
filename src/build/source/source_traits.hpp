#pragma once

#include <optional>
#include <string>

#include "catalog/recipe_values.hpp"
#include "python/metadata.hpp"
#include "util/fs/tree.hpp"

namespace sw::build {

// What can be told of a project from its files, without running any of them.
struct SourceTraits {
  static SourceTraits of(const Tree& tree, const std::string& subdirectory);

  // Whether its build imports this Python package, asks for it, or has CMake look for it.
  bool builds_with(const std::string& package) const;
  bool has_cuda() const { return has_kernels || declares_cuda_extension; }
  bool only_calls_cuda() const { return declares_cuda_extension && !has_kernels; }

  fs::path folder;
  std::optional<catalog::BuildSystem> native_build_system;
  bool is_python = false;
  bool compiles = false;
  bool has_kernels = false;
  bool declares_cuda_extension = false;  // It may call CUDA's libraries and have no kernels.
  bool has_rust = false;
  bool has_configure = false;
  bool versioned_by_git = false;
  std::optional<python::Version> oldest_cmake;
  std::optional<python::Version> bazel;

  std::string backend = "setuptools.build_meta:__legacy__";
  Strings backend_path;
  Strings build_requires = {"setuptools", "wheel"};
  Strings imports;  // the top-level modules that its setup.py imports
  std::string name;
  std::optional<python::Version> version;
  bool has_static_project = false;  // uv can read its pyproject.toml without building anything
  std::optional<python::Metadata> metadata;  // of an sdist that promises not to change it
};

bool takes_version_from_git(const fs::path& folder);

}  // namespace sw::build
