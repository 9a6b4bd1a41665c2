// NVIDIA does not document this format. The layout was read off the output of CUDA 10 to 13, and
// tests/real compares what we find with cuobjdump.

#include "binary/fatbin.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "binary/bytes.hpp"

namespace sw::binary {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint16_t kCubinKind = 2;
constexpr std::uint64_t kChipSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;
constexpr std::uint64_t kLargestEmptyCubin = 4096;
constexpr std::uint64_t kBannerReach = 1 << 16;  // from the start of the first cubin

struct FatbinHeader {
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
  std::uint32_t compressed_size;  // 0 if it is not compressed
  std::uint32_t unused;
  std::uint16_t minor;
  std::uint16_t major;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
};

// A cubin of the older format has the release as its ELF version, such as 124 for 12.4. One of the
// newer format has a banner.
std::string toolkit_of(std::string_view cubin) {
  constexpr int kNumberedAbi = 7;
  const auto header = peek<Elf64_Ehdr>(cubin, 0);
  if (cubin.starts_with(ELFMAG) && header.e_ident[EI_ABIVERSION] == kNumberedAbi &&
      header.e_version > EV_CURRENT) {
    return fmt::format("{}.{}", header.e_version / 10, header.e_version % 10);
  }
  return find_toolkit_banner(cubin);
}

class FatbinReader {
 public:
  explicit FatbinReader(const ReadBytes& read) : read_(read) {}

