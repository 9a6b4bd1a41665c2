#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "cache/store.hpp"
#include "env/installed.hpp"
#include "env/layout.hpp"
#include "util/fs/files.hpp"
#include "util/text.hpp"

// A commit moves the old files into its work folder. That folder is then renamed to
// .stackwright/history-N, so keeping a change costs no copy. It holds:
//
//   change.json   a PastChange; a folder without it is left over, and may be deleted
//   old-I         the file or folder that was at `retired[I]`, less what the cache can supply

namespace sw::env {

struct PastPackage {
  std::string name;
  std::string version;
  // For a wheel that we installed and then removed: its hash, the site folder that it was in, and
  // the members that only the cache now has.
  std::string wheel_sha256;
  std::string site;
  Strings cached_members;

  static PastPackage of_added(const cache::StoredWheel& wheel);
  static PastPackage of_removed(const InstalledPackage& package, Layout& layout);
};

struct PastChange {
  static constexpr const char* kFileName = "change.json";

  fs::path folder;
  std::time_t time = 0;
  std::vector<PastPackage> added;
  std::vector<PastPackage> removed;
  Strings other_files;  // that it wrote and that belong to no added package
  Strings retired;
  std::optional<std::uint64_t> bytes;  // of the old files; unset until they have been trimmed

  // Where the old file or folder with this place in `retired` lies.
  std::string saved_path(std::size_t index) const;
  std::string to_json() const;
};

// Returns the changes that can be undone, the newest first. It ends before one that cannot be read,
// since changes can only be undone in order.
std::vector<PastChange> read_history(const fs::path& prefix);
// The same order, with the folders that are damaged or left over.
std::vector<fs::path> history_folders(const fs::path& prefix);
// The name for the folder of the next change.
fs::path next_history_folder(const fs::path& prefix);

}  // namespace sw::env
