#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "check/check.hpp"
#include "check/findings/fix.hpp"
#include "check/traceback/explain.hpp"
#include "util/process/process.hpp"

// Unlike the rest of the check, this runs the code of the packages.

namespace sw::check {

struct RootImport {
  std::string name;    // a module's, or a script's path
  Release package;     // whose main module it is; it has no name otherwise
  std::string folder;  // that Python searches first
  std::string file;    // of the user's own code, of which only the imports are run
};

// Returns the roots that check_environment would judge, without the optional ones.
std::vector<RootImport> roots_to_import(const FileTree& tree, const std::filesystem::path& prefix,
                                        const target::Machine& target,
                                        const catalog::Catalog& catalog,
                                        const CheckOptions& options);

struct ImportSettings {
  std::filesystem::path python;
  std::chrono::seconds time_limit;  // for each root
  VariableChanges variables;
};

// Imports each root in a process of its own, with no network where the kernel allows that.
std::vector<ObservedFailure> import_for_real(const std::vector<RootImport>& roots,
                                             const ImportSettings& settings);

// Whether it failed for want of a GPU, a driver or the network, and so may work on the target.
bool is_inconclusive(const ObservedFailure& failure, const catalog::Catalog& catalog);

}  // namespace sw::check
