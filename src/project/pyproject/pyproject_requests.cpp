// What `install` and `init` take from a pyproject.toml that they are given.

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "project/pyproject/pyproject_reader.hpp"
#include "project/requests.hpp"
#include "project/uv_indexes.hpp"
#include "util/fs/files.hpp"

namespace sw::project {
namespace {

void add_uv_settings(Requests& requests, const fs::path& file, const ProjectParts& parts) {
  const UvTies found = read_uv_ties(file, parts);
  if (found.undeclared) {
    throw Error(*found.undeclared);
  }
  requests.indexes.add_weaker({.ties = found.ties});
  for (const auto& each : uv_project_tables(file)) {
    if (std::ranges::count(requests.uv_tables, each.folder, &UvConfigTable::folder) > 0) {
      continue;
    }
    requests.uv_tables.push_back(each);
    requests.add_constraint_dependencies(each.table, each.folder);
    for (const auto& index : each.table.items_at("index")) {
      requests.written_urls.add(index.text_at("url"));
    }
    add_uv_indexes(requests.project_indexes, each.table, each.folder);
    requests.project_indexes.prereleases |= each.table.text_at("prerelease") == "allow";
  }
}

void add_from_pyproject(Requests& requests, const fs::path& file,
                        const std::function<void(PyprojectReader&)>& read) {
  const auto workspace = UvWorkspace::of(absolute_path(file).parent_path());
  PyprojectNeeds needs{.written_urls = requests.written_urls};
  PyprojectReader reader(file, workspace, needs);
  read(reader);
  std::ranges::move(needs.requirements, std::back_inserter(requests.requirements));
  requests.written_urls = needs.written_urls;
  add_uv_settings(requests, file, reader.parts());
}

}  // namespace

python::Requirement Requests::parse_requirement(const std::string& text, const fs::path& base) {
  written_urls.add(text);
  return python::Requirement::parse_typed(text, base);
}

void Requests::add_pyproject(const fs::path& file, const Strings& extras, bool all_extras) {
  add_from_pyproject(*this, file, [&](PyprojectReader& reader) {
    const Pyproject& pyproject = reader.pyproject();
    if (!pyproject.project() || pyproject.is_dynamic("dependencies")) {
      throw bad_input(
          fmt::format("{} does not list its dependencies under [project]", display_path(file)),
          "install the project itself, with `-e .` or `.`");
    }
    reader.add_dependencies();
    for (const auto& extra : all_extras ? concatenated(pyproject.parts().extras, extras) : extras) {
      reader.add_extra(extra);
    }
  });
  add_requires_python(file);
}

void Requests::add_constraint_dependencies(const TomlValue& table, const fs::path& folder) {
  for (const auto& item : table.items_at("constraint-dependencies")) {
    constraints.push_back(
        item.parsed([&](const std::string& text) { return parse_requirement(text, folder); }));
  }
}

void Requests::add_requires_python(const fs::path& pyproject) {
  requires_python = requires_python.intersection(Pyproject(pyproject).requires_python());
}

void Requests::add_dependency_group(const fs::path& file, const std::string& group) {
  add_from_pyproject(*this, file, [&](PyprojectReader& reader) { reader.add_group(group); });
}

}  // namespace sw::project
