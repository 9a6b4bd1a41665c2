#include "store/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <set>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/relative_path.hpp"
#include "base/text.hpp"
#include "store/utf8_names.hpp"

namespace sw {
namespace {

constexpr std::size_t kArchiveBlock = 1 << 20;
constexpr std::size_t kMostArchiveEntries = 2'000'000;
constexpr std::uint64_t kLargestAnyRatio = std::uint64_t{16} << 30;
constexpr std::uint64_t kLargestArchiveRatio = 100;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

std::string text_of(const char* text) {
  return text != nullptr ? text : "";
}

// Links are made last, so nothing is ever written through one.
class Extraction {
 public:
  Extraction(const fs::path& file, fs::path destination)
      : name_(file.filename()),
        destination_(std::move(destination)),
        room_(std::max(kLargestAnyRatio, kLargestArchiveRatio * fs::file_size(file))) {
    archive_read_support_filter_gzip(reader_.get());
    archive_read_support_filter_bzip2(reader_.get());
    archive_read_support_filter_xz(reader_.get());
    archive_read_support_filter_zstd(reader_.get());
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_zip_seekable(reader_.get());
    succeeded(archive_read_open_filename(reader_.get(), file.c_str(), kArchiveBlock));
  }

  void run(const std::function<bool(const std::string&)>& wanted) {
    make_folders(destination_);
    archive_entry* entry = nullptr;
    for (std::size_t count = 1; succeeded(archive_read_next_header(reader_.get(), &entry));
         ++count) {
      if (count > kMostArchiveEntries) {
        throw refusal(fmt::format("it has more than {} entries", kMostArchiveEntries));
      }
      const std::string name = text_of(archive_entry_pathname(entry));
      if (name != "." && name != "./") {
        const std::string path = checked(name);
        add(entry, path, !wanted || wanted(path));
      }
    }
    make_links();
  }

 private:
  Error refusal(const std::string& cause) const {
    return bad_input(fmt::format("cannot unpack {}: {}", name_, cause),
                     "check that it is the archive that you mean, and download it again");
  }

  // False at the end.
  bool succeeded(int status) const {
    if (status < ARCHIVE_WARN) {
      throw refusal(text_of(archive_error_string(reader_.get())));
    }
    return status != ARCHIVE_EOF;
  }

  std::string checked(const std::string& name) const {
    if (const auto path = RelativePath::try_parse(name)) {
      return path->text();
    }
    throw refusal(fmt::format("the name {:?} escapes its folder or is not a plain path", name));
  }

  void add(archive_entry* entry, const std::string& path, bool is_wanted) {
    if (archive_entry_filetype(entry) == AE_IFLNK) {
      links_[path] = text_of(archive_entry_symlink(entry));
      if (!is_wanted) {
        unwanted_links_.insert(path);
      }
      return;
    }
    const char* twin = archive_entry_hardlink(entry);
    const fs::path original = twin != nullptr ? destination_ / checked(twin) : fs::path();
    if (!is_wanted) {
      return;
    }
    const fs::path place = destination_ / path;
    if (archive_entry_filetype(entry) == AE_IFDIR) {
      make_folders(place);
      return;
    }
    if (status_of(place)) {
      throw refusal(fmt::format("it has {} twice", path));
    }
    make_folders(place.parent_path());
    if (twin != nullptr) {
      if (::link(original.c_str(), place.c_str()) != 0) {
        throw refusal(fmt::format("{} is a hard link to a file that was not unpacked", path));
      }
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      write_content(entry, place);
    } else {
      throw refusal(fmt::format("{} is a device or a pipe", path));
    }
  }

