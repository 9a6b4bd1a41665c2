#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "catalog/catalog.hpp"
#include "check/report.hpp"
#include "project/check_settings.hpp"
#include "target/target.hpp"
#include "util/fact_cache.hpp"
#include "util/fs/file_tree.hpp"

namespace sw::check {

struct CheckOptions {
  FactCache facts;
  // Left empty, these are found from the layout of the prefix.
  std::vector<std::filesystem::path> site_folders;
  std::filesystem::path python;
  // The tree holds the target's whole system, as with `--root`.
  bool tree_is_target = false;
  // That system's environment variables, as an image states them.
  std::map<std::string, std::string> variables;
  // Compare every file with its recorded hash, not only those that were written after installing.
  bool hash_everything = false;

  // Judge only this file, though with the environment around it.
  std::filesystem::path only_file;
  // What is checked has been taken out of its environment, as a wheel has, so the libraries that
  // its requirements would bring are unknown rather than missing.
  bool standalone = false;
  // Report only failures in Python code, and take every extension module to load.
  bool only_python_code = false;

  project::CheckSettings settings;
  // Where the settings' roots were named. A module among them is looked for here first.
  Strings import_folders;
};

// Judges the venv, conda environment, Python installation or plain folder at `prefix`. It runs
// none of the code there, and damaged files become findings.
Report check_environment(const FileTree& tree, const std::filesystem::path& prefix,
                         const target::Machine& target, const catalog::Catalog& catalog,
                         const CheckOptions& options = {});

}  // namespace sw::check
