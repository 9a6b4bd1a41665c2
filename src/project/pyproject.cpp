#include "project/pyproject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "python/requirement.hpp"
#include "util/fs/files.hpp"

namespace sw::project {
namespace {

Strings normalised_keys(const std::optional<TomlValue>& table) {
  Strings names;
  if (!table) {
    return names;
  }
  for (const auto& [key, value] : table->entries()) {
    const std::string name = python::normalize_name(key);
    if (contains(names, name)) {
      throw value.error(fmt::format("`{}` is another spelling of a name above", key),
                        "merge the two lists");
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

std::optional<Pyproject> Pyproject::in_folder(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kFileName;
  return std::filesystem::exists(file) ? std::optional(Pyproject(file)) : std::nullopt;
}

std::optional<TomlValue> Pyproject::tool(const std::string& name) const {
  return document_.find_path({"tool", name});
}

std::optional<TomlValue> Pyproject::uv_setting(const std::string& key) const {
  return document_.find_path({"tool", "uv", key});
}

std::optional<TomlValue> Pyproject::field(const std::string& key) const {
  return document_.find_path({"project", key});
}

std::string Pyproject::name() const {
  const auto value = field("name");
  return value ? python::normalize_name(value->text()) : "";
}

bool Pyproject::is_dynamic(const std::string& key) const {
  const auto table = project();
  return table && contains(table->texts_at("dynamic"), key);
}

Strings Pyproject::dependencies(const Strings& extras) const {
  const auto table = project();
  if (!table) {
    return {};
  }
  Strings texts = table->texts_at("dependencies");
  for (const auto& [extra, list] : table->entries_at("optional-dependencies")) {
    if (contains(extras, python::normalize_name(extra))) {
      std::ranges::transform(list.items(), std::back_inserter(texts), &TomlValue::text);
    }
  }
  return texts;
}

python::Specifier Pyproject::requires_python() const {
  const auto value = field("requires-python");
  return value ? value->parsed(python::Specifier::parse) : python::Specifier();
}

ProjectParts Pyproject::parts() const {
  const ProjectParts stated{normalised_keys(field("optional-dependencies")),
                            normalised_keys(dependency_groups())};
  return stated.with({.groups = uv_setting("dev-dependencies") ? Strings{"dev"} : Strings()});
}

std::vector<TomlValue> Pyproject::items_of(const ProjectParts& part) const {
  std::vector<TomlValue> items;
  const auto add = [&](const std::optional<TomlValue>& list) {
    if (list) {
      std::ranges::move(list->items(), std::back_inserter(items));
    }
  };
  for (const auto& extra : part.extras) {
    add(find_by_name(field("optional-dependencies"), extra));
  }
  for (const auto& group : part.groups) {
    add(find_by_name(dependency_groups(), group));
    add(group == "dev" ? uv_setting("dev-dependencies") : std::nullopt);
  }
  return items;
}

void Pyproject::require_place_for(const ProjectParts& part) const {
  if (!part.groups.empty()) {
    return;
  }
  const std::string key = part.extras.empty() ? "dependencies" : "optional-dependencies";
  const std::string other_place = "a dependency group can take it, as with --dev";
  if (!project()) {
    throw document_.error("there is no [project] to list it in", other_place);
  }
  if (is_dynamic(key)) {
    throw field("dynamic")->error(
        fmt::format("`{}` is dynamic, so the build backend supplies it", key),
        "add it where the backend reads them\n" + other_place);
  }
}

std::optional<python::Version> pinned_python(const fs::path& folder) {
  const fs::path pin = folder / ".python-version";
  for (const auto& line : split_lines(fs::is_regular_file(pin) ? read_text_file(pin) : "")) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      const auto version = python::Version::try_parse(trim(line));
      return version && version->release().size() > 1 ? version : std::nullopt;
    }
  }
  return std::nullopt;
}

std::optional<TomlValue> find_by_name(const std::optional<TomlValue>& table,
                                      const std::string& name) {
  if (table) {
    for (const auto& [key, value] : table->entries()) {
      if (python::normalize_name(key) == name) {
        return value;
      }
    }
  }
  return std::nullopt;
}

}  // namespace sw::project
