#include "env/staging.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/folder_cursor.hpp"
#include "base/relative_path.hpp"
#include "base/text.hpp"
#include "base/workers.hpp"

namespace sw {
namespace {

using Sharing = Staging::Sharing;

File create_staged_file(const std::string& path, bool executable) {
  return {path, O_WRONLY | O_CREAT | O_EXCL, executable ? mode_t{0777} : mode_t{0666}};
}

bool clone_content(const File& from, const File& to) {
  return ::ioctl(to.descriptor(), FICLONE, from.descriptor()) == 0;
}

Sharing try_sharing(const std::string& source, const std::string& probe) {
  const bool clones = clone_content(File(source, O_RDONLY), create_staged_file(probe, false));
  remove_tree(probe);
  const bool links = !clones && ::link(source.c_str(), probe.c_str()) == 0;
  remove_tree(probe);
  if (clones) {
    return Sharing::Clone;
  }
  return links ? Sharing::HardLink : Sharing::Copy;
}

Sharing choose_sharing(const PlannedFiles& files, const std::string& root, Reporter& reporter) {
  make_folders(root);
  const auto is_shared = [](const auto& entry) {
    return entry.second.kind == PlannedFile::Kind::Shared;
  };
  const auto sample = std::ranges::find_if(files, is_shared);
  if (sample == files.end()) {
    return Sharing::Copy;
  }
  const Sharing sharing = try_sharing(sample->second.store_path(), root + ".probe");
  if (sharing == Sharing::Copy) {
    std::uint64_t bytes = 0;
    for (const auto& entry : files) {
      bytes += is_shared(entry) ? entry.second.size : 0;
    }
    const std::string remedy = "a cache on the environment's own file system (--cache-dir)";
    require_space(root, bytes, "copy the packages into the environment",
                  "free some space, or use " + remedy + ", whose files need no copying");
    reporter.note(fmt::format(
        "copying {}, because the cache's files cannot be linked from here; {} would save that",
        human_size(bytes), remedy));
  }
  return sharing;
}

void copy_store_file(const PlannedFile& file, const std::string& path, Sharing sharing) {
  const File source(file.store_path(), O_RDONLY);
  const File target = create_staged_file(path, file.executable);
  if (sharing != Sharing::Clone || !clone_content(source, target)) {
    copy_content(source, target);
  }
}

void stage_file(const PlannedFile& file, const std::string& path, Sharing sharing) {
  switch (file.kind) {
    case PlannedFile::Kind::Shared:
    case PlannedFile::Kind::Copied:
      copy_store_file(file, path, sharing);
      break;
    case PlannedFile::Kind::Written:
      create_staged_file(path, file.executable).write_at(0, file.source);
      break;
    case PlannedFile::Kind::Symlink:
      if (::symlink(file.source.c_str(), path.c_str()) != 0) {
        throw file_fault("create the link", path, errno);
      }
      break;
    case PlannedFile::Kind::Folder:
      make_folders(path);
      break;
    case PlannedFile::Kind::Compiled:
      break;
  }
}

}  // namespace

Staging::Staging(const PlannedFiles& files, std::string root, Reporter& reporter)
    : root_(std::move(root)), sharing_(choose_sharing(files, root_, reporter)) {
  std::unordered_map<std::string_view, std::size_t> places;
  auto place = places.end();
  for (const auto& entry : files) {
    const std::string_view folder = parent_of(entry.first);
    if (!entry.second.is_from_store()) {
      if (own_folders_.empty() || parent_of(own_folders_.back().front()->first) != folder) {
        own_folders_.emplace_back();
      }
      own_folders_.back().push_back(&entry);
      continue;
    }
    if (place == places.end() || place->first != folder) {
      place = places.try_emplace(folder, store_folders_.size()).first;
      store_folders_.resize(places.size());
    }
    store_folders_[place->second].push_back(&entry);
  }
  // The fullest goes first, or it would end up being filled alone.
  if (const auto fullest = std::ranges::max_element(store_folders_, {}, &FolderFiles::size);
      fullest != store_folders_.end()) {
    std::rotate(store_folders_.begin(), fullest, std::next(fullest));
  }
}

void Staging::stage_folder(const FolderFiles& files) const {
  make_folders(child_of(root_, parent_of(files.front()->first)));
  FolderCursor store;
  FolderCursor staged(root_);
  const auto link = [](FolderCursor::Place from, FolderCursor::Place to) {
    return ::linkat(from.folder, from.name, to.folder, to.name, 0) == 0;
  };
  for (const auto* entry : files) {
    const auto& [path, file] = *entry;
    const bool may_link = sharing_ == Sharing::HardLink && file.kind == PlannedFile::Kind::Shared;
    // A link can fail for one file alone: it has too many, or belongs to another user.
    if (!may_link ||
        !link(store.reach(*file.source_folder, file.source.c_str()), staged.reach(path))) {
      stage_file(file, child_of(root_, path), sharing_);
    }
  }
}

void Staging::stage_own_files() const {
  parallel_for(own_folders_.size(), [&](std::size_t index) { stage_folder(own_folders_[index]); });
}

void Staging::stage_store_files(unsigned threads) {
  const auto stage_next = [&](std::size_t /*turn*/) {
    if (const std::size_t index = next_store_folder_++; index < store_folders_.size()) {
      stage_folder(store_folders_[index]);
    }
  };
  parallel_for(store_folders_.size(), stage_next, threads);
}

}  // namespace sw
