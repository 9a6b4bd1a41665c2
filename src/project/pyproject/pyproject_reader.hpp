#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "project/parts.hpp"
#include "project/pyproject.hpp"
#include "project/pyproject/uv_workspace.hpp"
#include "python/requirement.hpp"
#include "util/url_variables.hpp"

namespace sw::project {

// What readers have gathered from a pyproject.toml, and from the members that it leads to.
struct PyprojectNeeds {
  std::vector<python::Requirement> requirements;
  WrittenUrls written_urls;
  std::set<std::filesystem::path> folders;  // of the projects that were read

  // These keep lists that include each other from being read forever.
  Strings open_lists;
  std::set<std::string> visited;
};

// Reads PEP 621 dependencies and extras, and PEP 735 groups, under uv's sources.
class PyprojectReader {
 public:
  // `workspace` is the one that the file belongs to, if any. It has to outlive the reader.
  PyprojectReader(const std::filesystem::path& file, const std::optional<UvWorkspace>& workspace,
                  PyprojectNeeds& needs);

  const Pyproject& pyproject() const { return pyproject_; }
  // The extras and groups of this project that have been read, those that others include too.
  const ProjectParts& parts() const { return parts_; }

  // Each requirement that is added holds only under `marker`.
  void add_dependencies(const std::string& marker = {});
  void add_extra(const std::string& name, const std::string& marker = {});
  void add_group(const std::string& name);
  // Asks for the project itself, as an editable install.
  void add_itself(const Strings& extras);

 private:
  // Returns false if the list has been read already. Otherwise close_list() has to follow.
  bool open_list(const std::string& name, const std::string& marker);
  void close_list() { needs_.open_lists.pop_back(); }
  // `part` is the extra or group that the items are in, if any.
  void add_items(const std::vector<TomlValue>& items, const ProjectParts& part,
                 const std::string& marker);
  void add_requirement(const python::Requirement& requirement, const ProjectParts& part);
  void add_from_source(python::Requirement requirement, const TomlValue& source,
                       const std::filesystem::path& base);
  void add_local_project(const python::Requirement& requirement, bool is_package);

  std::filesystem::path file_;
  std::filesystem::path folder_;
  Pyproject pyproject_;
  const std::optional<UvWorkspace>& workspace_;
  PyprojectNeeds& needs_;
  ProjectParts parts_;
};

}  // namespace sw::project
