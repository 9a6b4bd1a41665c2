#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "project/parts.hpp"
#include "python/specifier.hpp"
#include "util/toml.hpp"

namespace sw::project {

// A pyproject.toml. This is the one place that parses one and knows where its tables lie. A value
// is checked only when it is asked for, so a fault elsewhere in someone's file stops nothing.
class Pyproject {
 public:
  static constexpr std::string_view kFileName = "pyproject.toml";

  explicit Pyproject(const std::filesystem::path& file) : document_(TomlValue::read(file)) {}
  explicit Pyproject(TomlValue document) : document_(std::move(document)) {}
  // Nothing if the folder has none.
  static std::optional<Pyproject> in_folder(const std::filesystem::path& folder);

  std::optional<TomlValue> project() const { return document_.find("project"); }
  std::optional<TomlValue> build_system() const { return document_.find("build-system"); }
  std::optional<TomlValue> dependency_groups() const { return document_.find("dependency-groups"); }
  std::optional<TomlValue> tool(const std::string& name) const;
  // A key of [tool.uv].
  std::optional<TomlValue> uv_setting(const std::string& key) const;
  // A key of [project].
  std::optional<TomlValue> field(const std::string& key) const;

  // It is normalised, and empty if the file does not state one.
  std::string name() const;
  // Whether this key of [project] is left to the build backend.
  bool is_dynamic(const std::string& key) const;
  // What the project requires with these normalised extras, as written.
  Strings dependencies(const Strings& extras) const;
  python::Specifier requires_python() const;
  // Its extras and groups. uv's `dev-dependencies` belong to the group `dev`.
  ProjectParts parts() const;
  // The entries of one of them.
  std::vector<TomlValue> items_of(const ProjectParts& part) const;

  // Throws unless this extra or group, or else the dependencies, can be listed in the file.
  void require_place_for(const ProjectParts& part) const;
  // A key that is nearly one of those that we read would otherwise count for nothing.
  void refuse_misspelt_keys() const;

 private:
  TomlValue document_;
};

// The version in a folder's .python-version, which may also name something else, such as pypy3.10.
std::optional<python::Version> pinned_python(const std::filesystem::path& folder);

// The value of the key that normalises to `name`, in a table that may be absent.
std::optional<TomlValue> find_by_name(const std::optional<TomlValue>& table,
                                      const std::string& name);

}  // namespace sw::project
