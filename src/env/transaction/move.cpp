#include "env/transaction/move.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "env/ownership.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

constexpr std::string_view kHalfCopied = ".stackwright-copy";

// Only root can give a file away, so the owner is kept where that is allowed.
void keep_attributes(const std::string& path, const struct stat& original) {
  const std::array<timespec, 2> times = {original.st_atim, original.st_mtim};
  [[maybe_unused]] const int refused = ::lchown(path.c_str(), original.st_uid, original.st_gid);
  if (!S_ISLNK(original.st_mode)) {
    ::chmod(path.c_str(), original.st_mode & ALLPERMS);
  }
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void copy_into_place(const std::string& from, const std::string& to, const struct stat& status) {
  const std::string copy = child_of(parent_of(to), kHalfCopied);
  remove_tree(copy);
  try {
    if (S_ISREG(status.st_mode)) {
      copy_content(File(from, O_RDONLY), File(copy, O_WRONLY | O_CREAT | O_EXCL, 0600));
    } else {
      fs::copy_symlink(from, copy);
    }
    keep_attributes(copy, status);
    rename_path(copy, to);
  } catch (...) {
    ::unlink(copy.c_str());
    throw;
  }
}

void merge_folder(const std::string& from, const std::string& to, const struct stat& status) {
  if (!is_real_folder(to)) {
    make_folders(to);
    keep_attributes(to, status);
  }
  remove_tree(child_of(from, kHalfCopied));
  for (const auto& entry : read_folder(from)) {
    move_tree(child_of(from, entry.name), child_of(to, entry.name));
  }
}

}  // namespace

void duplicate_file(const std::string& from, const std::string& to) {
  if (::link(from.c_str(), to.c_str()) != 0) {
    copy_into_place(from, to, status_of(from).value());
  }
}

void move_tree(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) {
    return;
  }
  const int error = errno;
  const auto status = status_of(from);
  if (!status) {
    return;
  }
  if (error != EXDEV && error != ENOTEMPTY && error != EEXIST) {
    throw file_fault("move " + from + " to", to, error);
  }
  if (S_ISDIR(status->st_mode)) {
    merge_folder(from, to, *status);
  } else {
    copy_into_place(from, to, *status);
  }
  if (std::remove(from.c_str()) != 0) {
    throw file_fault("remove", from, errno);
  }
}

}  // namespace sw::env
