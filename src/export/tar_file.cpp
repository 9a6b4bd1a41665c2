#include "export/tar_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <memory>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "export/export_time.hpp"

namespace sw {
namespace {

class TarFileWriter {
 public:
  TarFileWriter(const File& output, fs::path name) : name_(std::move(name)) {
    // This format takes names as bytes, whatever the locale, and has no limits that matter.
    require(archive_write_set_format_gnutar(writer_.get()) == ARCHIVE_OK);
    choose_compression(to_lower(name_.extension().string()));
    require(archive_write_open_fd(writer_.get(), output.descriptor()) == ARCHIVE_OK);
  }

  void add(const TarMember& member) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    const bool is_link = member.kind == TreeFile::Kind::Link;
    archive_entry_set_pathname(entry.get(), member.path.c_str());
    const bool is_folder = member.kind == TreeFile::Kind::EmptyFolder;
    archive_entry_set_filetype(entry.get(), is_link ? AE_IFLNK : is_folder ? AE_IFDIR : AE_IFREG);
    archive_entry_set_perm(entry.get(), member.kind == TreeFile::Kind::File ? 0644 : 0755);
    archive_entry_set_mtime(entry.get(), time_, 0);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(member.size()));
    archive_entry_set_symlink(entry.get(), is_link ? member.text.c_str() : nullptr);
    require(archive_write_header(writer_.get(), entry.get()) >= ARCHIVE_WARN);
    if (!member.source.empty()) {
      copy(File(member.source, O_RDONLY));
    } else if (!is_link && !is_folder) {
      write(member.text);
    }
  }

  void close() { require(archive_write_close(writer_.get()) == ARCHIVE_OK); }

 private:
  void require(bool succeeded) const {
    if (!succeeded) {
      throw file_fault("write", name_, archive_errno(writer_.get()));
    }
  }

  // Wheels are compressed already, so the quickest level loses little.
  void choose_compression(const std::string& extension) {
    if (extension == ".gz" || extension == ".tgz") {
      archive_write_add_filter_gzip(writer_.get());
      archive_write_set_filter_option(writer_.get(), "gzip", "timestamp", nullptr);
    } else if (extension == ".zst") {
      archive_write_add_filter_zstd(writer_.get());
    } else if (extension == ".xz") {
      archive_write_add_filter_xz(writer_.get());
    } else if (extension == ".bz2") {
      archive_write_add_filter_bzip2(writer_.get());
    } else {
      return;
    }
    archive_write_set_filter_option(writer_.get(), nullptr, "compression-level", "1");
  }

  void write(std::string_view bytes) {
    require(archive_write_data(writer_.get(), bytes.data(), bytes.size()) >= 0);
  }

  void copy(const File& content) {
    std::uint64_t offset = 0;
    while (const std::size_t count = content.read_at(offset, buffer_.data(), buffer_.size())) {
      write({buffer_.data(), count});
      offset += count;
    }
  }

  fs::path name_;
  std::int64_t time_ = export_time();
  std::unique_ptr<archive, int (*)(archive*)> writer_{archive_write_new(), archive_write_free};
  std::string buffer_ = std::string(std::size_t{1} << 20, '\0');
};

}  // namespace

std::uint64_t TarMember::size() const {
  if (kind == TreeFile::Kind::Link) {
    return 0;
  }
  return source.empty() ? text.size() : fs::file_size(source);
}

void add_tar_members(std::vector<TarMember>& members, const std::string& folder, const Tree& tree) {
  for (const auto& file : tree.files) {
    const std::string path = folder + "/" + file.path;
    if (file.is_regular()) {
      members.push_back({path, file.kind, tree.root / file.path});
    } else if (file.kind == TreeFile::Kind::Link) {
      members.push_back({path, file.kind, {}, file.content});
    }
  }
}

void write_tar_file(const std::vector<TarMember>& members, const fs::path& file) {
  const TempDir scratch(file.parent_path());
  std::uint64_t bytes = 0;
  for (const auto& member : members) {
    bytes += member.size();
  }
  require_space(scratch.path(), bytes, "write " + display_path(file),
                "free some space, or name another place");
  const File output(scratch.path() / file.filename(), O_WRONLY | O_CREAT | O_EXCL);
  TarFileWriter writer(output, file);
  for (const auto& member : members) {
    writer.add(member);
  }
  writer.close();
  output.sync();
  rename_path(output.path(), file);
}

}  // namespace sw
