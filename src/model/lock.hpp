#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/artifact.hpp"
#include "model/catalog.hpp"
#include "model/target.hpp"
#include "model/wheel_name.hpp"

namespace sw {

struct LockedPackage {
  struct Directory {
    std::filesystem::path path;  // absolute
    bool editable = false;
  };
  struct Repository {
    Url url;
    std::string commit;
    std::string requested_revision;

    // Without secrets. The user name of an SSH login is none, and git needs it.
    std::string address() const;
  };

  std::string name;
  std::optional<Version> version;  // a source tree may have none
  std::string marker;
  Strings dependencies;

  // From an index.
  std::vector<Artifact> wheels;
  std::optional<Artifact> sdist;
  // Or named directly.
  std::optional<Artifact> archive;
  std::optional<Directory> directory;
  std::optional<Repository> repository;
  std::string subdirectory;

  // The best prebuilt file for that platform.
  const Artifact* wheel_for(const WheelPlatform& platform) const;
  bool is_direct() const { return archive || directory || repository; }
  // Not so for a package that a resolution found installed already.
  bool has_files() const { return is_direct() || sdist || !wheels.empty(); }
  // In a lock of ours, which names one file at most.
  const Artifact* only_file() const;
  std::string display() const;
};

// Releases of a package that were passed over, and why.
struct Rejection {
  std::string package;
  Strings versions;
  std::string reason;  // continues "torch 2.5.1 ..."

  std::optional<Version> and_all_from;

  bool covers(const std::string& name, const Version& version) const;
  // "2.14.1, 2.14.0: has no code for ...".
  std::string display() const;
};

// A PEP 751 lock. What follows `packages` is ours, under [tool.stackwright].
struct Lock {
  std::string requires_python;
  Strings environments;
  Strings default_groups;
  std::vector<LockedPackage> packages;

  std::optional<Target> target;
  Strings requests;
  std::string inputs;  // a digest of all that was declared, to tell when the lock is out of date
  std::optional<CudaLine> line;
  std::optional<Version> driver_needed;
  Strings kept;                // in the resolution, but left to whoever installed them
  Strings from_named_indexes;  // installed under index options on the command line
  std::vector<Rejection> rejections;

  // Relative paths in the file start at its folder.
  static Lock read(const std::filesystem::path& file, const Catalog& catalog);
  static std::vector<LockedPackage> read_packages(const TomlValue& document,
                                                  const std::filesystem::path& folder);
  std::string to_toml(const std::filesystem::path& folder) const;

  const LockedPackage* find(const std::string& name) const;
};

}  // namespace sw
