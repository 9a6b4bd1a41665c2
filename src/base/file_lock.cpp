#include "base/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/disk.hpp"
#include "base/error.hpp"

namespace sw {
namespace {

// Linux passes flock on to an NFS server, as a lock on the whole file.
void wait_for_flock(const File& file, int operation, const FileLock::OnWait& on_wait) {
  if (::flock(file.descriptor(), operation | LOCK_NB) == 0) {
    return;
  }
  if (errno == EWOULDBLOCK) {
    on_wait();
    if (TEMP_FAILURE_RETRY(::flock(file.descriptor(), operation)) == 0) {
      return;
    }
  }
  throw fault(file_fault("lock", file.path(), errno).what(),
              "choose a place on a file system that is mounted with support for locks");
}

bool is_still_at_its_path(const File& file) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(file.descriptor(), &opened) == 0 && ::stat(file.path().c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// NFS grants an exclusive lock only to a writer, and a shared one only to a reader.
int lock_access(FileLock::Mode mode) {
  return mode == FileLock::Mode::Shared ? O_RDONLY : O_RDWR;
}

}  // namespace

// Nothing if the path is gone, before or during the wait.
std::optional<FileLock> FileLock::open(const fs::path& path, int flags, Mode mode,
                                       const OnWait& on_wait) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ESTALE) {
      return std::nullopt;
    }
    throw file_fault("lock", path, errno);
  }
  File file = File::adopt(path, descriptor);
  wait_for_flock(file, mode == Mode::Shared ? LOCK_SH : LOCK_EX, on_wait);
  return is_still_at_its_path(file) ? std::optional(FileLock(std::move(file))) : std::nullopt;
}

FileLock FileLock::create(const fs::path& file, Mode mode, const OnWait& on_wait) {
  while (true) {
    make_folders(file.parent_path());
    if (auto lock = open(file, lock_access(mode) | O_CREAT | O_NOFOLLOW, mode, on_wait)) {
      return std::move(*lock);
    }
  }
}

std::optional<FileLock> FileLock::if_present(const fs::path& path, Mode mode,
                                             const OnWait& on_wait) {
  struct stat status{};
  while (::stat(path.c_str(), &status) == 0) {
    const int access = S_ISDIR(status.st_mode) ? O_RDONLY : lock_access(mode);
    if (auto lock = open(path, access, mode, on_wait)) {
      return lock;
    }
  }
  return std::nullopt;
}

}  // namespace sw
