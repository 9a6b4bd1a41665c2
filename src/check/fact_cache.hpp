#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "check/file_tree.hpp"

namespace sw {

// What took long to learn about a file, under the hash that its package recorded for it. That
// hash says nothing of a later edit, so the key also holds the inode and the times that any write
// changes. A cache that cannot be read or written only costs time.
class FactCache {
 public:
  explicit FactCache(const std::filesystem::path& cache_dir);

  static std::string key(std::string_view fact, std::string_view recorded_hash,
                         const FileTree::Entry& file);
  std::optional<std::string> find(const std::string& key) const;
  void keep(const std::string& key, std::string_view value) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace sw
