#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "util/text.hpp"

namespace sw::util {

// Paths here are absolute, and plain strings: a check handles tens of thousands of them.
std::string folder_of(std::string_view path);
std::string leaf_of(std::string_view path);
std::string path_in(std::string_view folder, std::string_view name);
// Whether `path` is `folder` or lies below it.
bool lies_in(std::string_view path, std::string_view folder);

// The files that a check sees. Safe to share between threads.
class FileTree {
 public:
  enum class Kind { Missing, File, Folder, Link };

  struct Entry {
    Kind kind = Kind::Missing;
    std::string source;  // where a file can be read on this machine; what a link says
    std::uint64_t size = 0;
    std::int64_t modified = 0;  // nanoseconds
    std::int64_t changed = 0;
    std::uint64_t inode = 0;
    std::uint64_t links = 0;
    bool verified = false;  // its content is known to be what its package shipped
  };

  using Listing = std::map<std::string, Kind>;

  virtual ~FileTree() = default;

  // The path with no links left in it. Nothing if it leads nowhere.
  std::optional<std::string> resolve(const std::string& path) const;
  // These follow links.
  Entry stat(const std::string& path) const;
  Listing list(const std::string& folder) const;
  std::optional<std::string> read(const std::string& path) const;
  // The content of a file that stat() has found. A tree may keep it elsewhere than at `source`.
  virtual std::optional<std::string> content_of(const Entry& file) const;
  bool is_file(const std::string& path) const { return stat(path).kind == Kind::File; }
  bool is_folder(const std::string& path) const { return stat(path).kind == Kind::Folder; }
  // The paths that match, where each part of `pattern` may hold `*`.
  Strings glob(const std::string& folder, std::string_view pattern) const;
  // Whether this real path is known to hold a verified file, without a look at the disk.
  virtual bool is_verified(std::string_view /*path*/) const { return false; }

 protected:
  // Both are given paths whose folders hold no links.
  virtual Entry entry_at(const std::string& path) const = 0;
  virtual Listing entries_of(const std::string& folder) const = 0;

  static Entry entry_on_disk(const std::string& path);
  static Listing entries_on_disk(const std::string& folder);

 private:
  struct Place {
    std::string path;
    Entry entry;
  };

  Place follow(const std::string& path, int links_left) const;
  std::optional<std::string> resolve_folder(const std::string& folder, int links_left) const;

  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, std::optional<std::string>> real_folders_;
};

// This machine's files, or another system's that lie under `root`. `guest` is a folder of this
// machine that shows through at its own path: an environment that is to be taken there.
class FolderTree : public FileTree {
 public:
  explicit FolderTree(const std::filesystem::path& root = "/", std::string guest = {});

 protected:
  Entry entry_at(const std::string& path) const override;
  Listing entries_of(const std::string& folder) const override;

 private:
  std::string on_disk(const std::string& path) const;

  std::string root_;
  std::string guest_;
};

}  // namespace sw::util
