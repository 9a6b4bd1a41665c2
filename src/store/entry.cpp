#include "store/entry.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <random>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/relative_path.hpp"
#include "base/text.hpp"
#include "base/workers.hpp"

namespace sw {
namespace {

// This is followed by the SHA-256 of the other lines: "SHA256 SIZE EXECUTABLE MODE TIME PATH".
constexpr std::string_view kManifestFormat = "stackwright-entry 1 ";

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::optional<EntryFile> parse_manifest_line(std::string_view line) {
  const auto number = [&] { return parse_number(take_until(line, ' ')).value_or(0); };
  EntryFile file{.sha256 = std::string(take_until(line, ' ')),
                 .size = number(),
                 .executable = number() != 0,
                 .mode = static_cast<std::uint32_t>(number()),
                 .modified = static_cast<std::int64_t>(number())};
  const auto path = RelativePath::try_parse(line);
  if (!path) {
    return std::nullopt;
  }
  file.path = path->text();
  return file;
}

const std::string& this_boot() {
  static const std::string id = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return id;
}

void set_file_time(const File& file, std::int64_t seconds) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {seconds, 0}}};
  if (::futimens(file.descriptor(), times.data()) != 0) {
    throw file_fault("write", file.path(), errno);
  }
}

// Any write moves the time, so a file that looks the same need not be read.
bool looks_untouched(const std::optional<struct stat>& status, const EntryFile& file) {
  return status && status->st_mode == file.mode && status->st_mtim.tv_sec == file.modified &&
         static_cast<std::uint64_t>(status->st_size) == file.size;
}

// For a file whose content is right, but which was touched or had its mode changed. The store takes
// a copy of its own, and an environment that shares the old one keeps it as its user left it.
void restore_looks(const fs::path& path, const EntryFile& file) {
  const fs::path copy = path.parent_path() / fmt::format(".{:x}.tmp", std::random_device()());
  try {
    const File fresh = create_entry_file(copy, file.executable);
    copy_content(File(path, O_RDONLY), fresh);
    ::fchmod(fresh.descriptor(), file.mode & ACCESSPERMS);
    set_file_time(fresh, file.modified);
    rename_path(copy, path);
  } catch (const Error&) {
    ::unlink(copy.c_str());  // A cache that is read-only or full still serves.
  }
}

bool is_intact(const std::string& path, const EntryFile& file, bool trust_looks) {
  const auto status = status_of(path);
  const bool untouched = looks_untouched(status, file);
  if (untouched && trust_looks) {
    return true;
  }
  if (!status || !S_ISREG(status->st_mode) || ::access(path.c_str(), R_OK) != 0 ||
      to_hex(hash_file(path)) != file.sha256) {
    return false;
  }
  if (!untouched) {
    restore_looks(path, file);
  }
  return true;
}

}  // namespace

File create_entry_file(const fs::path& path, bool executable) {
  return {path, O_WRONLY | O_CREAT | O_EXCL, executable ? mode_t{0555} : mode_t{0444}};
}

void EntryFile::seal(const File& file) {
  // In the past, so that an edit shows even where times are kept to the second or two, or where a
  // file server's clock is a little behind ours.
  constexpr std::int64_t kBackdating = 60;
  set_file_time(file, std::time(nullptr) - kBackdating);
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) {
    throw file_fault("write", file.path(), errno);
  }
  mode = status.st_mode;
  modified = status.st_mtim.tv_sec;
}

std::optional<std::vector<EntryFile>> Entry::list() const {
  const std::string manifest = try_read_file(folder_ / "manifest").value_or("");
  std::string_view rest = manifest;
  const std::string_view first_line = take_until(rest, '\n');
  if (first_line != std::string(kManifestFormat) + sha256_hex(rest)) {
    return std::nullopt;
  }
  std::vector<EntryFile> files;
  while (!rest.empty()) {
    auto file = parse_manifest_line(take_until(rest, '\n'));
    if (!file) {
      return std::nullopt;
    }
    files.push_back(std::move(*file));
  }
  return files;
}

// Nothing is flushed as it is written. Instead `boot` names the boot that wrote the entry, and the
// first use in another boot reads every byte and removes that file.
bool Entry::may_have_lost_power() const {
  return try_read_file(folder_ / "boot").value_or(this_boot()) != this_boot();
}

std::optional<std::vector<EntryFile>> Entry::list_if_intact() const {
  constexpr std::size_t kFilesPerThread = 1000;
  auto files = list();
  if (!files) {
    return std::nullopt;
  }
  const bool suspect = may_have_lost_power();
  const std::string top = root();
  std::atomic<bool> intact = true;
  parallel_for(
      files->size(),
      [&](std::size_t index) {
        const EntryFile& file = (*files)[index];
        if (intact && !is_intact(child_of(top, file.path), file, !suspect)) {
          intact = false;
        }
      },
      std::min<std::size_t>(usable_cores(), 1 + files->size() / kFilesPerThread));
  if (!intact) {
    return std::nullopt;
  }
  if (suspect) {
    ::unlink((folder_ / "boot").c_str());
  }
  return files;
}

void Entry::write_manifest(const std::vector<EntryFile>& files) const {
  std::string lines;
  for (const auto& file : files) {
    lines += fmt::format("{} {} {:d} {} {} {}\n", file.sha256, file.size, file.executable,
                         file.mode, file.modified, file.path);
  }
  write_file(folder_ / "boot", this_boot());
  write_file(folder_ / "manifest",
             fmt::format("{}{}\n{}", kManifestFormat, sha256_hex(lines), lines));
}

void Entry::publish(const Entry& staged, std::vector<EntryFile> files) const {
  staged.write_manifest(files);
  make_folders(folder_.parent_path());
  if (std::rename(staged.folder_.c_str(), folder_.c_str()) == 0) {
    return;
  }
  if (errno != ENOTEMPTY && errno != EEXIST) {
    throw file_fault("create", folder_, errno);
  }
  const std::vector<EntryFile> old_files = list().value_or(std::vector<EntryFile>());
  for (auto& file : files) {
    const fs::path path = root() / file.path;
    const auto old = std::ranges::lower_bound(old_files, file.path, {}, &EntryFile::path);
    if (old != old_files.end() && old->path == file.path && is_intact(path, *old, false)) {
      file = *old;
    } else {
      make_folders(path.parent_path());
      rename_path(staged.root() / file.path, path);
    }
  }
  staged.write_manifest(files);
  rename_path(staged.folder_ / "boot", folder_ / "boot");
  rename_path(staged.folder_ / "manifest", folder_ / "manifest");
}

void Entry::remove() const {
  remove_tree(folder_ / "manifest");
  remove_tree(folder_);
}

}  // namespace sw
