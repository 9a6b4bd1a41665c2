#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "project/indexes.hpp"
#include "project/parts.hpp"
#include "python/requirement.hpp"

namespace sw::project {

// What a pyproject.toml that has [tool.stackwright] asks for.
struct DeclaredProject {
  // One extra or one group.
  struct Part {
    ProjectParts name;
    ProjectParts included;  // itself, and those that it names
    std::vector<python::Requirement> requirements;
  };

  std::filesystem::path folder;
  std::vector<python::Requirement> dependencies;  // with the project itself, if it is a package
  std::vector<Part> parts;
  Strings default_groups;
  std::vector<ProjectParts> conflicts;  // of each, only one may be installed
  // These conflict with others, or have an index of their own, and so cannot share a lock.
  ProjectParts separate;
  python::Specifier requires_python;
  std::optional<python::Version> python;  // from .python-version
  bool allows_prereleases = false;
  std::set<std::filesystem::path> folders;  // of this project, and of the members that it needs
  ProjectParts selected;                    // what this command installs

  static DeclaredProject read(const std::filesystem::path& folder);
  void select(const PartChoice& choice);

  ProjectParts offered() const;
  // What the project's usual lock tries to cover.
  ProjectParts shared() const;
  // The dependencies, and what these parts add.
  std::vector<python::Requirement> requirements_with(const ProjectParts& chosen) const;
  // Whether requirements_with() lists all that the project in this folder needs.
  bool lists_needs_of(const std::filesystem::path& project) const;
  // The packages that [tool.uv.sources] ties to an index, for the selected parts.
  std::vector<IndexTie> ties() const;

 private:
  ProjectParts included_by(const ProjectParts& chosen) const;
  void add_dynamic_extras(const PartChoice& choice);
};

}  // namespace sw::project
