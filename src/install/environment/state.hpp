#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "env/installed.hpp"
#include "env/native.hpp"
#include "install/environment/record.hpp"

namespace sw::install {

// What an environment or a native prefix held when it was opened. An image starts from an empty
// one.
struct EnvironmentState {
  std::filesystem::path prefix;
  bool is_new = true;           // a venv has to be made
  bool is_native_only = false;  // a --prefix, which takes no Python packages
  // A new environment has it once its target is resolved. A native prefix has only its folders.
  python::Interpreter python;
  std::vector<env::InstalledPackage> installed;  // sorted by name
  std::vector<env::NativePackage> native;
  std::set<std::string> our_dist_infos;  // that we installed, whoever has replaced them since
  EnvironmentRecord record;

  // Throws if there is no environment yet.
  void require_existing() const;
  const env::InstalledPackage* find(const std::string& name) const;
  const env::NativePackage* find_native(const std::string& name) const;
  // All that the installed packages of these requests require, however indirectly, and also
  // through the extras that they ask for.
  std::vector<python::Requirement> dependencies_of(std::vector<python::Requirement> requests,
                                                   const python::MarkerEnvironment& markers) const;
  std::set<std::string> dependency_names_of(const std::set<std::string>& names,
                                            const python::MarkerEnvironment& markers) const;
};

}  // namespace sw::install
