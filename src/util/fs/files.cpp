#include "util/fs/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <random>

#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace sw::util {
namespace {

constexpr std::size_t kTextFileLimit = std::size_t{64} << 20;

// Reads in sequence, because pipes cannot seek and files under /proc report no size.
std::string read_up_to(const File& file,
                       std::size_t limit = std::numeric_limits<std::size_t>::max()) {
  std::string bytes(std::min<std::uint64_t>(file.size(), limit) + 1, '\0');
  std::size_t filled = 0;
  while (filled <= limit) {
    if (filled == bytes.size()) {
      bytes.resize(std::max<std::size_t>(4096, filled * 2));
    }
    const ssize_t count = ::read(file.descriptor(), bytes.data() + filled, bytes.size() - filled);
    if (count == 0) {
      break;
    }
    if (count < 0 && errno != EINTR) {
      throw file_fault("read", file.path(), errno);
    }
    filled += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace

File::File(fs::path path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) {
    throw file_fault((flags & O_CREAT) != 0 ? "create" : "open", path_, errno);
  }
}

File::~File() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) {
    throw file_fault("inspect", path_, errno);
  }
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read_at(std::uint64_t offset, char* buffer, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pread(descriptor_, buffer + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) {
      throw file_fault("read", path_, errno);
    }
    if (count == 0) {
      break;
    }
    done += static_cast<std::size_t>(count);
  }
  return done;
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) {
      throw file_fault("write", path_, errno);
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) {
    throw file_fault("write", path_, errno);
  }
}

TempDir::TempDir(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = (parent / "stackwright-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) {
    throw file_fault("create a folder in", parent, errno);
  }
  path_ = name;
}

TempDir::~TempDir() {
  try {
    remove_tree(path_);
  } catch (const std::exception&) {
    return;
  }
}

std::string read_file(const fs::path& path) {
  return read_up_to(File(path, O_RDONLY));
}

std::optional<std::string> try_read_file(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return std::nullopt;
  }
  try {
    return read_up_to(File::adopt(path, descriptor));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string read_small_file(const fs::path& path) {
  std::string bytes = read_up_to(File(path, O_RDONLY), kTextFileLimit);
  if (bytes.size() > kTextFileLimit) {
    throw bad_input(
        fmt::format("{} is larger than {}", display_path(path), human_size(kTextFileLimit)),
        "check that this is the right file");
  }
  return bytes;
}

std::string read_text_file(const fs::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_small_file(path);
  if (!is_utf8_text(text)) {
    throw bad_input(fmt::format("{} is not UTF-8 text", display_path(path)),
                    "save it with the encoding UTF-8\nWindows PowerShell's `>` writes UTF-16; use "
                    "`| Out-File -Encoding utf8` there");
  }
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  if (path.has_parent_path()) {
    fs::create_directories(path.parent_path());
  }
  File(path, O_WRONLY | O_CREAT | O_TRUNC, mode).write_at(0, bytes);
}

void replace_file(const fs::path& path, std::string_view bytes) {
  const fs::path staged = fmt::format("{}.{:x}.tmp", path.string(), std::random_device()());
  try {
    write_file(staged, bytes);
    fs::rename(staged, path);
  } catch (...) {
    ::unlink(staged.c_str());
    throw;
  }
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code unreadable;
  std::vector<fs::path> entries(fs::directory_iterator(folder, unreadable), {});
  std::ranges::sort(entries);
  return entries;
}

fs::path absolute_path(const fs::path& path) {
  const fs::path normal = fs::absolute(path.empty() ? "." : path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

std::string display_path(const fs::path& path) {
  const fs::path relative = absolute_path(path).lexically_relative(fs::current_path());
  return (*relative.begin() == ".." ? path : relative).string();
}

}  // namespace sw::util
