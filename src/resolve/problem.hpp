#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "project/lockfile.hpp"
#include "project/project.hpp"
#include "project/requests.hpp"
#include "python/marker.hpp"
#include "python/metadata.hpp"
#include "resolve/reason.hpp"

namespace sw::resolve {

// Everything that a resolution depends on, besides the catalog and the indexes.
struct Problem {
  std::vector<python::Requirement> requests;
  std::vector<python::Requirement> constraints;
  target::Target target;
  bool free_threaded = false;
  bool vendor_indexes = true;
  bool without_dependencies = false;
  std::vector<project::Waiver> allowed;  // A check with other waivers may have judged otherwise.
  bool use_check_results = true;         // whether what earlier checks have shown counts
  std::map<std::string, project::PackageSettings> settings;

  std::map<std::string, python::Version> preferences;  // taken wherever they still fit
  std::vector<python::Metadata> installed;  // may be chosen, whether or not an index has them
  std::vector<python::Metadata> external;   // installed, and part of every solution as they are
  std::vector<Rejection> rejected;          // as by a check of their binaries
  python::FileRules file_rules;
  catalog::Recipe common_recipe;  // the manifest's, for all source builds

  // The outer steps of a resolution fill these in for the inner ones.
  std::vector<python::Metadata> stubs;  // stand for source packages that we have read ourselves
  std::set<std::string> left_out;       // the solver does not see them, whoever requires them

  // Adds the project's package settings, and the constraints and file rules of the manifest and of
  // pip's and uv's settings. The target must be settled.
  void add_settings(const project::Project& project, const project::Requests& configured);

  python::WheelPlatform platform() const;
  python::MarkerEnvironment markers() const;
  // The requests that apply to the target, sorted and as a lock has them.
  Strings request_texts() const;
  project::PackageSettings settings_for(const std::string& name) const;
  // Whether the user's own requests and constraints allow this version.
  bool admits(const std::string& name, const python::Version& version) const;
  bool is_preferred(const std::string& name, const python::Version& version) const;
  bool is_requested(const std::string& name) const;
  // Whether the user has named its version, or it is fixed.
  bool is_pinned(const std::string& name) const;
  bool has_rejected(const std::string& name) const;
  const python::Metadata* find_external(const std::string& name) const;
  // The external packages and the stubs, whose versions the solver cannot change.
  std::vector<python::Metadata> fixed() const;
  const python::Metadata* find_fixed(const std::string& name) const;
  bool is_fixed(const std::string& name) const { return find_fixed(name) != nullptr; }
};

// Enters the version of each package that the lock has from an index or a publisher.
void prefer_locked_versions(std::map<std::string, python::Version>& preferences,
                            const project::Lockfile& lock);

}  // namespace sw::resolve
