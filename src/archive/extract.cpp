// Tar archives are read by libarchive and ZIP archives by our own reader. Both give their entries
// to an Extraction, which checks each name and writes it. Symbolic links are only noted until the
// end. They are then checked together, since one link can change where another leads.

#include "archive/extract.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <archive.h>
#include <archive_entry.h>
#include "archive/guard.hpp"
#include "archive/utf8_names.hpp"
#include "archive/zip_reader.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/text.hpp"

namespace sw::archive {
namespace {

constexpr std::size_t kArchiveBlock = 1 << 20;

using Archive = std::unique_ptr<::archive, int (*)(::archive*)>;
using WantedPaths = std::function<bool(const std::string&)>;

struct ArchiveItem {
  enum class Kind { Plain, Program, Folder, Link, HardLink, Other };

  std::string name;
  Kind kind = Kind::Other;
  std::string link;
  std::function<void(const ZipReader::Sink&)> stream;
};

std::string checked_archive_path(const std::string& name) {
  if (const auto path = RelativePath::try_parse(name)) {
    return path->text();
  }
  throw bad_input(fmt::format(
      "the name {:?} escapes its folder, is too long or deep, or is not a plain path", name));
}

// Links are made last, so nothing is ever written through one.
class Extraction {
 public:
  Extraction(fs::path destination, const WantedPaths& wanted, ArchiveGuard& guard)
      : destination_(std::move(destination)), wanted_(wanted), guard_(guard) {
    make_folders(destination_);
  }

  void add(const ArchiveItem& item) {
    using Kind = ArchiveItem::Kind;
    if (item.name == "." || item.name == "./") {
      return;
    }
    const std::string path = checked_archive_path(item.name);
    tops_.insert(path.substr(0, path.find('/')));
    if (item.kind == Kind::Link) {
      if (links_.try_emplace(path, item.link).first->second != item.link) {
        throw bad_input(fmt::format("it has {} twice", path));
      }
      return;
    }
    const std::string twin = item.kind == Kind::HardLink ? checked_archive_path(item.link) : "";
    if (!is_wanted(path)) {
      return;
    }
    if (item.kind == Kind::Folder) {
      make_folder(path);
      return;
    }
    if (status_of(destination_ / path)) {
      throw bad_input(fmt::format("it has {} twice", path));
    }
    make_folder(parent_of(path));
    if (item.kind == Kind::HardLink) {
      make_hard_link(twin, path);
    } else if (item.kind == Kind::Other) {
      throw bad_input(fmt::format("{} is a device or a pipe", path));
    } else {
      write_content(item, path);
    }
  }

  void make_links() const {
    for (const auto& [path, target] : links_) {
      if (target.empty() || !stays_inside(path)) {
        throw bad_input(fmt::format("the symlink {} -> {:?} escapes the archive", path, target));
      }
    }
    for (const auto& [path, target] : links_) {
      for (auto folder = parent_of(path); !folder.empty(); folder = parent_of(folder)) {
        if (links_.contains(folder)) {
          throw bad_input(fmt::format("{} is inside the symlink {}", path, folder));
        }
      }
      if (!is_wanted(path)) {
        continue;
      }
      if (status_of(destination_ / path)) {
        throw bad_input(fmt::format("it has {} both as a link and as something else", path));
      }
      make_folder(parent_of(path));
      fs::create_symlink(target, destination_ / path);
    }
  }

 private:
  bool is_wanted(const std::string& path) const { return !wanted_ || wanted_(path); }

  void make_folder(std::string_view path) const {
    for (auto folder = path; !folder.empty(); folder = parent_of(folder)) {
      if (const auto status = status_of(destination_ / folder)) {
        if (!S_ISDIR(status->st_mode)) {
          throw bad_input(fmt::format("it has {} both as a file and as a folder", folder));
        }
        break;
      }
    }
    make_folders(destination_ / path);
  }

  void make_hard_link(const std::string& twin, const std::string& path) const {
    if (::link((destination_ / twin).c_str(), (destination_ / path).c_str()) != 0) {
      throw bad_input(fmt::format("{} is a hard link to a file that was not unpacked", path));
    }
    // It takes no space here, but it does once the folder is hashed or copied.
    guard_.admit_bytes(fs::file_size(destination_ / path));
  }

  void write_content(const ArchiveItem& item, const std::string& path) const {
    const File file(destination_ / path, O_WRONLY | O_CREAT | O_EXCL,
                    item.kind == ArchiveItem::Kind::Program ? mode_t{0777} : mode_t{0666});
    std::uint64_t written = 0;
    item.stream([&](std::string_view piece) {
      file.write_at(written, piece);
      written += piece.size();
    });
  }

