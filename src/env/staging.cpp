#include "env/staging.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/relative_path.hpp"
#include "base/text.hpp"
#include "base/workers.hpp"

namespace sw {
namespace {

enum class Sharing { Clone, HardLink, Copy };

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
  const PlannedFile* sample = nullptr;
  std::uint64_t bytes = 0;
  for (const auto& [path, file] : files) {
    if (file.kind == PlannedFile::Kind::Shared) {
      sample = &file;
      bytes += file.size;
    }
  }
  if (sample == nullptr) {
    return Sharing::Copy;
  }
  const Sharing sharing = try_sharing(sample->source, root + ".probe");
  if (sharing == Sharing::Copy) {
    const std::string remedy = "a cache on the environment's own file system (--cache-dir)";
    require_space(root, bytes, "copy the packages into the environment",
                  "free some space, or use " + remedy + ", whose files need no copying");
    reporter.note(fmt::format(
        "copying {}, because the cache's files cannot be linked from here; {} would save that",
        human_size(bytes), remedy));
  }
  return sharing;
}

void stage_store_file(const PlannedFile& file, const std::string& path, Sharing sharing) {
  // A link can fail for one file alone: it has too many, or belongs to another user.
  if (sharing == Sharing::HardLink && file.kind == PlannedFile::Kind::Shared &&
      ::link(file.source.c_str(), path.c_str()) == 0) {
    return;
  }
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
      stage_store_file(file, path, sharing);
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

void stage_files(const PlannedFiles& files, const std::string& root, Reporter& reporter) {
  make_folders(root);
  const Sharing sharing = choose_sharing(files, root, reporter);
  // One thread fills each folder, because the kernel lets only one at a time change it.
  std::map<std::string_view, std::vector<const PlannedFiles::value_type*>> by_folder;
  for (const auto& entry : files) {
    by_folder[parent_of(entry.first)].push_back(&entry);
  }
  const std::vector<decltype(by_folder)::value_type> folders(by_folder.begin(), by_folder.end());
  parallel_for(folders.size(), [&](std::size_t index) {
    make_folders(child_of(root, folders[index].first));
    for (const auto* entry : folders[index].second) {
      stage_file(entry->second, child_of(root, entry->first), sharing);
    }
  });
}

}  // namespace sw
