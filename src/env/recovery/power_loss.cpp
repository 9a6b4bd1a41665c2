#include "env/recovery/power_loss.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "binary/mapped_file.hpp"
#include "env/activation.hpp"
#include "env/bookkeeping.hpp"
#include "env/environment.hpp"
#include "env/native.hpp"
#include "env/venv.hpp"
#include "host/python.hpp"
#include "python/record.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::env {
namespace {

// The least that a disk writes or loses at once.
constexpr std::size_t kSectorSize = 512;

bool is_blank_sector(std::string_view sector) {
  return sector.find_first_not_of('\0') == std::string_view::npos;
}

bool has_blank_sector(const std::string& path) {
  const binary::MappedFile file(path);
  for (std::size_t at = 0; at < file.bytes().size(); at += kSectorSize) {
    if (is_blank_sector(file.bytes().substr(at, kSectorSize))) {
      return true;
    }
  }
  return false;
}

bool is_partly_written_file(const fs::path& path) {
  const auto text = try_read_file(path);
  return text && is_partly_written_text(*text);
}

bool is_written_after(const struct stat& file, const struct stat& other) {
  return nanoseconds_of(file.st_mtim) > nanoseconds_of(other.st_mtim);
}

void repair_venv_files(const fs::path& prefix) {
  const fs::path program = prefix / "bin/python";
  const bool has_damage = std::ranges::any_of(
      Strings{"pyvenv.cfg", "bin/activate", "CACHEDIR.TAG", ".gitignore"},
      [&](const std::string& name) { return is_partly_written_file(prefix / name); });
  if (!has_damage || !fs::exists(prefix / "pyvenv.cfg") || !fs::is_symlink(program) ||
      !fs::read_symlink(program).is_absolute()) {
    return;
  }
  const python::Interpreter python =
      plan_venv(prefix, host::query_interpreter(fs::read_symlink(program)));
  Layout layout(python);
  for (const auto& [path, file] : plan_venv_files(python, layout)) {
    if (file.kind == PlannedFile::Kind::Written && is_partly_written_file(prefix / path)) {
      save_file(prefix / path, file.source);
    }
  }
}

// Once these files are gone, all that they recorded is installed again.
void drop_damaged_bookkeeping(const fs::path& prefix) {
  for (const auto& file : list_folder(bookkeeping_folder(prefix))) {
    if (file.filename() == kActivationScript && is_partly_written_file(file)) {
      save_file(file, activation_script());
    } else if ((file.extension() == ".json" || file.extension() == ".toml") &&
               is_partly_written_file(file)) {
      remove_tree(file);
    }
  }
}

std::vector<fs::path> dist_infos_in(const fs::path& prefix) {
  std::set<fs::path> sites;
  for (const char* top : {"lib", "lib64", "local/lib"}) {
    for (const auto& python : list_folder(prefix / top)) {
      for (const char* name : {"site-packages", "dist-packages"}) {
        if (python.filename().string().starts_with("python3") && fs::is_directory(python / name)) {
          sites.insert(fs::canonical(python / name));
        }
      }
    }
  }
  std::vector<fs::path> infos;
  for (const auto& site : sites) {
    std::ranges::copy_if(list_folder(site), std::back_inserter(infos),
                         [](const fs::path& info) { return info.extension() == ".dist-info"; });
  }
  return infos;
}

bool may_be_ours(const fs::path& info, const Origins& origins) {
  return try_read_file(info / "INSTALLER") == kInstallerName + "\n" ||
         (is_partly_written_file(info / "INSTALLER") &&
          (origins.empty() || origins.contains(info.filename())));
}

// Any other difference is somebody's work.
bool has_lost_sectors(const std::string& path, std::uint64_t size, const python::RecordEntry& row) {
  if (size != row.size) {
    return size < row.size && size % kSectorSize == 0;
  }
  return ::access(path.c_str(), R_OK) == 0 && has_blank_sector(path) &&
         row.hash != "sha256=" + to_base64url(hash_file(path));
}

class RecordedFiles {
 public:
  explicit RecordedFiles(const std::vector<fs::path>& infos) {
    std::map<std::string, std::string> hashes;
    for (const auto& info : infos) {
      for (const auto& row : python::parse_record(try_read_file(info / "RECORD").value_or(""))) {
        if (row.size && hashes.try_emplace(row.path, row.hash).first->second != row.hash) {
          contested_.insert(row.path);
        }
      }
    }
  }

