#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "project/manifest.hpp"
#include "util/toml_edit/toml_editor.hpp"
#include "util/url_variables.hpp"

namespace sw::project {

// Spells a requirement for a file in `folder`. Each secret that was typed into its URL is left out,
// with a line in `warnings`.
std::string requirement_for_file(python::Requirement requirement,
                                 const std::filesystem::path& folder, const WrittenUrls& written,
                                 Strings& warnings);

// Adds requirements to the text of a project's file, and removes them. It writes nothing.
class RequirementEditor {
 public:
  // Edits the project's requirements, or else one extra or one group. In the folder of a member of
  // the workspace, the requirements and the extras are that member's.
  RequirementEditor(const Manifest& manifest, ProjectParts part);

  const std::filesystem::path& file() const { return file_; }
  const std::string& text() const { return editor_.text(); }
  const Strings& warnings() const { return warnings_; }

  // An entry for the same package and marker is updated, and keeps what `requirement` leaves open.
  void add(python::Requirement requirement, const WrittenUrls& written);
  // Removes each entry for that package, and throws if there is none.
  void remove(const std::string& name);

 private:
  std::vector<Strings> lists_of(const ProjectParts& part) const;
  std::vector<Strings> all_lists() const;
  // An item that includes another group comes back without a name.
  std::vector<python::Requirement> entries_of(const Strings& list) const;
  bool has_entry(const std::vector<Strings>& lists, const std::string& name) const;
  void move_place_to_sources(python::Requirement& requirement);
  Error not_listed(const std::string& name) const;

  ProjectParts part_;
  bool is_pyproject_;
  std::filesystem::path file_;
  TomlEditor editor_;
  Strings warnings_;
};

}  // namespace sw::project
