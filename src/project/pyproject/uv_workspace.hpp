#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace sw::project {

// The projects that a [tool.uv.workspace] joins.
struct UvWorkspace {
  std::filesystem::path root;
  // Their folders, by name. The root is one of them if it has a [project].
  std::map<std::string, std::filesystem::path> members;

  // The workspace that has this folder as its root or as a member.
  static std::optional<UvWorkspace> of(const std::filesystem::path& folder);
};

}  // namespace sw::project
