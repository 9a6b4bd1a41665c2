#include "project/pyproject/uv_workspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "project/pyproject.hpp"
#include "project/uv_indexes.hpp"
#include "util/fs/files.hpp"

namespace sw::project {
namespace {

// `rest` holds the parts of a pattern, in which `**` stands for any number of folders.
void add_matching_folders(const fs::path& folder, std::span<const std::string> rest,
                          std::vector<fs::path>& found) {
  if (rest.empty()) {
    found.push_back(absolute_path(folder));
    return;
  }
  const std::string& part = rest.front();
  if (part.find_first_of("*?[") == std::string::npos) {
    add_matching_folders(folder / part, rest.subspan(1), found);
    return;
  }
  const bool is_deep = part == "**";
  if (is_deep) {
    add_matching_folders(folder, rest.subspan(1), found);
  }
  for (const auto& entry : list_folder(folder)) {
    const std::string name = entry.filename();
    const bool is_followed = !is_deep || !(fs::is_symlink(entry) || name.starts_with('.'));
    if (is_followed && matches_glob(part, name) && fs::is_directory(entry)) {
      add_matching_folders(entry, rest.subspan(is_deep ? 0 : 1), found);
    }
  }
}

std::vector<fs::path> folders_listed(const TomlValue& table, const char* key,
                                     const fs::path& root) {
  std::vector<fs::path> found;
  for (const auto& pattern : table.texts_at(key)) {
    add_matching_folders(pattern.starts_with('/') ? "/" : root, split_words(pattern, "/"), found);
  }
  return found;
}

std::optional<UvWorkspace> workspace_rooted_at(const fs::path& root) {
  const auto pyproject = Pyproject::in_folder(root);
  const auto table = pyproject ? pyproject->uv_setting("workspace") : std::nullopt;
  if (!table) {
    return std::nullopt;
  }
  const std::vector<fs::path> excluded = folders_listed(*table, "exclude", root);
  std::vector<fs::path> folders = folders_listed(*table, "members", root);
  std::erase_if(folders, [&](const auto& each) { return std::ranges::count(excluded, each) > 0; });
  folders.push_back(root);
  UvWorkspace workspace{root};
  for (const auto& folder : folders) {
    const auto member = Pyproject::in_folder(folder);
    if (!member || member->name().empty()) {
      continue;
    }
    const fs::path& first = workspace.members.try_emplace(member->name(), folder).first->second;
    if (first != folder) {
      throw table->error(fmt::format("{} and {} are both called {}", display_path(first),
                                     display_path(folder), member->name()),
                         "rename one of them, or list it under `exclude`");
    }
  }
  return workspace;
}

}  // namespace

std::optional<UvWorkspace> UvWorkspace::of(const fs::path& folder) {
  if (auto own = workspace_rooted_at(folder)) {
    return own;
  }
  const auto above = find_uv_workspace(folder);
  return above ? workspace_rooted_at(above->parent_path()) : std::nullopt;
}

}  // namespace sw::project
