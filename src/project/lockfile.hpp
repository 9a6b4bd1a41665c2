#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/recipe.hpp"
#include "net/artifact.hpp"
#include "project/indexes.hpp"
#include "project/learned_constraint.hpp"
#include "project/parts.hpp"
#include "project/sdk.hpp"
#include "python/wheel_name.hpp"
#include "target/target.hpp"

namespace sw::project {

struct LockedPackage {
  struct Directory {
    std::filesystem::path path;  // absolute
    bool editable = false;
  };
  struct Repository {
    Url url;
    std::string commit;
    std::string requested_revision;

    // It has no secrets. The user name for SSH is not one, and git needs it.
    std::string address() const;
  };

  std::string name;
  std::optional<python::Version> version;  // a source tree may have none
  std::string marker;
  Strings dependencies;

  // These come from an index.
  std::vector<net::Artifact> wheels;
  std::optional<net::Artifact> sdist;
  // These were named directly.
  std::optional<net::Artifact> archive;
  std::optional<Directory> directory;
  std::optional<Repository> repository;
  std::string subdirectory;
  // If set, we found `archive` ourselves: it is the wheel of this publisher of the catalog.
  std::string publisher;

  python::Specifier requires_python;

  // The best prebuilt file for that platform.
  const net::Artifact* wheel_for(const python::WheelPlatform& platform) const;
  bool is_direct() const { return archive || directory || repository; }
  bool is_prebuilt() const { return !publisher.empty(); }
  // This is false for a package that a resolution found installed already.
  bool has_files() const { return is_direct() || sdist || !wheels.empty(); }
  // Its sdist or archive, unless that is a wheel.
  const net::Artifact* source_archive() const;
  bool is_built_on(const python::WheelPlatform& platform) const {
    return wheel_for(platform) == nullptr &&
           (source_archive() != nullptr || directory || repository);
  }
  bool is_editable() const { return directory && directory->editable; }
  // A lock of ours names one file at most.
  const net::Artifact* only_file() const;
  std::string display() const;
};

// Where a local project's backend got its version and requirements from.
struct LockedMetadata {
  Strings files;  // from the project's folder; a name may be a pattern
  std::string files_digest;
  std::string variables_digest;  // of those that its scripts name; empty if none was set
  std::string requirements_digest;
};

// A package that is built from source, with all that decides how, so that a lock needs no manifest.
struct LockedBuild {
  // Its name and source. A Python package is among the lock's packages too.
  LockedPackage package;
  bool is_native = false;
  std::string extends;                        // the framework that it is compiled against
  std::optional<python::Version> cuda;        // of a framework, which has no other build to go by
  std::optional<std::vector<gpu::Gpu>> gpus;  // the part of the fleet that it has to serve
  std::vector<catalog::Recipe> settings;  // the manifest's: for all packages, and then for this one
  Strings build_requires;                 // pins
  std::optional<LockedSdk> sdk;           // set for a native package that is only unpacked
  std::optional<LockedMetadata> metadata;
};

// Programs from conda-forge: what was asked for, and each package as NAME=VERSION=BUILD.
struct ToolPin {
  Strings request;
  Strings packages;

  bool operator==(const ToolPin&) const = default;
};

// Releases of a package that were passed over, and why, in words for whoever reads the lock.
struct Rejection {
  std::string package;
  Strings versions;
  std::string reason;  // continues "torch 2.5.1 ..."

  bool covers(const std::string& name, const python::Version& version) const;
  // "2.14.1, 2.14.0: has no code for ...".
  std::string display() const;
};

// A PEP 751 lock. What follows `packages` is ours, under [tool.stackwright].
struct Lockfile {
  std::string requires_python;
  Strings environments;
  ProjectParts parts;  // that it can install; in a record, those that are installed
  Strings default_groups;
  std::vector<LockedPackage> packages;

  std::optional<target::TargetSpec> target;
  Strings requests;
  std::string inputs;  // a digest of all that was declared, to tell when the lock is out of date
  std::optional<catalog::CudaSeries> cuda_series;
  std::optional<python::Version> driver_needed;
  Strings external;  // in the resolution, but left to whoever installed them
  std::vector<Rejection> rejections;
  std::vector<LearnedConstraint> learned;
  std::vector<LockedBuild> builds;
  std::vector<ToolPin> tools;
  std::vector<UsedIndex> indexes;  // in the order that they were asked

  // Relative paths in the file start at its folder.
  static Lockfile read(const std::filesystem::path& file, const catalog::Catalog& catalog);
  static std::vector<LockedPackage> read_packages(const TomlValue& document,
                                                  const std::filesystem::path& folder);
  std::string to_toml(const std::filesystem::path& folder) const;

  const LockedPackage* find(const std::string& name) const;
  const LockedBuild* find_build(const std::string& name) const;
};

// The packages whose markers hold. Throws an incompatibility if the lock was not made for this
// Python or platform.
std::vector<LockedPackage> applicable_packages(const Lockfile& lock,
                                               const python::WheelPlatform& platform);
Strings native_builds_in(const Lockfile& lock);

}  // namespace sw::project
