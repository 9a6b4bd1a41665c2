#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "env/installed.hpp"
#include "env/layout.hpp"
#include "env/transaction/planned_file.hpp"

// Conda lists each package's files in conda-meta/NAME-VERSION-BUILD.json. A RECORD that it ships
// may be absent or out of date.

namespace sw::env {

struct CondaPackage {
  std::string record;  // its file in conda-meta, relative to the prefix like `files`
  PathSet files;

  // The files that go with its Python distribution: none if it has several of those, and never a
  // library in the prefix, which other packages may be linked to.
  PathSet files_of_distribution(const Layout& layout) const;
};

// The conda package that brought this distribution, if one did.
std::optional<CondaPackage> find_conda_package(const InstalledPackage& package, Layout& layout);

// Returns the names of the .dist-info and .egg-info folders that conda's records list.
std::set<std::string> metadata_folders_of_conda(const std::filesystem::path& prefix);

// Takes what is `gone` out of the records of the conda packages that brought `removed`. A record
// that has no file left is added to `gone`; the others are returned.
PlannedFiles plan_conda_records(const std::vector<InstalledPackage>& removed, PathSet& gone,
                                Layout& layout);

}  // namespace sw::env
