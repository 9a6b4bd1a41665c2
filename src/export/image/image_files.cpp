#include "export/image/image_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include <archive.h>
#include <archive_entry.h>
#include "archive/guard.hpp"
#include "archive/gzip_reader.hpp"
#include "archive/utf8_names.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::exports {
namespace {

constexpr std::string_view kWhiteoutMark = ".wh.";
constexpr std::string_view kOpaqueMark = ".wh..wh..opq";
constexpr std::size_t kLayerBlock = 1 << 20;
constexpr std::uint64_t kLargestTextInLayer = 64 << 20;

struct LayerChange {
  std::string path;
  ImageFile file;
  std::string twin;  // of a hard link
};

// As runtimes read it: from the root, which `..` cannot leave.
std::string path_in_image(const char* name) {
  return absolute_path(fs::path("/") / (name != nullptr ? name : ""));
}

class LayerReader {
 public:
  LayerReader(const ImageLayer& layer, fs::path folder)
      : layer_(layer),
        file_(layer.file, O_RDONLY),
        folder_(std::move(folder)),
        guard_(file_.size()) {
    if (archive::GzipReader::recognises(file_)) {
      gzip_.emplace(file_);
    }
  }

  std::vector<LayerChange> read(std::size_t height) {
    make_folders(folder_);
    try {
      return read_changes(height);
    } catch (const Error& cause) {
      if (cause.kind() != Error::Kind::BadInput) {
        throw;
      }
      throw bad_input(fmt::format("cannot read the layer {}: {}", layer_.blob.digest, cause.what()),
                      "copy or save the image again");
    }
  }

 private:
  std::vector<LayerChange> read_changes(std::size_t height) {
    const std::string& digest = layer_.blob.digest;
    if (!digest.ends_with(":" + to_hex(hash_file(layer_.file, split(digest, ':').front())))) {
      throw bad_input("its content does not match its digest");
    }
    const archive::Utf8Names names;
    archive_read_support_filter_zstd(reader_.get());
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_empty(reader_.get());
    archive::require_archive_success(
        reader_.get(), archive_read_open(reader_.get(), this, nullptr, supply, nullptr));
    std::vector<LayerChange> changes;
    while (archive_entry* entry = guard_.next_entry(reader_.get())) {
      changes.push_back(describe(entry, changes.size()));
      // Reproducible images give all files one time, and the check looks for later ones.
      changes.back().file.entry.modified += static_cast<std::int64_t>(height);
    }
    return changes;
  }

