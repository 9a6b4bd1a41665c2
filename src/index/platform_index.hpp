#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "index/package_index.hpp"
#include "python/wheel_name.hpp"

namespace sw::index {

// One version on an index. Builds with different suffixes are different releases.
struct Release {
  python::Version version;
  std::optional<net::Artifact> wheel;  // the best for the platform
  bool has_wheels = false;             // for any platform
  std::optional<net::Artifact> sdist;
  bool yanked = false;
  std::string requires_python;             // set if that rules the platform out
  std::vector<net::Artifact> other_files;  // the wheels and sdists that fit, but less well
};

// The files of a PackageIndex, grouped into releases and ranked for one platform. uv solves; this
// is for judging releases and for explaining. Making one is cheap, since the pages are shared.
class PlatformIndex {
 public:
  struct Listing {
    long status = 0;
    std::vector<Release> releases;  // newest first
  };

  PlatformIndex(PackageIndex& index, python::WheelPlatform platform)
      : index_(index), platform_(std::move(platform)) {}

  const python::WheelPlatform& platform() const { return platform_; }

  // Newest first.
  const std::vector<Release>& releases(const std::string& name);
  const Release* find(const std::string& name, const python::Version& version);
  // Null unless the package is held to one index.
  const TiedPackage* find_tie(const std::string& name) const { return index_.find_tie(name); }
  // A package that is held to an index of the user's takes no vendor's build.
  bool allows_vendor_builds(const std::string& name) const;
  // From now on this object counts these releases as the user's own.
  void adopt(const std::string& name, const std::vector<Release>& more);
  // Asks one index alone.
  Listing list(const Url& index, const std::string& name) const;

  // Nothing if it cannot be had without downloading the wheel.
  const std::optional<python::Metadata>& metadata(const Release& release) const;
  // Fetches side by side what releases() is about to be asked for.
  void prefetch_releases(const Strings& names) const { index_.prefetch_listings(names); }
  // Fetches side by side what metadata() is about to be asked for.
  void prefetch(const std::vector<Release>& releases) const;

 private:
  PackageIndex& index_;
  python::WheelPlatform platform_;
  std::map<std::string, std::vector<Release>> releases_;
};

}  // namespace sw::index
