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
  const Sharing sharing = try_sharing(sample->second.source, root + ".probe");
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
  const File source(file.source, O_RDONLY);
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

using FolderFiles = std::vector<const PlannedFiles::value_type*>;

void stage_folder(const FolderFiles& files, const std::string& root, Sharing sharing) {
  make_folders(child_of(root, parent_of(files.front()->first)));
  FolderCursor store;
  FolderCursor staged(root);
  const auto link = [](FolderCursor::Place from, FolderCursor::Place to) {
    return ::linkat(from.folder, from.name, to.folder, to.name, 0) == 0;
  };
  for (const auto* entry : files) {
    const auto& [path, file] = *entry;
    const bool may_link = sharing == Sharing::HardLink && file.kind == PlannedFile::Kind::Shared;
    // A link can fail for one file alone: it has too many, or belongs to another user.
    if (!may_link || !link(store.reach(file.source), staged.reach(path))) {
      stage_file(file, child_of(root, path), sharing);
    }
  }
}

}  // namespace

Staging::Staging(const PlannedFiles& files, std::string root, Reporter& reporter)
    : files_(files), root_(std::move(root)), sharing_(choose_sharing(files, root_, reporter)) {}

void Staging::stage(bool from_store) const {
  // One thread fills each folder, because the kernel lets only one at a time change it.
  std::unordered_map<std::string_view, std::size_t> places;
  std::vector<FolderFiles> folders;
  auto place = places.end();
  for (const auto& entry : files_) {
    if (entry.second.is_from_store() != from_store) {
      continue;
    }
    if (const auto folder = parent_of(entry.first);
        place == places.end() || place->first != folder) {
      place = places.try_emplace(folder, folders.size()).first;
      folders.resize(places.size());
    }
    folders[place->second].push_back(&entry);
  }
  // The fullest goes first, or it would end up being filled alone.
  if (const auto fullest = std::ranges::max_element(folders, {}, &FolderFiles::size);
      fullest != folders.end()) {
    std::rotate(folders.begin(), fullest, std::next(fullest));
  }
  parallel_for(folders.size(),
               [&](std::size_t index) { stage_folder(folders[index], root_, sharing_); });
}

}  // namespace sw
