#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/lock.hpp"
#include "store/store.hpp"
#include "workflow/remote.hpp"

namespace sw {

// From a locked package to a wheel: its own, or one built from its sdist, folder or repository.

// Changes whenever what would be installed changes. Throws a misfit if the package has no file
// for this platform.
std::string origin_of(const LockedPackage& package, const WheelPlatform& platform);

// A digest of the files from which a project's metadata comes.
std::string digest_project_metadata(const std::filesystem::path& folder);

// For direct_url.json; nothing for a package from an index.
std::optional<Json> direct_url_of(const LockedPackage& package);

class WheelSupplier {
 public:
  WheelSupplier(const Remote& remote, Store& store, std::filesystem::path cache_dir,
                WheelPlatform platform, Reporter& reporter);

  Artifact wheel_for(const LockedPackage& package, const std::string& origin);

 private:
  std::filesystem::path build(const LockedPackage& package, const std::filesystem::path& scratch);
  void check_out(const LockedPackage::Repository& repository,
                 const std::filesystem::path& folder) const;

  const Remote& remote_;
  Store& store_;
  std::filesystem::path cache_dir_;
  WheelPlatform platform_;
  Reporter& reporter_;
};

}  // namespace sw