  void read_section(std::span<const ElfSection> sections, std::string_view name) {
    const auto section = std::ranges::find(sections, name, &ElfSection::name);
    if (section == sections.end()) {
      return;
    }
    std::uint64_t at = section->offset;
    const std::uint64_t end = at + section->size;
    while ((at = find_fatbin(at, end)) < end) {
      const auto header = header_at<FatbinHeader>(at, end);
      if (header.header_size < sizeof header ||
          !holds_range(end - at, header.header_size, header.size)) {
        throw bad_input("a fatbin runs past its section");
      }
      at += header.header_size;
      if (Fatbin entries = read_entries(at, at + header.size); !entries.empty()) {
        ++found_.stored[entries];
        if (!is_without_code(at, at + header.size)) {
          ++found_.loadable[std::move(entries)];
        }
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

  // Only zeros lie between fatbins.
  std::uint64_t find_fatbin(std::uint64_t at, std::uint64_t end) const {
    for (std::size_t step = 64; at < end; step = 4096) {
      const std::string bytes = read_(at, std::min<std::uint64_t>(step, end - at));
      if (const auto first = bytes.find_first_not_of('\0'); first != std::string::npos) {
        if (read_(at + first, kFatbinMagic.size()) != kFatbinMagic) {
          throw bad_input("a section of GPU code holds something other than fatbins");
        }
        return at + first;
      }
      at = bytes.empty() ? end : at + bytes.size();
    }
    return end;
  }

  Fatbin read_entries(std::uint64_t at, std::uint64_t end) {
    Fatbin entries;
    while (at < end) {
      const auto header = header_at<EntryHeader>(at, end);
      if (header.header_size < sizeof header ||
          !holds_range(end - at, header.header_size, header.size)) {
        throw bad_input("an entry of GPU code runs past its fatbin");
      }
      at += header.header_size;
      // The other kinds are input for a linker.
      if (header.kind == kPtxKind || header.kind == kCubinKind) {
        entries.insert(describe(header));
      }
      if (header.kind == kCubinKind && !std::exchange(seen_cubin_, true)) {
        found_.toolkit = toolkit_of(read_(at, std::min(header.size, kBannerReach)));
      }
      at += header.size;
    }
    return entries;
  }

  // Whenever nvcc links, it adds a fatbin for its device linker's output. Without separate
  // compilation that is empty, and may well be for nvcc's default GPU alone.
  bool is_without_code(std::uint64_t at, std::uint64_t end) const {
    const auto header = header_at<EntryHeader>(at, end);
    if (header.kind != kCubinKind || header.compressed_size != 0 ||
        header.size > kLargestEmptyCubin) {
      return false;
    }
    const std::string cubin = read_(at + header.header_size, header.size);
    const auto has = [&](std::string_view name) { return cubin.find(name) != std::string::npos; };
    return has(".symtab") && !has(".text.") && !has(".nv.global") && !has(".nv.constant");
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

Fatbin cubins_of(Fatbin fatbin) {
  std::erase_if(fatbin, [](const FatbinEntry& entry) { return entry.ptx; });
  return fatbin;
}

// The driver can link the objects anew from the oldest GPU on for which each of them has PTX.
std::optional<FatbinEntry> ptx_of_all(const FatbinCounts& objects) {
  std::optional<FatbinEntry> newest;
  for (const auto& [object, count] : objects) {
    const auto oldest = std::ranges::find_if(
        object, [](const FatbinEntry& entry) { return entry.ptx && entry.suffix == 0; });
    if (oldest == object.end()) {
      return std::nullopt;
    }
    newest = std::max(newest.value_or(*oldest), *oldest);
  }
  return newest;
}

// Separately compiled objects are linked into cubins only. Where none of those fits, the driver
// compiles and links the objects' own PTX: see "JIT Linking Support" in nvcc's manual.
FatbinCounts with_ptx_of_objects(const FatbinCounts& fatbins, const FatbinCounts& objects) {
  const auto ptx = ptx_of_all(objects);
  FatbinCounts completed;
  for (const auto& linked : fatbins) {
    Fatbin fatbin = linked.first;
    if (ptx && std::ranges::any_of(objects, [&](const auto& object) {
          return cubins_of(object.first) == linked.first;
        })) {
      fatbin.insert(*ptx);
    }
    completed[fatbin] += linked.second;
  }
  return completed;
}

// Of the code, it keeps what FatbinReader looks into: the start of the section's first cubin, and
// a fatbin's first entry if that may be an empty cubin.
std::string outline_entries(std::string_view entries, bool& seen_cubin) {
  std::string outline;
  for (std::uint64_t at = 0; at < entries.size();) {
    auto header = peek<EntryHeader>(entries, at);
    const std::string_view code = entries.substr(at + header.header_size, header.size);
    const bool may_be_empty =
        at == 0 && header.compressed_size == 0 && header.size <= kLargestEmptyCubin;
    const bool is_read =
        header.kind == kCubinKind && (!std::exchange(seen_cubin, true) || may_be_empty);
    at += header.header_size + header.size;
    header.header_size = sizeof header;
    header.size = is_read ? std::min(header.size, kBannerReach) : 0;
    outline.append(bytes_of(header)).append(code.substr(0, header.size));
  }
  return outline;
}

}  // namespace

std::string outline_fatbins(std::string_view section) {
  std::string outline;
  bool seen_cubin = false;
  for (auto at = section.find_first_not_of('\0'); at != std::string_view::npos;
       at = section.find_first_not_of('\0', at)) {
    auto header = peek<FatbinHeader>(section, at);
    const std::string entries =
        outline_entries(section.substr(at + header.header_size, header.size), seen_cubin);
    at += header.header_size + header.size;
    header.header_size = sizeof header;
    header.size = entries.size();
    outline.append(bytes_of(header)).append(entries);
  }
  return outline;
}

Fatbins read_fatbins(std::span<const ElfSection> sections, const ReadBytes& read) {
  FatbinReader linked(read);
  linked.read_section(sections, ".nv_fatbin");
  FatbinReader objects(read);
  objects.read_section(sections, "__nv_relfatbin");
  Fatbins fatbins = linked.found().stored.empty() ? objects.found() : linked.found();
  // A file with nothing but empty fatbins still shows which GPUs it was built for.
  fatbins.loadable = with_ptx_of_objects(
      fatbins.loadable.empty() ? fatbins.stored : fatbins.loadable, objects.found().stored);
  return fatbins;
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

}  // namespace sw::binary
