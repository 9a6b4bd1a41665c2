// Hashing a whole entry on each use would be slower than installing it. So a file is read again
// only if
//
//   - its size, mode, owner or time differs, as after any usual edit;
//   - a hard link to it has been handed out, through which an edit may have put the time back, and
//     its ctime is not the one in the entry's LinkTimes; or
//   - the entry's `boot` names another boot than this one.

#include "cache/integrity.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "cache/link_times.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/folder_cursor.hpp"
#include "util/fs/links.hpp"
#include "util/fs/relative_path.hpp"
#include "util/workers.hpp"

namespace sw::cache {
namespace {

bool has_sealed_status(const struct stat& status, const TreeFile& file) {
  return status.st_mode == file.mode && status.st_mtim.tv_sec == file.modified_second() &&
         !was_written_through_link(status) && std::cmp_equal(status.st_size, file.size);
}

bool has_sealed_content(const std::string& root, const TreeFile& file) {
  const std::string path = child_of(root, file.path);
  try {
    if (file.kind == TreeFile::Kind::EmptyFolder) {
      return is_real_folder(path);
    }
    if (file.kind == TreeFile::Kind::Link) {
      std::error_code no_link;
      return fs::read_symlink(path, no_link) == file.content;
    }
    const auto status = status_of(path);
    return status && S_ISREG(status->st_mode) && std::cmp_equal(status->st_size, file.size) &&
           has_listed_content(path, file);
  } catch (const Error&) {
    return false;
  }
}

// What a file's status tells without its being read.
enum class FileState : char { Sound, Linked, Touched };

// Links and empty folders count as touched, since reading them costs no more than this.
std::vector<FileState> stat_files(const Entry& entry, uid_t owner, const LinkTimes& times) {
  constexpr std::size_t kFilesPerTurn = 500;
  const std::vector<TreeFile>& files = entry.files;
  const uid_t user = ::geteuid();
  std::vector<FileState> states(files.size(), FileState::Touched);
  parallel_for((files.size() + kFilesPerTurn - 1) / kFilesPerTurn, [&](std::size_t turn) {
    FolderCursor cursor(entry.root);
    const std::size_t end = std::min(files.size(), (turn + 1) * kFilesPerTurn);
    for (std::size_t index = turn * kFilesPerTurn; index < end; ++index) {
      const auto status = cursor.reach(files[index].path).status();
      if (files[index].is_regular() && status && has_sealed_status(*status, files[index]) &&
          (status->st_uid == owner || status->st_uid == user)) {
        states[index] = times.vouches_for(*status) ? FileState::Sound : FileState::Linked;
      }
    }
  });
  return states;
}

// The entry takes a copy of its own, and an environment that shares the old file keeps it as its
// user left it.
void seal_again(const Entry& entry, const TreeFile& file) {
  const fs::path path = entry.root / file.path;
  const fs::path copy = entry.folder() / fmt::format(".{:x}.tmp", std::random_device()());
  try {
    note_unflushed(entry.folder());
    const File fresh = create_entry_file(copy, file.is_program());
    copy_content(File(path, O_RDONLY), fresh);
    reseal(file, fresh);
    rename_path(copy, path);
  } catch (const Error&) {
    ::unlink(copy.c_str());  // A cache that is read-only or full still serves.
  }
}

}  // namespace

bool is_intact(const Entry& entry) {
  const std::string root = entry.root;
  const auto top = status_of(root);
  if (!top) {
    return false;
  }
  const std::vector<TreeFile>& files = entry.files;
  const fs::path boot_note = boot_note_of_entry(entry.folder());
  const bool is_doubted = try_read_file(boot_note).value_or(this_boot()) != this_boot();
  LinkTimes times(entry.folder());
  const std::vector<FileState> states = stat_files(entry, top->st_uid, times);
  std::vector<std::size_t> suspects;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (is_doubted || states[index] != FileState::Sound) {
      suspects.push_back(index);
    }
  }
  if (suspects.empty()) {
    return true;
  }

  // The largest go first, or one of them would end up being read alone.
  std::ranges::sort(suspects, std::greater<>(),
                    [&](std::size_t index) { return files[index].size; });
  std::atomic<bool> intact = true;
  parallel_for(suspects.size(), [&](std::size_t rank) {
    const TreeFile& file = files[suspects[rank]];
    const auto before_reading = status_of(child_of(root, file.path));
    if (!intact || !has_sealed_content(root, file)) {
      intact = false;
    } else if (before_reading && file.is_regular() && before_reading->st_nlink > 1) {
      times.add(*before_reading);
    }
  });
  if (!intact) {
    note_doubt(entry.folder());  // The signs may be gone by its next use.
    return false;
  }
  times.save();
  if (is_doubted) {
    ::unlink(boot_note.c_str());
  }
  parallel_for(suspects.size(), [&](std::size_t rank) {
    const TreeFile& file = files[suspects[rank]];
    if (states[suspects[rank]] != FileState::Touched) {
      mark_never_linked(child_of(root, file.path), file.modified_second());
    } else if (file.is_regular()) {
      seal_again(entry, file);
    }
  });
  return true;
}

std::vector<DamagedFile> find_damaged_files(const Entry& entry) {
  const std::string root = entry.root;
  const std::vector<TreeFile>& files = entry.files;
  std::vector<char> intact(files.size());
  parallel_for(files.size(), [&](std::size_t index) {
    intact[index] = has_sealed_content(root, files[index]) ? 1 : 0;
  });
  std::vector<DamagedFile> damaged;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (intact[index] == 0) {
      const auto status = status_of(child_of(root, files[index].path));
      damaged.push_back({files[index].path,
                         status ? DamagedFile::Kind::Changed : DamagedFile::Kind::Missing,
                         status && S_ISREG(status->st_mode) && status->st_nlink > 1});
    }
  }
  return damaged;
}

bool is_as_sealed(const Entry& entry, const TreeFile& file) {
  const auto status = status_of(entry.root / file.path);
  return status && (!file.is_regular() || has_sealed_status(*status, file)) &&
         has_sealed_content(entry.root, file);
}

fs::path boot_note_of_entry(const fs::path& folder) {
  return folder / "boot";
}

void note_unflushed(const fs::path& folder) {
  File(boot_note_of_entry(folder), O_WRONLY | O_CREAT).write_at(0, this_boot());
}

void note_doubt(const fs::path& folder) {
  // An empty note names no boot, and needs no room on the disk.
  const int note =
      ::open(boot_note_of_entry(folder).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (note >= 0) {
    ::close(note);
  }
}

}  // namespace sw::cache
