#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "model/lock.hpp"
#include "model/requirement.hpp"
#include "uv/settings.hpp"

namespace sw {

struct SolveRequest {
  WheelPlatform platform;
  std::vector<Requirement> requirements;  // uv settles the earlier ones first
  Strings constraints;
  std::map<std::string, Version> preferences;
  std::vector<Artifact> extra_wheels;  // offered beside what the indexes have
  Strings excluded;                    // left out, whoever requires them
  Strings from_source;                 // everything else must have a wheel,
  bool any_source = false;             // unless this is set
  bool without_dependencies = false;
};

struct Solution {
  struct Package {
    std::optional<Version> version;  // unset for a path or URL
    Strings required_by;
  };

  std::map<std::string, Package> packages;
  Strings unknown_extras;  // as uv words them
  std::string conflict;    // uv's account of why there is no solution

  bool found() const { return conflict.empty(); }
  std::optional<Version> version_of(const std::string& name) const;
  // Everything that `name` requires, directly or not.
  std::set<std::string> dependencies_of(const std::string& name) const;
};

// The one place that runs uv. Anything but a conflict is thrown.
class Uv {
 public:
  // `python` runs build backends; it need not be the target's version.
  Uv(IndexSettings settings, std::filesystem::path cache_dir, std::filesystem::path python);

  Solution solve(const SolveRequest& request) const;
  // The files of the same solution. Throws a misfit if there is none.
  std::vector<LockedPackage> lock(const SolveRequest& request) const;
  // The name of the package at a bare path or URL.
  std::string name_of(const Requirement& location, const WheelPlatform& platform) const;

  // In the order that uv asks them, its own default last.
  std::vector<Url> indexes() const;
  std::vector<Url> find_links() const;
  bool merges_indexes() const { return settings_.merge_indexes; }

  // From a project's folder or an sdist. Each returns the one wheel that it wrote to `output`.
  std::filesystem::path build_wheel(const std::filesystem::path& source,
                                    const std::filesystem::path& output) const;
  std::filesystem::path build_editable(const std::filesystem::path& project,
                                       const std::filesystem::path& output) const;

 private:
  Command command(Strings arguments, const std::vector<Url>& more_links = {}) const;
  ProcessResult compile(const SolveRequest& request, const std::string& output_name,
                        const std::filesystem::path& scratch) const;

  IndexSettings settings_;
  std::filesystem::path cache_dir_;
  std::filesystem::path python_;
};

}  // namespace sw
