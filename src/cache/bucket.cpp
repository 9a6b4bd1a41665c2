// An entry is published by renaming its staged folder, which needs no lock and fails if the key is
// taken. Only then is the bucket locked, to decide what becomes of the entry that is there: a sound
// one stays, a damaged one with the same content is repaired in place, and any other gives way.

#include "cache/bucket.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>

#include "cache/entry_manifest.hpp"
#include "cache/integrity.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/file_lock.hpp"

namespace sw::cache {
namespace {

constexpr std::string_view kBucketLock = ".lock";
constexpr std::string_view kDiscardedPrefix = ".discarded";

// Whether it is a TempDir, or was being discarded.
bool is_bucket_scratch(const fs::path& path) {
  return path.filename().string().starts_with("stackwright-") || was_being_discarded(path);
}

void write_manifest(const Entry& staged) {
  write_file(manifest_of_entry(staged.folder()), format_manifest(staged));
  note_unflushed(staged.folder());
}

bool move_unless_taken(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) {
    return true;
  }
  if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) {
    throw file_fault("create", to, errno);
  }
  return false;
}

// Both list the same files. Only the damaged ones are replaced, so that none is ever missing for a
// process that is linking from the entry.
void repair_in_place(const Entry& damaged, Entry& staged) {
  note_doubt(damaged.folder());
  for (std::size_t index = 0; index < staged.files.size(); ++index) {
    const TreeFile& old = damaged.files[index];
    if (is_as_sealed(damaged, old)) {
      staged.files[index] = old;
      continue;
    }
    const fs::path path = damaged.root / old.path;
    make_folders(path.parent_path());
    if (is_real_folder(path) || old.kind == TreeFile::Kind::EmptyFolder) {
      remove_tree(path);
    }
    rename_path(staged.root / old.path, path);
  }
  write_manifest(staged);
  rename_path(manifest_of_entry(staged.folder()), manifest_of_entry(damaged.folder()));
  rename_path(boot_note_of_entry(staged.folder()), boot_note_of_entry(damaged.folder()));
}

}  // namespace

std::optional<Entry> Bucket::find(const std::string& key) const {
  auto entry = read_entry(folder_ / key);
  return entry && is_intact(*entry) ? std::move(entry) : std::nullopt;
}

bool Bucket::lists(const std::string& key) const {
  return read_entry(folder_ / key).has_value();
}

Entry Bucket::publish(const std::string& key, Entry staged) const {
  const fs::path place = folder_ / key;
  write_manifest(staged);
  make_folders(folder_);
  while (!move_unless_taken(staged.folder(), place)) {
    const auto lock = FileLock::create(folder_ / kBucketLock, FileLock::Mode::Exclusive, [] {});
    if (!status_of(place)) {
      continue;
    }
    auto present = read_entry(place);
    if (present && is_intact(*present)) {
      return std::move(*present);
    }
    if (present && present->digest() == staged.digest()) {
      repair_in_place(*present, staged);
      break;
    }
    remove(key);
  }
  staged.root = files_of_entry(place);
  return staged;
}

Entry Bucket::put(const std::string& key, const Filler& fill) const {
  const TempDir scratch(folder_);
  const fs::path root = files_of_entry(scratch.path() / "entry");
  make_folders(root);
  Json about = fill(root);
  return publish(key, {seal_folder(root), std::move(about)});
}

Entry Bucket::find_or_put(const std::string& key, const Filler& fill) const {
  auto found = find(key);
  return found ? std::move(*found) : put(key, fill);
}

void Bucket::remove(const std::string& key) const {
  const fs::path place = folder_ / key;
  if (!status_of(place)) {
    return;
  }
  // It goes out of sight first, where that can be done, so that nobody takes it for a damaged one.
  const TempDir scratch(folder_);
  if (std::rename(place.c_str(), (scratch.path() / "removed").c_str()) != 0) {
    remove_tree(place);
  }
}

std::vector<fs::path> Bucket::entries() const {
  std::vector<fs::path> entries = list_folder(folder_);
  std::erase_if(entries, [](const fs::path& path) {
    // The lock may have a folder of claims beside it.
    return path.filename().string().starts_with(kBucketLock) || is_bucket_scratch(path);
  });
  return entries;
}

std::vector<fs::path> Bucket::unfinished() const {
  std::vector<fs::path> folders = list_folder(folder_);
  std::erase_if(folders, std::not_fn(is_bucket_scratch));
  return folders;
}

void discard_in_one_step(const fs::path& path) {
  const fs::path aside =
      path.parent_path() / fmt::format("{}-{}", kDiscardedPrefix, path.filename().string());
  const bool is_aside = !was_being_discarded(path) && std::rename(path.c_str(), aside.c_str()) == 0;
  remove_tree(is_aside ? aside : path);
}

bool was_being_discarded(const fs::path& path) {
  return path.filename().string().starts_with(kDiscardedPrefix);
}

}  // namespace sw::cache
