// The outline of a wheel has the name, size and hash of each member, the content of its Python code
// and settings, and an outline of each binary. It is two files. `contents` is a zstd frame for each
// member whose content is kept, and NAME.members is one frame of JSON with a row for each member:
//
//   [PATH, SHA256, SIZE, IS EXECUTABLE, IS BINARY, SIZE OF ITS FRAME]
//
// If a check comes to read more than is kept here, the bucket needs a new name in cache/layout.cpp.

#include "check/tree/wheel_outline.hpp"

#include <fcntl.h>

#include <algorithm>

#include "archive/zstd.hpp"
#include "binary/bytes.hpp"
#include "binary/elf.hpp"
#include "binary/elf_outline.hpp"
#include "binary/fatbin.hpp"
#include "cache/unpack.hpp"
#include "python/source/tree.hpp"
#include "python/wheel_layout.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"

namespace sw::check {
namespace {

constexpr std::string_view kContentsFile = "contents";
constexpr std::string_view kMembersEnding = ".members";

bool has_ending(std::string_view path, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view each) { return path.ends_with(each); });
}

// Python code may read any small file as it is imported, such as one with its version.
bool is_read_as_text(const archive::ZipMember& member) {
  constexpr std::uint64_t kSmallFile = 4096;
  constexpr std::uint64_t kLargestSettings = 1 << 20;
  const std::string_view path = member.path;
  if (parent_of(path).ends_with(".dist-info")) {
    return true;
  }
  if (has_ending(path, {".py", ".pyi", ".pth"})) {
    return member.size <= python::SourceTree::kLargestSource;
  }
  if (has_ending(path, {".json", ".toml", ".txt", ".yaml", ".yml", ".cfg"})) {
    return member.size <= kLargestSettings;
  }
  return member.size <= kSmallFile && !has_ending(path, {".h", ".hpp", ".cuh"});
}

// Python, the loader or an installer opens such a file whatever it turns out to hold.
bool is_opened_by_name(const archive::ZipMember& member) {
  const std::string_view name = name_of(member.path);
  return name.ends_with(".so") || contains(name, ".so.") || contains(member.path, ".data/scripts/");
}

bool may_be_program(const archive::ZipMember& member) {
  return member.executable || !contains(name_of(member.path), ".");
}

bool is_named_like_module(const archive::ZipMember& member) {
  const std::string_view name = name_of(member.path);
  return (name.ends_with(".so") && !name.starts_with("lib")) ||
         has_ending(name, {".abi3.so", "-gnu.so"});
}

bool may_have_modules(const archive::ZipReader& wheel) {
  return std::ranges::any_of(wheel.members(), [](const archive::ZipMember& member) {
    return is_named_like_module(member) || (member.path.ends_with(".py") && member.size > 0);
  });
}

bool names_library_or_toolkit(std::string_view text) {
  constexpr std::size_t kShortestName = 6;
  return text.size() >= kShortestName &&
         (contains(text, ".so") || !binary::find_toolkit_banner(text).empty());
}

class OutlineWriter {
 public:
  OutlineWriter(const archive::ZipReader& wheel, const fs::path& root)
      : wheel_(wheel),
        info_(python::find_dist_info(python::metadata_paths(wheel.members()), wheel.name())),
        stated_(cache::hashes_of_large_members(wheel, info_)),
        has_modules_(may_have_modules(wheel)),
        root_(root),
        contents_(root / kContentsFile, O_WRONLY | O_CREAT | O_EXCL) {}

  void add(const archive::ZipMember& member) {
    const std::uint64_t start = size_;
    bool is_binary = false;
    std::string hash = stated_.contains(member.path) ? stated_.at(member.path) : "";
    if (!is_opened_by_name(member) && is_read_as_text(member)) {
      const std::string text = wheel_.read(member);
      hash = sha256_hex(text);
      is_binary = binary::elf_arch(text).has_value();
      pack(text);
    } else if (is_opened_by_name(member) || may_be_program(member)) {
      const fs::path copy = unpack(member);
      hash = hash.empty() ? to_hex(hash_file(copy)) : hash;
      is_binary = pack_binary(member, binary::MappedFile(copy).bytes());
      fs::remove(copy);
    } else if (hash.empty()) {
      Hasher hasher;
      wheel_.stream(member, [&](std::string_view piece) { hasher.update(piece); });
      hash = to_hex(hasher.finish());
    }
    rows_.push_back({member.path, hash, member.size, member.executable, is_binary, size_ - start});
  }

