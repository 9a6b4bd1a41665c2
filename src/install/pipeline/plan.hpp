#pragma once

#include <optional>
#include <set>
#include <vector>

#include "env/recovery/damage.hpp"
#include "install/environment/external_packages.hpp"
#include "install/environment/state.hpp"

namespace sw::install {

// Holds the libraries that the user has listed for a prefix. No real package can have this name.
inline const std::string kListedLibraries = "(bundled)";

// The difference between the native packages that are installed and those that are wanted.
struct NativePlan {
  Strings add;                                        // to be built
  std::vector<env::NativePackage> prebuilt;           // to be added as they are
  std::vector<env::NativePackage> remove;             // including those that are replaced
  std::vector<env::NativePackage> in_place;           // installed, and wanted as they are
  std::vector<env::NativePackage> prebuilt_in_place;  // where some of those came from
  std::vector<env::RestoredFiles> restored;

  bool empty() const {
    return add.empty() && remove.empty() && prebuilt.empty() && restored.empty();
  }
};

// The difference between an environment and a lock.
struct Plan {
  struct Addition {
    project::LockedPackage package;
    std::string origin;  // tells later whether what is installed is still this
    bool requested = false;
  };
  // A package that is installed as the lock has it.
  struct InPlace {
    Addition wanted;
    const env::InstalledPackage* installed = nullptr;  // in the EnvironmentState
  };

  std::vector<Addition> add;
  std::vector<env::InstalledPackage> remove;
  std::vector<project::LockedPackage> wanted;  // all of the lock that applies here
  NativePlan native;
  Strings notes;
  std::vector<InPlace> in_place;
  std::vector<env::RestoredFiles> restored;
  Strings unneeded;  // our packages that stay although the lock does not have them

  bool empty() const { return add.empty() && remove.empty() && restored.empty() && native.empty(); }
  // Returns the names of what has to be built.
  Strings builds(const python::WheelPlatform& platform) const;
};

// An origin is a text that changes whenever a package's files would. Working one out may read
// sources and plan a build, so plan() asks for only those that it needs.
class PackageOrigins {
 public:
  virtual ~PackageOrigins() = default;

  // Throws an incompatibility if the package has no file for the platform.
  virtual std::string of_files(const project::LockedPackage& package) = 0;
  virtual std::string of_build(const std::string& name) = 0;
  virtual std::string of_native_build(const std::string& name) = 0;
  // Returns the origin that the same wheel has if it came unverified from a trusted team cache.
  virtual std::string on_trust(const std::string& origin) = 0;
  // Whether the installed build, which has this origin, read what it would read now.
  virtual bool is_up_to_date(const std::string& name, const std::string& origin) = 0;
};

struct PlanOptions {
  const catalog::Catalog& catalog;
  python::WheelPlatform platform;
  std::string project;  // the folder that owns the native packages that it builds
  KeepOptions keep;
  Strings left_alone;  // builds that stay as they are, whatever has become of their sources
  Strings dropped;     // unneeded packages that must not stay
  std::optional<Strings> native_builds;                            // unset: all of the lock's
  std::optional<std::vector<env::NativePackage>> prebuilt_native;  // set for a bundle
};

// Reads and changes nothing itself. The result points into `state`.
Plan plan(const project::Lockfile& lock, const EnvironmentState& state, const PlanOptions& options,
          PackageOrigins& origins);

// An editable install points to this machine's folder, so what goes elsewhere takes a plain wheel.
project::Lockfile without_editable_installs(project::Lockfile lock);

}  // namespace sw::install