  void write_content(archive_entry* entry, const fs::path& place) {
    const bool is_program = (archive_entry_perm(entry) & S_IXUSR) != 0;
    const File file(place, O_WRONLY | O_CREAT | O_EXCL, is_program ? mode_t{0777} : mode_t{0666});
    for (std::uint64_t written = 0;;) {
      const auto count = archive_read_data(reader_.get(), buffer_.data(), buffer_.size());
      if (count < 0) {
        throw refusal(text_of(archive_error_string(reader_.get())));
      }
      const auto size = static_cast<std::size_t>(count);
      if (size == 0) {
        return;
      }
      if (size > room_ || std::cmp_greater(archive_entry_size(entry), room_ + written)) {
        throw refusal(fmt::format("it grows past {} and {} times its own size",
                                  human_size(kLargestAnyRatio), kLargestArchiveRatio));
      }
      file.write_at(written, {buffer_.data(), size});
      written += size;
      room_ -= size;
    }
  }

  // Follows the archive's other links too: `a -> .` makes `a/..` an escape.
  bool stays_inside(const std::string& link) const {
    constexpr int kMostHops = 40;
    Strings place;
    Strings ahead = split(link, '/');
    for (int hops = 0; !ahead.empty();) {
      const std::string part = ahead.front();
      ahead.erase(ahead.begin());
      if (part == "..") {
        if (place.empty()) {
          return false;
        }
        place.pop_back();
      } else if (!part.empty() && part != ".") {
        place.push_back(part);
        if (const auto next = links_.find(join(place, "/")); next != links_.end()) {
          if (next->second.starts_with('/') || ++hops > kMostHops) {
            return false;
          }
          place.pop_back();
          const Strings parts = split(next->second, '/');
          ahead.insert(ahead.begin(), parts.begin(), parts.end());
        }
      }
    }
    return true;
  }

  void make_links() const {
    for (const auto& [path, target] : links_) {
      if (target.empty() || !stays_inside(path)) {
        throw refusal(fmt::format("the link {} -> {} escapes the archive", path, target));
      }
    }
    for (const auto& [path, target] : links_) {
      for (auto folder = parent_of(path); !folder.empty(); folder = parent_of(folder)) {
        if (links_.contains(folder)) {
          throw refusal(fmt::format("{} lies below the link {}", path, folder));
        }
      }
      if (unwanted_links_.contains(path)) {
        continue;
      }
      make_folders((destination_ / path).parent_path());
      if (::symlink(target.c_str(), (destination_ / path).c_str()) != 0) {
        throw refusal(fmt::format("it has {} both as a link and as something else", path));
      }
    }
  }

  Utf8Names names_;
  Archive reader_{archive_read_new(), archive_read_free};
  std::string name_;
  fs::path destination_;
  std::uint64_t room_;
  std::string buffer_ = std::string(kArchiveBlock, '\0');
  std::map<std::string, std::string, std::less<>> links_;
  std::set<std::string> unwanted_links_;
};

}  // namespace

void extract_archive(const fs::path& file, const fs::path& destination,
                     const std::function<bool(const std::string&)>& wanted) {
  Extraction(file, destination).run(wanted);
}

void write_zip_file(const Tree& tree, const fs::path& file) {
  const Utf8Names names;
  const Archive writer(archive_write_new(), archive_write_free);
  const auto require = [&](bool succeeded) {
    if (!succeeded) {
      throw file_fault("write", file, archive_errno(writer.get()));
    }
  };
  archive_write_set_format_zip(writer.get());
  archive_write_zip_set_compression_store(writer.get());
  require(archive_write_open_filename(writer.get(), file.c_str()) == ARCHIVE_OK);
  std::string buffer(kArchiveBlock, '\0');
  for (const auto& member : tree.files) {
    if (!member.is_regular()) {
      continue;
    }
    const File content(tree.root / member.path, O_RDONLY);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.path.c_str());
    archive_entry_set_mode(entry.get(),
                           AE_IFREG | (member.kind == TreeFile::Kind::Program ? 0755 : 0644));
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    require(archive_write_header(writer.get(), entry.get()) >= ARCHIVE_WARN);
    for (std::uint64_t offset = 0;;) {
      const std::size_t count = content.read_at(offset, buffer.data(), buffer.size());
      if (count == 0) {
        break;
      }
      require(archive_write_data(writer.get(), buffer.data(), count) >= 0);
      offset += count;
    }
  }
  require(archive_write_close(writer.get()) == ARCHIVE_OK);
}

}  // namespace sw