  void finish() const {
    write_file(root_ / fs::path(info_).replace_extension(kMembersEnding),
               archive::zstd_compress(rows_.dump(-1, ' ', false, Json::error_handler_t::replace)));
  }

 private:
  void pack(std::string_view content) {
    const std::string frame = archive::zstd_compress(content);
    contents_.write_at(size_, frame);
    size_ += frame.size();
  }

  // A library may be too large for memory.
  fs::path unpack(const archive::ZipMember& member) const {
    const File file(root_ / "member", O_WRONLY | O_CREAT | O_TRUNC);
    std::uint64_t written = 0;
    wheel_.stream(member, [&](std::string_view piece) {
      file.write_at(written, piece);
      written += piece.size();
    });
    return file.path();
  }

  // A module's names are among the text of its wheel's binaries, or in a compressed table in its
  // own constants. NVIDIA's wheels have no modules, and far more text.
  binary::WantedConstants wanted_constants(const archive::ZipMember& member) const {
    constexpr std::size_t kLargestOfModule = 8 << 20;
    constexpr std::size_t kLargestOfLibrary = 256 << 10;
    return {
        is_named_like_module(member) ? kLargestOfModule : kLargestOfLibrary,
        [this](std::string_view text) { return has_modules_ || names_library_or_toolkit(text); }};
  }

  // Returns whether anything is kept. A damaged library is kept whole, for the check to describe.
  bool pack_binary(const archive::ZipMember& member, std::string_view bytes) {
    const auto outline = binary::outline_elf(bytes, wanted_constants(member));
    if (!outline && !is_opened_by_name(member) && !binary::elf_arch(bytes)) {
      return false;
    }
    pack(outline ? *outline : bytes);
    return true;
  }

  const archive::ZipReader& wheel_;
  std::string info_;
  cache::StatedHashes stated_;
  bool has_modules_;
  fs::path root_;
  File contents_;
  std::uint64_t size_ = 0;
  Json rows_ = Json::array();
};

}  // namespace

Tree write_outline(const archive::ZipReader& wheel, const fs::path& root) {
  wheel.check_unlisted_entries();
  make_folders(root);
  OutlineWriter writer(wheel, root);
  for (const archive::ZipMember& member : wheel.members()) {
    writer.add(member);
  }
  writer.finish();
  return cache::seal_folder(root);
}

WheelOutline::WheelOutline(const cache::Entry& entry) : contents_(entry.root / kContentsFile) {
  constexpr std::size_t kLargestListing = std::size_t{1} << 30;
  const TreeFile* listing = find_where(
      entry.files, [](const TreeFile& file) { return file.path.ends_with(kMembersEnding); });
  const fs::path path = entry.root / (listing != nullptr ? listing->path : kMembersEnding);
  const Json rows =
      parse_json(archive::zstd_decompress(read_file(path), kLargestListing), display_path(path));
  members_.reserve(rows.size());
  std::uint64_t offset = 0;
  for (const Json& row : rows) {
    members_.push_back({.file = {.path = row.at(0),
                                 .kind = TreeFile::regular_kind(row.at(3)),
                                 .content = row.at(1),
                                 .size = row.at(2)},
                        .is_binary = row.at(4),
                        .offset = offset,
                        .packed_size = row.at(5)});
    offset += members_.back().packed_size;
  }
}

std::optional<std::string> WheelOutline::read(const Member& member) const {
  // An outline of a small library may be a little larger than the library.
  constexpr std::uint64_t kSlack = 1 << 20;
  if (member.packed_size == 0) {
    return std::nullopt;
  }
  return archive::zstd_decompress(
      binary::slice(contents_.bytes(), member.offset, member.packed_size, "a cached file"),
      2 * member.file.size + kSlack);
}

}  // namespace sw::check
