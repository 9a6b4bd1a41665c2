#include "project/uv_indexes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/pyproject.hpp"
#include "python/requirement.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"
#include "util/url_variables.hpp"

namespace sw::project {
namespace {

std::optional<IndexTie> tie_to_named_index(const std::string& name,
                                           const std::vector<UvConfigTable>& tables) {
  if (const auto urls = urls_in_uv_variables({"UV_INDEX", "UV_DEFAULT_INDEX"}, name);
      !urls.empty()) {
    return IndexTie{.url = urls.front()};
  }
  for (const auto& [table, folder] : tables) {
    for (const auto& entry : table.items_at("index")) {
      if (entry.text_at("name") == name) {
        return IndexTie{.url = url_of_uv_index(entry, folder),
                        .is_flat = entry.text_at("format") == "flat"};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<UvConfigTable> uv_project_tables(const fs::path& pyproject) {
  std::vector<UvConfigTable> tables;
  const fs::path file = absolute_path(pyproject);
  for (const auto& each : {std::optional(file), find_uv_workspace(file.parent_path())}) {
    const auto table = each ? Pyproject(*each).tool("uv") : std::nullopt;
    if (table) {
      tables.push_back({*table, each->parent_path()});
    }
  }
  return tables;
}

Url with_named_credentials(const Url& index, const std::string& name) {
  const std::string prefix = "UV_INDEX_" + as_variable_name(name) + "_";
  const auto user = get_variable(prefix + "USERNAME");
  const auto password = get_variable(prefix + "PASSWORD");
  if (index.local_path() || (!user && !password)) {
    return index;
  }
  return index.with_user(user.value_or(""), password.value_or(""));
}

std::vector<Url> urls_in_uv_variables(const Strings& variables, const std::string& name,
                                      std::string_view separators) {
  std::vector<Url> urls;
  for (const auto& variable : variables) {
    for (const auto& item : split_words(get_variable(variable).value_or(""), separators)) {
      const auto equals = item.find('=');
      const bool named = equals < item.find_first_of(":/");
      const Url url = Url::of_location(named ? item.substr(equals + 1) : item, fs::current_path());
      if (name.empty() || item.starts_with(name + "=")) {
        urls.push_back(named ? with_named_credentials(url, item.substr(0, equals)) : url);
      }
    }
  }
  return urls;
}

Url url_of_uv_index(const TomlValue& entry, const fs::path& folder) {
  return with_named_credentials(Url::of_location(expand_variables(entry.at("url").text()), folder),
                                entry.text_at("name"));
}

void add_uv_indexes(IndexChoice& choice, const TomlValue& table, const fs::path& folder) {
  IndexChoice stated{.no_index = table.boolean_at("no-index")};
  for (const auto& entry : table.items_at("index")) {
    const Url url = url_of_uv_index(entry, folder);
    if (entry.boolean_at("explicit") && !entry.boolean_at("default")) {
      continue;
    }
    if (entry.text_at("format") == "flat") {
      stated.find_links.push_back(url);
    } else if (entry.boolean_at("default")) {
      stated.default_index = stated.default_index.value_or(url);
    } else {
      stated.extra_indexes.push_back(url);
    }
  }
  for (const auto& text : table.texts_at("index-url")) {
    stated.default_index = stated.default_index.value_or(Url::of_location(text, folder));
  }
  for (const auto& text : table.texts_at("extra-index-url")) {
    stated.extra_indexes.push_back(Url::of_location(text, folder));
  }
  for (const auto& text : table.texts_at("find-links")) {
    stated.find_links.push_back(Url::of_location(text, folder));
  }
  for (const auto& host : table.texts_at("allow-insecure-host")) {
    stated.trusted_hosts.push_back(contains(host, "://") ? split(host, '/').at(2) : host);
  }
  choice.add_weaker(stated);
}

std::optional<fs::path> find_uv_workspace(const fs::path& folder) {
  for (fs::path above = folder; above != above.root_path();) {
    above = above.parent_path();
    fs::path file = above / Pyproject::kFileName;
    if (!contains(try_read_file(file).value_or(""), "workspace")) {
      continue;
    }
    const auto uv = Pyproject(file).tool("uv");
    const auto workspace = uv ? uv->find("workspace") : std::nullopt;
    const auto lists_folder = [&](const char* key) {
      return std::ranges::any_of(workspace->texts_at(key), [&](const std::string& pattern) {
        return matches_glob(absolute_path(above / pattern), folder);
      });
    };
    if (workspace && lists_folder("members") && !lists_folder("exclude")) {
      return file;
    }
  }
  return std::nullopt;
}

bool source_applies_to(const TomlValue& source, const ProjectParts& parts) {
  const auto is_among = [&](const char* key, const Strings& chosen) {
    return !source.find(key) || std::ranges::any_of(chosen, [&](const std::string& each) {
      return python::normalize_name(each) == python::normalize_name(source.text_at(key));
    });
  };
  return is_among("extra", parts.extras) && is_among("group", parts.groups);
}

UvTies read_uv_ties(const fs::path& pyproject, const ProjectParts& parts) {
  const std::vector<UvConfigTable> tables = uv_project_tables(pyproject);
  UvTies found;
  Strings seen;
  for (const auto& each : tables) {
    for (const auto& [name, value] : each.table.entries_at("sources")) {
      const std::string package = python::normalize_name(name);
      if (contains(seen, package)) {
        continue;
      }
      seen.push_back(package);
      for (const auto& source : value.items()) {
        if (!source.find("index") || !source_applies_to(source, parts)) {
          continue;
        }
        const std::string index = source.text_at("index");
        if (const auto tie = tie_to_named_index(index, tables)) {
          found.ties.push_back({package, tie->url, tie->is_flat, source.text_at("marker")});
        } else if (!found.undeclared) {
          found.undeclared = source.error(
              fmt::format("[tool.uv.sources] pins {} to an index, `{}`, that is not declared",
                          package, index),
              fmt::format("add a [[tool.uv.index]] with name = \"{}\" and its url", index));
        }
      }
    }
  }
  return found;
}

}  // namespace sw::project
