#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "util/fs/relative_path.hpp"

namespace sw::util {

// Keeps the folder of the last path open, so that for a run of neighbours the kernel looks up one
// name each instead of a long path.
class FolderCursor {
 public:
  // For the system calls that end in `at`, which fail if the folder could not be opened.
  struct Place {
    // The place is valid as long as `path` is.
    static Place at(const std::string& path) { return {AT_FDCWD, path.c_str()}; }

    // Describes the path itself, even if it is a link.
    std::optional<struct stat> status() const {
      struct stat found{};
      return ::fstatat(folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 ? std::optional(found)
                                                                       : std::nullopt;
    }

    int folder;
    const char* name;
  };

  // Paths are relative to `root`, if there is one.
  explicit FolderCursor(std::string root = {}) : root_(std::move(root)) {}
  FolderCursor(const FolderCursor&) = delete;
  FolderCursor& operator=(const FolderCursor&) = delete;
  ~FolderCursor() { close(); }

  // The place is valid until the next call, and as long as `path` is.
  Place reach(const std::string& path) {
    return reach(parent_of(path), path.c_str() + (path.size() - name_of(path).size()));
  }
  Place reach(std::string_view folder, const char* name) {
    if (folder_ != folder) {
      close();
      folder_ = folder;
      descriptor_ = ::open(child_of(root_, folder).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return {descriptor_, name};
  }

 private:
  void close() const {
    if (descriptor_ >= 0) {
      ::close(descriptor_);
    }
  }

  std::string root_;
  std::optional<std::string> folder_;
  int descriptor_ = -1;
};

}  // namespace sw::util