  // Follows the archive's other links too: `a -> .` makes `a/..` an escape. A lone top folder is
  // taken for the root by those who use the files, so no link may climb out of that either.
  bool stays_inside(const std::string& link) const {
    constexpr int kMostHops = 40;
    std::string place;
    Strings ahead = split(link, '/');
    std::ranges::reverse(ahead);
    for (int hops = 0; !ahead.empty();) {
      const std::string part = std::move(ahead.back());
      ahead.pop_back();
      if (part == "..") {
        if (place.empty() || (tops_.size() == 1 && parent_of(place).empty())) {
          return false;
        }
        place.resize(parent_of(place).size());
      } else if (!part.empty() && part != ".") {
        place = child_of(place, part);
        if (const auto next = links_.find(place); next != links_.end()) {
          const Strings parts = split(next->second, '/');
          if (next->second.starts_with('/') || ++hops > kMostHops ||
              parts.size() > RelativePath::kMaxDepth) {
            return false;
          }
          place.resize(parent_of(place).size());
          ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
        }
      }
    }
    return true;
  }

  fs::path destination_;
  const WantedPaths& wanted_;
  ArchiveGuard& guard_;
  std::map<std::string, std::string, std::less<>> links_;
  std::set<std::string> tops_;
};

ArchiveItem::Kind kind_of_tar_entry(archive_entry* entry) {
  using Kind = ArchiveItem::Kind;
  if (archive_entry_hardlink(entry) != nullptr) {
    return Kind::HardLink;
  }
  switch (archive_entry_filetype(entry)) {
    case AE_IFLNK:
      return Kind::Link;
    case AE_IFDIR:
      return Kind::Folder;
    case AE_IFREG:
      return (archive_entry_perm(entry) & S_IXUSR) != 0 ? Kind::Program : Kind::Plain;
    default:
      return Kind::Other;
  }
}

void read_tar_items(const fs::path& file, ArchiveGuard& guard, Extraction& extraction) {
  const Utf8Names names;
  const Archive owner(archive_read_new(), archive_read_free);
  ::archive* reader = owner.get();
  archive_read_support_filter_gzip(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_zstd(reader);
  archive_read_support_format_tar(reader);
  require_archive_success(reader, archive_read_open_filename(reader, file.c_str(), kArchiveBlock));
  const auto buffer = std::make_unique_for_overwrite<char[]>(kArchiveBlock);
  const auto stream = [&](const ZipReader::Sink& sink) {
    while (const auto count = archive_read_data(reader, buffer.get(), kArchiveBlock)) {
      require_archive_success(reader, count);
      sink({buffer.get(), static_cast<std::size_t>(count)});
    }
  };
  while (archive_entry* entry = guard.next_entry(reader)) {
    const ArchiveItem::Kind kind = kind_of_tar_entry(entry);
    const char* link = kind == ArchiveItem::Kind::HardLink ? archive_entry_hardlink(entry)
                                                           : archive_entry_symlink(entry);
    extraction.add(
        {text_or_empty(archive_entry_pathname(entry)), kind, text_or_empty(link), stream});
  }
}

// Our own reader is used, since libarchive does not compare the two headers of a member.
void read_zip_items(const fs::path& file, ArchiveGuard& guard, Extraction& extraction) {
  using Kind = ArchiveItem::Kind;
  const ByteSource source = file_source(file);
  const ZipReader zip(source, "");
  zip.check_unlisted_entries();
  for (const auto& entry : read_zip_directory(source)) {
    if (entry.path.empty() && entry.raw_name != "/") {
      extraction.add({entry.raw_name, Kind::Folder});
    }
  }
  for (const auto& member : zip.members()) {
    // Windows PowerShell writes its own separators.
    const std::string& path = member.path;
    ArchiveItem item{contains(path, "/") ? path : replace_all(path, "\\", "/"),
                     member.executable ? Kind::Program : Kind::Plain, "",
                     [&](const ZipReader::Sink& sink) { zip.stream(member, sink); }};
    if (member.is_link) {
      item.kind = Kind::Link;
      item.link = zip.read(member);
    } else if (item.name.ends_with('/')) {
      item.kind = Kind::Folder;
    }
    guard.admit(item.name, item.link, member.size);
    extraction.add(item);
  }
}

bool begins_like_zip_archive(const fs::path& file) {
  std::string start(4, '\0');
  File(file, O_RDONLY).read_at(0, start.data(), start.size());
  return start == "PK\3\4" || start == "PK\5\6";
}

}  // namespace

bool begins_like_tar_archive(const fs::path& file) {
  constexpr std::size_t kTarMagicAt = 257;
  std::string start(kTarMagicAt + 5, '\0');
  File(file, O_RDONLY).read_at(0, start.data(), start.size());
  const Strings compressed = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh"};
  return (start.ends_with("ustar") && start[kTarMagicAt - 1] == '\0') ||
         std::ranges::any_of(compressed,
                             [&](const auto& magic) { return start.starts_with(magic); });
}

void extract_archive(const fs::path& file, const fs::path& destination, const WantedPaths& wanted) {
  const std::string name = file.filename();
  const auto read_items = begins_like_zip_archive(file) ? read_zip_items : read_tar_items;
  ArchiveGuard guard(fs::file_size(file));
  try {
    Extraction extraction(destination, wanted, guard);
    read_items(file, guard, extraction);
    extraction.make_links();
  } catch (const Error& cause) {
    if (cause.kind() != Error::Kind::BadInput) {
      throw;
    }
    throw bad_input(fmt::format("cannot unpack {}: {}", name, cause.what()),
                    "check that it is the archive that you mean, and download it again");
  }
}

}  // namespace sw::archive
