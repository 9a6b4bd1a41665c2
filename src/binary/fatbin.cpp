// NVIDIA does not document this format. The layout was read off the output of CUDA 10 to 13, and
// tests/real compares what we find with cuobjdump.

#include "binary/fatbin.hpp"

#include <algorithm>
#include <utility>

#include "binary/bytes.hpp"

namespace sw {
namespace {

constexpr std::string_view kContainerMagic = "\x50\xED\x55\xBA";
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint16_t kCubinKind = 2;
constexpr std::uint64_t kChipSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::uint64_t unused;
  std::uint16_t minor;
  std::uint16_t major;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
};

class FatbinReader {
 public:
  explicit FatbinReader(const ReadBytes& read) : read_(read) {}

  void read_section(std::uint64_t at, std::uint64_t end) {
    while ((at = find_container(at, end)) < end) {
      const auto header = header_at<ContainerHeader>(at, end);
      if (header.header_size < sizeof header ||
          !holds_range(end - at, header.header_size, header.size)) {
        throw bad_input("a container of GPU code runs past its section");
      }
      at += header.header_size;
      if (FatbinContainer entries = read_entries(at, at + header.size); !entries.empty()) {
        ++found_.containers[std::move(entries)];
      }
      at += header.size;
    }
  }

  const Fatbins& found() const { return found_; }

 private:
  template <typename Header>
  Header header_at(std::uint64_t at, std::uint64_t end) const {
    return take<Header>(read_(at, std::min<std::uint64_t>(sizeof(Header), end - at)), 0,
                        "a header of GPU code");
  }

  // Only zeros lie between containers.
  std::uint64_t find_container(std::uint64_t at, std::uint64_t end) const {
    for (std::size_t step = 64; at < end; step = 4096) {
      const std::string bytes = read_(at, std::min<std::uint64_t>(step, end - at));
      if (const auto first = bytes.find_first_not_of('\0'); first != std::string::npos) {
        if (read_(at + first, kContainerMagic.size()) != kContainerMagic) {
          throw bad_input("a section of GPU code holds something other than containers");
        }
        return at + first;
      }
      at = bytes.empty() ? end : at + bytes.size();
    }
    return end;
  }

  FatbinContainer read_entries(std::uint64_t at, std::uint64_t end) {
    FatbinContainer entries;
    while (at < end) {
      const auto header = header_at<EntryHeader>(at, end);
      if (header.header_size < sizeof header ||
          !holds_range(end - at, header.header_size, header.size)) {
        throw bad_input("an entry of GPU code runs past its container");
      }
      at += header.header_size;
      // The other kinds are input for a linker.
      if (header.kind == kPtxKind || header.kind == kCubinKind) {
        entries.insert(describe(header));
      }
      if (header.kind == kCubinKind && !std::exchange(seen_cubin_, true)) {
        found_.toolkit =
            find_toolkit_banner(read_(at, std::min<std::uint64_t>(header.size, 1 << 16)));
      }
      at += header.size;
    }
    return entries;
  }

  static FatbinEntry describe(const EntryHeader& header) {
    if (header.architecture < 10 || header.architecture > 999) {
      throw bad_input("an entry of GPU code names no architecture");
    }
    const char family = (header.flags & kFamilySpecific) != 0 ? 'f' : '\0';
    return {.ptx = header.kind == kPtxKind,
            .architecture = static_cast<int>(header.architecture),
            .suffix = (header.flags & kChipSpecific) != 0 ? 'a' : family,
            .major = header.major,
            .minor = header.minor};
  }

  const ReadBytes& read_;
  Fatbins found_;
  bool seen_cubin_ = false;
};

}  // namespace

Fatbins read_fatbins(std::span<const ElfSection> sections, const ReadBytes& read) {
  FatbinReader reader(read);
  // Where there is linked code, the relocatable code beside it is what it was linked from.
  for (const std::string_view name : {".nv_fatbin", "__nv_relfatbin"}) {
    const auto section = std::ranges::find(sections, name, &ElfSection::name);
    if (section != sections.end() && reader.found().containers.empty()) {
      reader.read_section(section->offset, section->offset + section->size);
    }
  }
  return reader.found();
}

std::string find_toolkit_banner(std::string_view bytes) {
  constexpr std::string_view kBanner = "Cuda compilation tools, release ";
  const std::size_t at = find_bytes(bytes, kBanner);
  if (at == std::string_view::npos) {
    return {};
  }
  const std::string_view rest = bytes.substr(at + kBanner.size(), 8);
  return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

}  // namespace sw