  // What the user has edited or deleted is no damage.
  bool is_damaged(const fs::path& info) const {
    const auto record = status_of(info / "RECORD");
    const std::string text = try_read_file(info / "RECORD").value_or("");
    if (!record || is_partly_written_text(text) || !text.ends_with('\n')) {
      return record.has_value();
    }
    const std::vector<python::RecordEntry> rows = python::parse_record(text);
    std::atomic<bool> damaged = false;
    parallel_for(rows.size(), [&](std::size_t index) {
      const python::RecordEntry& row = rows[index];
      const std::string path = info.parent_path() / row.path;
      const auto file = status_of(path);
      if (!damaged && file && S_ISREG(file->st_mode) && !is_written_after(*file, *record) &&
          !contested_.contains(row.path) && has_lost_sectors(path, file->st_size, row)) {
        damaged = true;
      }
    });
    return damaged;
  }

 private:
  std::set<std::string> contested_;  // by packages that differ on their content
};

// Enough of it for a change to see that it is there, and ours to replace.
void keep_listed(const fs::path& info) {
  const Strings stem = split(info.stem().string(), '-');
  if (is_partly_written_file(info / "METADATA") && stem.size() == 2) {
    save_file(info / "METADATA",
              fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", stem[0], stem[1]));
  }
  if (is_partly_written_file(info / "INSTALLER")) {
    save_file(info / "INSTALLER", kInstallerName + "\n");
  }
}

Strings forget_damaged_wheels(const fs::path& prefix) {
  Origins origins = read_origins(prefix);
  std::vector<fs::path> infos = dist_infos_in(prefix);
  const RecordedFiles recorded(infos);
  std::erase_if(infos, [&](const fs::path& info) { return !may_be_ours(info, origins); });
  std::vector<fs::path> damaged;
  Strings names;
  for (const auto& info : infos) {
    if (recorded.is_damaged(info)) {
      damaged.push_back(info);
      names.push_back(info.stem());
      origins[info.filename()] = kDamagedOrigin;
    }
  }
  if (!damaged.empty()) {
    save_file(prefix / kOriginsPath, format_origins(origins));
    std::ranges::for_each(damaged, keep_listed);
  }
  return names;
}

Strings forget_damaged_native_packages(const fs::path& prefix, const struct stat& note) {
  const auto is_damaged = [&](const TreeFile& file) {
    const std::string path = prefix / file.path;
    const auto status = file.is_regular() ? status_of(path) : std::nullopt;
    return status && S_ISREG(status->st_mode) && !is_written_after(*status, note) &&
           to_hex(hash_file(path)) != file.content &&
           (static_cast<std::size_t>(status->st_size) % kSectorSize == 0 || has_blank_sector(path));
  };
  Strings names;
  for (const auto& package : list_native_packages(prefix)) {
    if (std::ranges::any_of(package.tree.files, is_damaged)) {
      names.push_back(package.name);
    }
  }
  if (!names.empty()) {
    forget_native_origins(prefix, names);
  }
  return names;
}

}  // namespace

fs::path boot_note_of(const fs::path& prefix) {
  return bookkeeping_folder(prefix) / "boot";
}

void date_records(const PlannedFiles& files, const std::string& staged_tree) {
  for (const auto& [path, file] : files) {
    if (file.kind == PlannedFile::Kind::Written &&
        (path.ends_with(".dist-info/RECORD") || path == native_list_path())) {
      ::utimensat(AT_FDCWD, child_of(staged_tree, path).c_str(), nullptr, 0);
    }
  }
}

void repair_after_power_loss(const fs::path& prefix, Reporter& reporter) {
  const fs::path note_path = boot_note_of(prefix);
  const auto note = status_of(note_path);
  if (!note || try_read_file(note_path) == this_boot()) {
    return;
  }
  // Where the times differ, it was copied here or came in an image, and so was read whole.
  if (note->st_ctim.tv_sec == note->st_mtim.tv_sec) {
    repair_venv_files(prefix);
    drop_damaged_bookkeeping(prefix);
    Strings damaged = forget_damaged_wheels(prefix);
    append(damaged, forget_damaged_native_packages(prefix, *note));
    if (!damaged.empty()) {
      reporter.warning(fmt::format(
          "a power loss seems to have damaged {} in {}; damaged packages count as not installed",
          join_prose(damaged), display_path(prefix)));
    }
  }
  ::unlink(note_path.c_str());
}

bool is_remnant_of(const std::string& remnant, const std::string& whole) {
  if (!fs::is_regular_file(remnant) || !fs::is_regular_file(whole)) {
    return false;
  }
  const binary::MappedFile left(remnant);
  const binary::MappedFile all(whole);
  const std::size_t size = left.bytes().size();
  if (size > all.bytes().size() || (size < all.bytes().size() && size % kSectorSize != 0)) {
    return false;
  }
  for (std::size_t at = 0; at < size; at += kSectorSize) {
    const std::string_view sector = left.bytes().substr(at, kSectorSize);
    if (sector != all.bytes().substr(at, kSectorSize) && !is_blank_sector(sector)) {
      return false;
    }
  }
  return true;
}

}  // namespace sw::env
