// Flattens what a pyproject.toml needs into plain requirements. An extra or a group may include
// others, and [tool.uv.sources] may send a name to a folder, a repository or a member of the
// workspace. A member's own requirements are read in turn and listed beside it: a build backend
// knows nothing of sources, so its answer alone would fetch a stranger's package in place of
// another member.

#include "project/pyproject/pyproject_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/uv_indexes.hpp"
#include "util/fs/files.hpp"
#include "util/secrets.hpp"

namespace sw::project {
namespace {

constexpr std::size_t kMostNamedLists = 1'000;
constexpr std::size_t kDeepestNamedList = 32;

std::string both_markers(const std::string& outer, const std::string& inner) {
  if (outer.empty() || inner.empty()) {
    return outer + inner;
  }
  return fmt::format("({}) and ({})", outer, inner);
}

std::string remote_source_url(const TomlValue& source) {
  const std::string revision =
      source.text_at("rev", source.text_at("tag", source.text_at("branch")));
  std::string url = source.find("git") ? source.text_at("git") : source.at("url").text();
  if (source.find("git") && !url.starts_with("git+")) {
    url = "git+" + url;
  }
  if (!revision.empty()) {
    url += "@" + revision;
  }
  if (const std::string subdirectory = source.text_at("subdirectory"); !subdirectory.empty()) {
    url += "#subdirectory=" + subdirectory;
  }
  remember_token_of_direct_url(url);
  return url;
}

// The sources of a package, and the folder where their paths start.
struct PackageSources {
  std::vector<TomlValue> entries;
  fs::path base;
};

std::optional<PackageSources> sources_in(const Pyproject& pyproject, const fs::path& folder,
                                         const std::string& package) {
  const auto entry = find_by_name(pyproject.uv_setting("sources"), package);
  return entry ? std::optional(PackageSources{entry->items(), folder}) : std::nullopt;
}

Strings names_in_groups(const Pyproject& pyproject) {
  Strings names;
  for (const auto& item : pyproject.items_of({.groups = pyproject.parts().groups})) {
    if (!item.is_table()) {
      names.push_back(item.parsed(python::Requirement::parse).name);
    }
  }
  return names;
}

}  // namespace

PyprojectReader::PyprojectReader(const fs::path& file, const std::optional<UvWorkspace>& workspace,
                                 PyprojectNeeds& needs)
    : file_(file),
      folder_(absolute_path(file).parent_path()),
      pyproject_(file),
      workspace_(workspace),
      needs_(needs) {
  if (needs_.folders.insert(folder_).second) {
    pyproject_.refuse_misspelt_keys();
  }
}

bool PyprojectReader::open_list(const std::string& name, const std::string& marker) {
  const std::string list = fmt::format("{} {}", folder_.string(), name);
  if (contains(needs_.open_lists, list) || !needs_.visited.insert(list + " " + marker).second) {
    return false;
  }
  if (needs_.visited.size() > kMostNamedLists || needs_.open_lists.size() == kDeepestNamedList) {
    throw bad_input(
        fmt::format("{} leads to more than {} extras and groups, or {} within one another",
                    display_path(file_), kMostNamedLists, kDeepestNamedList),
        "have fewer of them include each other");
  }
  needs_.open_lists.push_back(list);
  return true;
}

void PyprojectReader::add_dependencies(const std::string& marker) {
  if (!open_list("dependencies", marker)) {
    return;
  }
  if (const auto list = pyproject_.field("dependencies")) {
    add_items(list->items(), {}, marker);
  }
  // Only the backend knows which of the local projects it will ask for, so all that no group
  // accounts for are taken.
  const auto sources = pyproject_.uv_setting("sources");
  if (sources && pyproject_.is_dynamic("dependencies")) {
    const Strings accounted_for = concatenated(names_in_groups(pyproject_), {pyproject_.name()});
    for (const auto& [key, source] : sources->entries()) {
      const std::string name = python::normalize_name(key);
      if (source.is_table() && (source.find("workspace") || source.find("path")) &&
          !contains(accounted_for, name)) {
        add_requirement({.name = name, .marker = marker}, {});
      }
    }
  }
  close_list();
}

void PyprojectReader::add_extra(const std::string& name, const std::string& marker) {
  const ProjectParts part{.extras = {python::normalize_name(name)}};
  PartChoice{.named = part}.among(pyproject_.parts(), {}, display_path(file_));
  if (open_list("extra " + part.extras[0], marker)) {
    parts_ = parts_.with(part);
    add_items(pyproject_.items_of(part), part, marker);
    close_list();
  }
}

void PyprojectReader::add_group(const std::string& name) {
  const ProjectParts part{.groups = {python::normalize_name(name)}};
  PartChoice{.named = part}.among(pyproject_.parts(), {}, display_path(file_));
  if (open_list("group " + part.groups[0], "")) {
    parts_ = parts_.with(part);
    add_items(pyproject_.items_of(part), part, "");
    close_list();
  }
}

void PyprojectReader::add_itself(const Strings& extras) {
  needs_.requirements.push_back({.name = pyproject_.name(),
                                 .extras = extras,
                                 .url = Url::of_file(folder_).address(),
                                 .editable = true});
}

void PyprojectReader::add_items(const std::vector<TomlValue>& items, const ProjectParts& part,
                                const std::string& marker) {
  const std::string own_name = pyproject_.name();
  for (const auto& item : items) {
    if (item.is_table()) {
      add_group(item.at("include-group").text());
      continue;
    }
    python::Requirement requirement = item.parsed([&](const std::string& text) {
      needs_.written_urls.add(text);
      return python::Requirement::parse_typed(text, folder_);
    });
    requirement.marker = both_markers(marker, requirement.marker);
    // "all = ['project[a,b]']" means those extras, not a package of that name on an index.
    if (own_name.empty() || requirement.name != own_name) {
      add_requirement(requirement, part);
    } else if (pyproject_.is_dynamic("optional-dependencies")) {
      add_itself(requirement.extras);
    } else {
      for (const auto& extra : requirement.extras) {
        add_extra(extra, requirement.marker);
      }
    }
  }
}

void PyprojectReader::add_requirement(const python::Requirement& requirement,
                                      const ProjectParts& part) {
  auto sources = sources_in(pyproject_, folder_, requirement.name);
  if (!sources && workspace_ && workspace_->root != folder_) {
    sources =
        sources_in(*Pyproject::in_folder(workspace_->root), workspace_->root, requirement.name);
  }
  if (!sources && workspace_ && workspace_->members.contains(requirement.name) &&
      requirement.url.empty()) {
    throw bad_input(
        fmt::format("{} needs {}, which is a member of the workspace and has no source",
                    display_path(file_), requirement.name),
        fmt::format("add {} = {{ workspace = true }} under [tool.uv.sources]", requirement.name));
  }
  bool is_replaced = false;
  for (const auto& source : sources.value_or(PackageSources()).entries) {
    source.allow_only({"git", "rev", "tag", "branch", "lfs", "url", "subdirectory", "path",
                       "editable", "package", "workspace", "index", "marker", "extra", "group"});
    if (!source.find("index") && source_applies_to(source, part)) {
      add_from_source(requirement, source, sources->base);
      is_replaced = is_replaced || !source.find("marker");
    }
  }
  if (!is_replaced) {
    needs_.requirements.push_back(requirement);
  }
}

void PyprojectReader::add_from_source(python::Requirement requirement, const TomlValue& source,
                                      const fs::path& base) {
  requirement.specifier = {};
  requirement.marker = both_markers(requirement.marker, source.text_at("marker"));
  const bool is_member = source.boolean_at("workspace");
  if (!is_member && !source.find("path")) {
    requirement.url = remote_source_url(source);
    needs_.requirements.push_back(requirement);
    return;
  }
  if (is_member && !(workspace_ && workspace_->members.contains(requirement.name))) {
    throw source.error(fmt::format("{} is not a member of the workspace", requirement.name),
                       "list its folder under `members` in [tool.uv.workspace]");
  }
  const fs::path path = is_member ? workspace_->members.at(requirement.name)
                                  : absolute_path(base / source.text_at("path"));
  requirement.url = Url::of_file(path).address();
  requirement.editable = source.boolean_at("editable", is_member);
  const auto other = Pyproject::in_folder(path);
  const auto stated = other ? other->uv_setting("package") : std::nullopt;
  const bool is_package = source.boolean_at("package", !stated || stated->boolean());
  if (is_member || !is_package) {
    add_local_project(requirement, is_package);
  } else {
    needs_.requirements.push_back(requirement);
  }
}

void PyprojectReader::add_local_project(const python::Requirement& requirement, bool is_package) {
  if (is_package) {
    needs_.requirements.push_back(requirement);
  }
  PyprojectReader other(*requirement.local_path() / Pyproject::kFileName, workspace_, needs_);
  other.add_dependencies(requirement.marker);
  for (const auto& extra : requirement.extras) {
    if (contains(other.pyproject_.parts().extras, extra)) {
      other.add_extra(extra, requirement.marker);
    }
  }
}

}  // namespace sw::project
