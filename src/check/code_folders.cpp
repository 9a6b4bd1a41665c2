#include "check/code_folders.hpp"

#include <set>

#include "check/inventory.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

constexpr int kDeepestFolder = 64;

// Fills in the folder's files, and returns its subfolders.
Strings list_code_folder(const FileTree& tree, const std::string& folder, int depth,
                         bool is_native_prefix, Strings& files) {
  Strings subfolders;
  for (const auto& [name, kind] : tree.list(folder)) {
    // A change is staged in .stackwright, and seen at its own place.
    if (name == "__pycache__" || name.ends_with(".dist-info") || name == ".git" ||
        name == ".stackwright") {
      continue;
    }
    const bool is_wanted = name.ends_with(".py") || is_shared_object_name(name) ||
                           (is_native_prefix && leaf_of(folder) == "bin");
    if (kind == FileTree::Kind::File && !is_wanted) {
      continue;
    }
    std::string path = path_in(folder, name);
    // Some tools link whole packages in. A link further down may lead anywhere.
    if (kind == FileTree::Kind::Folder ||
        (kind == FileTree::Kind::Link && depth < 2 && !is_native_prefix && tree.is_folder(path))) {
      subfolders.push_back(std::move(path));
    } else if (is_wanted) {
      files.push_back(std::move(path));
    }
  }
  return subfolders;
}

}  // namespace

std::vector<CodeFolder> list_code_folders(const FileTree& tree, const std::string& top, int depth,
                                          bool is_native_prefix) {
  // A thread is worth starting for this many folders.
  constexpr std::size_t kManyFolders = 16;
  std::vector<CodeFolder> folders;
  std::set<std::string> seen;
  // The folders of one depth are listed side by side.
  for (Strings level = {top}; !level.empty() && depth <= kDeepestFolder; ++depth) {
    std::vector<CodeFolder> listed(level.size());
    std::vector<Strings> subfolders(level.size());
    parallel_for(
        level.size(),
        [&](std::size_t i) {
          listed[i].real_path = tree.resolve(level[i]).value_or("");
          subfolders[i] =
              list_code_folder(tree, level[i], depth, is_native_prefix, listed[i].files);
        },
        level.size() >= kManyFolders ? usable_cores() : 1);
    level.clear();
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (seen.insert(listed[i].real_path).second) {
        folders.push_back(std::move(listed[i]));
        append(level, subfolders[i]);
      }
    }
  }
  return folders;
}

}  // namespace sw::check
