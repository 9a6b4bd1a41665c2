#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "project/indexes.hpp"
#include "project/parts.hpp"

// Indexes as uv's files and variables state them.

namespace sw::project {

// A uv.toml or a [tool.uv] table, whose paths start at `folder`.
struct UvConfigTable {
  TomlValue table;
  std::filesystem::path folder;
};

// A project's own table, and then that of its workspace.
std::vector<UvConfigTable> uv_project_tables(const std::filesystem::path& pyproject);

// Adds the credentials that UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD give for `name`.
Url with_named_credentials(const Url& index, const std::string& name);

// Reads variables such as UV_INDEX, in which each item is URL or NAME=URL. With a `name`, it gives
// only the indexes of that name.
std::vector<Url> urls_in_uv_variables(const Strings& variables, const std::string& name = {},
                                      std::string_view separators = " \t\n");

// The URL of an entry of the `index` list.
Url url_of_uv_index(const TomlValue& entry, const std::filesystem::path& folder);
// Adds what a uv.toml or a [tool.uv] table states, as weaker than what `choice` has.
void add_uv_indexes(IndexChoice& choice, const TomlValue& table,
                    const std::filesystem::path& folder);

// The pyproject.toml of the uv workspace that lies above `folder`.
std::optional<std::filesystem::path> find_uv_workspace(const std::filesystem::path& folder);

// Whether an entry of [tool.uv.sources] holds when these are being installed.
bool source_applies_to(const TomlValue& source, const ProjectParts& parts);

struct UvTies {
  std::vector<IndexTie> ties;
  std::optional<Error> undeclared;  // for the first source that names an index that is not there
};
// The ties to indexes in the [tool.uv.sources] of a pyproject.toml, and of its workspace.
UvTies read_uv_ties(const std::filesystem::path& pyproject, const ProjectParts& parts);

}  // namespace sw::project