  static la_ssize_t supply(::archive* reader, void* self, const void** bytes) {
    try {
      const std::string_view block = static_cast<LayerReader*>(self)->next_block();
      *bytes = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (const Error& cause) {
      archive_set_error(reader, EIO, "%s", cause.what());
      return ARCHIVE_FATAL;
    }
  }

  std::string_view next_block() {
    if (gzip_) {
      return gzip_->next_piece();
    }
    const std::string_view block(input_.data(), file_.read_at(offset_, input_.data(), kLayerBlock));
    offset_ += block.size();
    return block;
  }

  LayerChange describe(archive_entry* entry, std::size_t number) {
    constexpr std::int64_t kLatestSecond = std::int64_t{1} << 33;
    LayerChange change{path_in_image(archive_entry_pathname(entry)),
                       {.mode = archive_entry_perm(entry),
                        .user = archive_entry_uid(entry),
                        .group = archive_entry_gid(entry)}};
    FileTree::Entry& seen = change.file.entry;
    seen.modified =
        std::clamp<std::int64_t>(archive_entry_mtime(entry), 0, kLatestSecond) * 1'000'000'000;
    if (const char* twin = archive_entry_hardlink(entry)) {
      change.twin = path_in_image(twin);
    } else if (archive_entry_filetype(entry) == AE_IFDIR) {
      seen.kind = FileTree::Kind::Folder;
    } else if (const char* target = archive_entry_symlink(entry)) {
      seen.kind = FileTree::Kind::Link;
      seen.source = target;
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      seen.kind = FileTree::Kind::File;
      seen.size = static_cast<std::uint64_t>(archive_entry_size(entry));
      seen.source = keep_content(change.path, seen.size, folder_ / std::to_string(number));
    }
    return change;
  }

  std::string_view next_content() {
    const auto count = archive_read_data(reader_.get(), content_.data(), content_.size());
    archive::require_archive_success(reader_.get(), count);
    return {content_.data(), static_cast<std::size_t>(count)};
  }

  // Returns where it is kept. Images hold models and data sets, which are passed over.
  std::string keep_content(const std::string& path, std::uint64_t size, const fs::path& place) {
    if (path.ends_with(".pyc") || path.ends_with(".a")) {
      return {};
    }
    std::string_view block = next_content();
    if (size > kLargestTextInLayer && !block.starts_with("\177ELF")) {
      return {};
    }
    const File copy(place, O_WRONLY | O_CREAT | O_EXCL, 0600);
    for (std::uint64_t written = 0; !block.empty(); block = next_content()) {
      copy.write_at(written, block);
      written += block.size();
    }
    return place;
  }

  const ImageLayer& layer_;
  File file_;
  fs::path folder_;
  std::optional<archive::GzipReader> gzip_;
  archive::ArchiveGuard guard_;
  std::uint64_t offset_ = 0;
  std::string input_ = std::string(kLayerBlock, '\0');
  std::string content_ = std::string(kLayerBlock, '\0');
  std::unique_ptr<::archive, int (*)(::archive*)> reader_{archive_read_new(), archive_read_free};
};

bool is_whiteout(const LayerChange& change) {
  return leaf_of(change.path).starts_with(kWhiteoutMark);
}

// In a sorted map, all below a folder lies from "FOLDER/" up to "FOLDER0".
std::string past_folder(const std::string& folder) {
  std::string bound = path_in(folder, "");
  ++bound.back();
  return bound;
}

}  // namespace

ImageFiles::ImageFiles(const Image& image, const fs::path& scratch) {
  std::vector<std::vector<LayerChange>> layers(image.layers.size());
  try {
    parallel_for(layers.size(), [&](std::size_t index) {
      layers[index] = LayerReader(image.layers[index], scratch / std::to_string(index)).read(index);
    });
  } catch (const Error& cause) {
    throw cause.within(image.name);
  }
  for (auto& changes : layers) {
    // A whiteout hides only what lower layers have, wherever it stands in its own.
    for (const auto& change : changes) {
      if (is_whiteout(change)) {
        white_out(change.path);
      }
    }
    for (auto& change : changes) {
      if (!change.twin.empty()) {
        const ImageFile* twin =
            find(path_in(real_folder(folder_of(change.twin)), leaf_of(change.twin)));
        change.file = twin != nullptr ? *twin : ImageFile();
      }
      if (!is_whiteout(change) && change.path != "/") {
        put(change.path, std::move(change.file));
      }
    }
  }
}

void ImageFiles::erase_below(const std::string& folder) {
  files_.erase(files_.lower_bound(path_in(folder, "")), files_.lower_bound(past_folder(folder)));
}

void ImageFiles::white_out(const std::string& marker) {
  const std::string name = leaf_of(marker);
  if (name == kOpaqueMark) {
    erase_below(folder_of(marker));
  } else if (name != kWhiteoutMark) {
    const std::string path = path_in(folder_of(marker), name.substr(kWhiteoutMark.size()));
    erase_below(path);
    files_.erase(path);
  }
}

std::string ImageFiles::real_folder(const std::string& folder) const {
  constexpr int kMostImageLinks = 40;
  if (const ImageFile* known = find(folder);
      known != nullptr && known->entry.kind == FileTree::Kind::Folder) {
    return folder;
  }
  std::string real = "/";
  const Strings parts = split_words(folder, "/");
  std::deque<std::string> ahead(parts.begin(), parts.end());
  for (int links = 0; !ahead.empty();) {
    const std::string part = std::move(ahead.front());
    ahead.pop_front();
    if (part == "." || part == "..") {
      real = part == "." ? real : folder_of(real);
      continue;
    }
    const ImageFile* next = find(path_in(real, part));
    if (next == nullptr || next->entry.kind != FileTree::Kind::Link || ++links > kMostImageLinks) {
      real = path_in(real, part);
      continue;
    }
    const Strings target = split_words(next->entry.source, "/");
    ahead.insert(ahead.begin(), target.begin(), target.end());
    real = next->entry.source.starts_with('/') ? "/" : real;
  }
  return real;
}

// One short entry can stand for many long paths: its folders, and what links make of them.
void ImageFiles::admit_name(const std::string& path) {
  name_bytes_ += path.size();
  if (name_bytes_ > archive::ArchiveGuard::kMostNameBytes) {
    throw bad_input(fmt::format("the image has more than {} of names",
                                human_size(archive::ArchiveGuard::kMostNameBytes)),
                    "check that it is the image that you mean");
  }
}

void ImageFiles::put(const std::string& path, ImageFile file) {
  const std::string real = path_in(real_folder(folder_of(path)), leaf_of(path));
  admit_name(real);
  for (std::string folder = folder_of(real); folder != "/"; folder = folder_of(folder)) {
    ImageFile& above = files_[folder];
    if (above.entry.kind == FileTree::Kind::Folder) {
      break;
    }
    admit_name(folder);
    above = {{.kind = FileTree::Kind::Folder}};
  }
  if (file.entry.kind != FileTree::Kind::Folder) {
    erase_below(real);
  }
  files_[real] = std::move(file);
}

const ImageFile* ImageFiles::find(const std::string& real_path) const {
  const auto found = files_.find(real_path);
  return found != files_.end() ? &found->second : nullptr;
}

FileTree::Listing ImageFiles::list(const std::string& real_path) const {
  const std::string start = path_in(real_path, "");
  FileTree::Listing listing;
  for (auto at = files_.lower_bound(start); at != files_.end() && at->first.starts_with(start);) {
    if (const auto slash = at->first.find('/', start.size()); slash != std::string::npos) {
      at = files_.lower_bound(past_folder(at->first.substr(0, slash)));
    } else {
      listing[at->first.substr(start.size())] = at->second.entry.kind;
      ++at;
    }
  }
  return listing;
}

FileTree::Entry ImageTree::entry_at(const std::string& path) const {
  const ImageFile* file = files_.find(path);
  return file != nullptr ? file->entry : Entry();
}

}  // namespace sw::exports
