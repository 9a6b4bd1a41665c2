#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "util/fs/files.hpp"

namespace sw::cache {

// For each file of an entry that has been linked, the ctime at which it was known to be right.
// Whoever edits such a file can put its mtime back, but not its ctime. A new link changes the ctime
// too, so whoever makes one notes the new time. Safe to share between threads.
class LinkTimes {
 public:
  explicit LinkTimes(const fs::path& entry_folder);

  // Whether no edit through a link can have changed the file since it was known to be right.
  bool vouches_for(const struct stat& status) const;
  // The file was right when it had this status.
  void add(const struct stat& status);
  // A cache that cannot be written only costs time.
  void save() const;

 private:
  void load() const;

  fs::path path_;
  mutable std::mutex mutex_;
  mutable bool is_loaded_ = false;
  bool has_news_ = false;
  mutable std::unordered_map<ino_t, std::int64_t> times_;  // in nanoseconds
};

}  // namespace sw::cache
