#include "cache/link_times.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <iterator>
#include <thread>
#include <utility>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/links.hpp"
#include "util/text.hpp"

namespace sw::cache {
namespace {

// Then come lines with an inode and its ctime. Power loss may keep an edit and lose its ctime, so
// the times hold for one boot.
std::string link_times_header() {
  return fmt::format("stackwright-links 1 {}\n", trim(this_boot()));
}

// A network's file system may answer with a status from before another machine's edit.
bool is_on_local_disk(const fs::path& path) {
  constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;
  constexpr std::array<std::uint32_t, 7> kLocal = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, kZfsMagic};
  struct statfs disk{};
  return ::statfs(path.c_str(), &disk) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(disk.f_type)) > 0;
}

// File times come from a clock that ticks every few milliseconds, so an edit right after our
// command could otherwise leave the ctime as it is.
void wait_for_tick_after(std::int64_t time) {
  timespec tick{};
  timespec now{};
  ::clock_getres(CLOCK_REALTIME_COARSE, &tick);
  ::clock_gettime(CLOCK_REALTIME, &now);
  const std::int64_t left = time + nanoseconds_of(tick) - nanoseconds_of(now);
  std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, nanoseconds_of(tick))));
}

// A field that was cut off before its end counts as absent.
std::optional<std::uint64_t> take_link_field(std::string_view& text, char end) {
  const std::size_t size = text.find(end);
  if (size == std::string_view::npos) {
    return std::nullopt;
  }
  const auto number = parse_number(text.substr(0, size));
  text.remove_prefix(size + 1);
  return number;
}

}  // namespace

LinkTimes::LinkTimes(const fs::path& entry_folder) : path_(entry_folder / "links") {}

void LinkTimes::load() const {
  if (std::exchange(is_loaded_, true)) {
    return;
  }
  const std::string text = try_read_file(path_).value_or("");
  const std::string header = link_times_header();
  if (!text.starts_with(header)) {
    return;
  }
  times_.reserve(std::ranges::count(text, '\n'));
  std::string_view rest = std::string_view(text).substr(header.size());
  while (const auto inode = take_link_field(rest, ' ')) {
    if (const auto time = take_link_field(rest, '\n')) {
      times_[*inode] = static_cast<std::int64_t>(*time);
    }
  }
}

bool LinkTimes::vouches_for(const struct stat& status) const {
  if (was_never_linked(status)) {
    return true;
  }
  const std::scoped_lock guard(mutex_);
  load();
  const auto known = times_.find(status.st_ino);
  return known != times_.end() && known->second == nanoseconds_of(status.st_ctim);
}

void LinkTimes::add(const struct stat& status) {
  // Where times are kept to the second, an edit could follow unseen.
  if (status.st_ctim.tv_nsec == 0) {
    return;
  }
  const std::scoped_lock guard(mutex_);
  load();
  times_[status.st_ino] = nanoseconds_of(status.st_ctim);
  has_news_ = true;
}

void LinkTimes::save() const {
  const std::scoped_lock guard(mutex_);
  if (!has_news_ || this_boot().empty() || !is_on_local_disk(path_.parent_path())) {
    return;
  }
  std::string text = link_times_header();
  std::int64_t newest = 0;
  for (const auto& [inode, time] : times_) {
    newest = std::max(newest, time);
    fmt::format_to(std::back_inserter(text), "{} {}\n", inode, time);
  }
  wait_for_tick_after(newest);
  // ext4 writes a file out at once if it replaces another, and any part of this one is still true.
  ::unlink(path_.c_str());
  try {
    File(path_, O_WRONLY | O_CREAT | O_EXCL).write_at(0, text);
  } catch (const Error&) {
    return;
  }
}

}  // namespace sw::cache
