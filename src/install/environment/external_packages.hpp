#pragma once

#include "install/environment/state.hpp"
#include "resolve/problem.hpp"

namespace sw::install {

// What to do about the packages that are installed already.
struct KeepOptions {
  bool exact = false;  // keep none that is not needed, whoever installed it,
  bool force = false;  // and not even a vendor's build
  bool reinstall = false;
  Strings reinstall_packages;  // normalised
  Strings uninstalled;         // normalised; these go, whoever installed them
  // Set by `install`, to the packages that it was given. It repairs only these, if there are any.
  std::optional<Strings> named;

  bool reinstalls(const std::string& name) const {
    return (reinstall && (!named || named->empty() || contains(*named, name))) ||
           contains(reinstall_packages, name);
  }
};

// A framework built by someone else than its makers, such as the torch in an NVIDIA image.
bool is_vendor_build(const env::InstalledPackage& package, const catalog::Catalog& catalog);

// Enters in `problem` what the environment has: other people's packages as pins, unless the
// requests name them, and the rest as what may stay if it still fits.
void respect_environment(resolve::Problem& problem, const EnvironmentState& state,
                         const KeepOptions& options, const catalog::Catalog& catalog);

// Enters the packages that the manifest says to skip.
void keep_skipped(resolve::Problem& problem, const EnvironmentState& state);

// Its metadata without the requirements that the environment breaks already, which are not ours to
// repair.
python::Metadata as_it_stands(const env::InstalledPackage& package, const EnvironmentState& state,
                              const resolve::Problem& problem);

}  // namespace sw::install
