#pragma once

#include <list>
#include <optional>
#include <string>

#include "build/engine.hpp"
#include "index/platform_index.hpp"
#include "resolve/problem.hpp"
#include "resolve/services.hpp"

namespace sw::resolve {

// A package whose source we read ourselves, rather than leave it to uv.
struct SourcePackage {
  const std::string& name() const { return build.package.name; }
  // Whether only its build backend can say what it requires.
  bool is_unread() const {
    return !build.is_native && !metadata && !source->traits.has_static_project;
  }

  project::LockedBuild build;
  const build::FetchedSource* source = nullptr;
  catalog::Recipe recipe;
  std::optional<python::Metadata> metadata;
  std::string requested_as;  // the path or URL, if a request has one
  bool is_name_a_guess = false;
};

// Works out all that can be known of a source package without running its code.
class SourceReader {
 public:
  SourceReader(const Problem& problem, ResolveServices services, const project::Lockfile& earlier);

  // The `source` that the manifest or a recipe gives it, with ${version} still in it.
  std::optional<catalog::RecipeSource> stated_source(const std::string& name) const;
  std::optional<python::Version> stated_version(const std::string& name) const;
  bool has_native_recipe(const std::string& name) const;

  // From stated_source(), or else the index's sdist.
  SourcePackage read_named(const std::string& name, const std::optional<python::Version>& version);
  SourcePackage read_request(const python::Requirement& request);
  SourcePackage read(project::LockedPackage package);

  index::PlatformIndex& index() { return index_; }

 private:
  std::vector<catalog::Recipe> settings_of(const std::string& name, bool is_native) const;
  catalog::Recipe plain_recipe(const std::string& name,
                               const std::optional<python::Version>& version) const;
  const project::LockedPackage* earlier_entry(const std::string& name) const;
  bool contradicts_pin(const python::Version& found, const project::LockedPackage& entry) const;
  std::optional<python::Version> cuda_for_framework(const SourcePackage& package) const;
  std::optional<python::Metadata> stated_metadata(const SourcePackage& package);

  const Problem& problem_;
  ResolveServices services_;
  const project::Lockfile& earlier_;
  index::PlatformIndex index_;
};

}  // namespace sw::resolve
