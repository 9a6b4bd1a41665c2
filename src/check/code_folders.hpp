#pragma once

#include <string>
#include <vector>

#include "util/fs/file_tree.hpp"

namespace sw::check {

struct CodeFolder {
  std::string real_path;  // with no links in it
  Strings files;          // its Python sources and native files, by the path that led here
};

// Lists `top` and the folders below it. `depth` is how far `top` lies below its site folder. A
// folder that several links lead to is listed once.
std::vector<CodeFolder> list_code_folders(const FileTree& tree, const std::string& top, int depth,
                                          bool is_native_prefix);

}  // namespace sw::check
