#include "util/fs/links.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace sw::util {
namespace {

constexpr long kNeverLinkedNanoseconds = 500'000'000;

bool set_modified_time(FolderCursor::Place file, const timespec& time) {
  const std::array times = {timespec{0, UTIME_OMIT}, time};
  return ::utimensat(file.folder, file.name, times.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

nlink_t count_links(FolderCursor::Place file) {
  const auto status = file.status();
  return status ? status->st_nlink : 0;
}

}  // namespace

timespec never_linked_time(std::time_t seconds) {
  return {seconds, kNeverLinkedNanoseconds};
}

bool was_never_linked(const struct stat& status) {
  return status.st_nlink == 1 && status.st_mtim.tv_nsec == kNeverLinkedNanoseconds;
}

void mark_never_linked(const std::string& path, std::time_t seconds) {
  const auto file = FolderCursor::Place::at(path);
  // Another process may link the file between the two counts.
  if (count_links(file) == 1 && set_modified_time(file, never_linked_time(seconds)) &&
      count_links(file) != 1) {
    set_modified_time(file, {seconds, 0});
  }
}

bool was_written_through_link(const struct stat& status) {
  const long fraction = status.st_mtim.tv_nsec;
  return status.st_nlink > 1 && fraction != 0 && fraction != kNeverLinkedNanoseconds;
}

std::optional<struct stat> link_cached_file(FolderCursor::Place file, FolderCursor::Place link) {
  if (::linkat(file.folder, file.name, link.folder, link.name, 0) != 0) {
    return std::nullopt;
  }
  auto status = link.status();
  if (status && status->st_mtim.tv_nsec == kNeverLinkedNanoseconds &&
      set_modified_time(link, {status->st_mtim.tv_sec, 0})) {
    status = link.status();
  }
  if (status && status->st_mtim.tv_nsec == 0) {
    return status;
  }
  ::unlinkat(link.folder, link.name, 0);
  return std::nullopt;
}

std::optional<struct stat> link_cached_file_exclusively(FolderCursor::Place file,
                                                        FolderCursor::Place link) {
  const auto status = count_links(file) == 1 ? link_cached_file(file, link) : std::nullopt;
  // Of two processes that link it at once, at least one sees the other's link here.
  if (status && status->st_nlink != 2) {
    ::unlinkat(link.folder, link.name, 0);
    return std::nullopt;
  }
  return status;
}

}  // namespace sw::util
