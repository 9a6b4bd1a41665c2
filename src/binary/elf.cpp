// The headers and the dynamic section. elf_symbols.cpp has the symbol tables.

#include "binary/elf.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "binary/bytes.hpp"

namespace sw::binary {
namespace {

// PT_GNU_PROPERTY, which the headers of glibc 2.28 lack.
constexpr std::uint32_t kPropertySegment = 0x6474e553;

// A version's index has 15 bits, so a longer chain is garbage.
constexpr std::size_t kMostVersions = 0x7fff;
constexpr std::size_t kMostDynamicEntries = 1 << 14;

int read_x86_level(std::string_view note) {
  constexpr std::uint32_t kIsaNeeded = 0xc0008002;
  constexpr std::uint64_t kFirstProperty = sizeof(Elf64_Nhdr) + sizeof "GNU";
  for (std::uint64_t at = kFirstProperty; at < note.size();) {
    if (peek<std::uint32_t>(note, at) == kIsaNeeded) {
      return static_cast<int>(std::bit_width(peek<std::uint32_t>(note, at + 8) & 0xfU));
    }
    at += 8 + ((std::uint64_t{peek<std::uint32_t>(note, at + 4)} + 7) & ~std::uint64_t{7});
  }
  return 0;
}

}  // namespace

std::optional<std::string> elf_arch(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof(Elf32_Ehdr)) {
    return std::nullopt;
  }
  const auto machine = peek<Elf32_Ehdr>(bytes, 0).e_machine;
  if (bytes[EI_CLASS] == ELFCLASS32) {
    return "a 32-bit processor";
  }
  if (bytes[EI_DATA] == ELFDATA2MSB) {
    return "a big-endian processor";
  }
  switch (machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    default:
      return fmt::format("ELF machine {}", machine);
  }
}

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) {
  const auto header = take<Elf64_Ehdr>(bytes, 0, "the ELF header");
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_version != EV_CURRENT ||
      header.e_phentsize != sizeof(Elf64_Phdr)) {
    throw bad_input("the ELF header is not that of a 64-bit library or program");
  }
  const auto table =
      slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "the segment table");
  linkage_.is_program = header.e_type == ET_EXEC;
  // Old x86 code ran on its stack, so that is what a file that does not say is given.
  linkage_.executable_stack = header.e_machine == EM_X86_64;
  std::optional<std::uint64_t> dynamic;
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Phdr)) {
    const auto segment = peek<Elf64_Phdr>(table, at);
    if (segment.p_type == PT_LOAD && segment.p_filesz != 0) {
      segments_.push_back(
          {segment.p_vaddr, slice(bytes, segment.p_offset, segment.p_filesz, "a segment")});
    } else if (segment.p_type == PT_DYNAMIC && segment.p_filesz != 0) {
      dynamic = segment.p_vaddr;
    } else if (segment.p_type == PT_INTERP && segment.p_offset < bytes.size()) {
      // Only the kernel reads it, so a library whose own is garbage still loads.
      const std::string_view path = bytes.substr(segment.p_offset, segment.p_filesz);
      linkage_.interpreter = path.substr(0, path.find('\0'));
    } else if (segment.p_type == PT_GNU_STACK) {
      linkage_.executable_stack = (segment.p_flags & PF_X) != 0;
    } else if (segment.p_type == kPropertySegment && header.e_machine == EM_X86_64) {
      linkage_.x86_level = read_x86_level(
          slice(bytes, segment.p_offset, std::min<Elf64_Xword>(segment.p_filesz, 512), "a note"));
    }
  }
  if (dynamic) {
    read_dynamic(bytes_at(*dynamic, "the dynamic section"));
  }
}

void ElfFile::read_dynamic(std::string_view table) {
  std::map<std::int64_t, std::uint64_t> values;
  std::vector<std::uint64_t> needed;
  for (std::size_t index = 0;; ++index) {
    const auto entry = take<Elf64_Dyn>(table.substr(0, kMostDynamicEntries * sizeof(Elf64_Dyn)),
                                       index * sizeof(Elf64_Dyn), "the dynamic section");
    if (entry.d_tag == DT_NULL) {
      break;
    }
    if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER) {
      needed.push_back(entry.d_un.d_val);
    }
    values[entry.d_tag] = entry.d_un.d_val;
  }
  const auto table_of = [&](std::int64_t tag, std::string_view what) {
    return values.contains(tag) ? bytes_at(values[tag], what) : std::string_view();
  };
  const auto text_of = [&](std::int64_t tag) {
    return values.contains(tag) ? std::optional(name_at(values[tag])) : std::nullopt;
  };

  strings_ = table_of(DT_STRTAB, "the string table");
  symbols_ = table_of(DT_SYMTAB, "the symbol table");
  if (strings_.empty() || symbols_.empty()) {
    throw bad_input("the dynamic section names no symbol table");
  }
  symbol_versions_ = table_of(DT_VERSYM, "the table of symbol versions");
  gnu_hash_ = table_of(DT_GNU_HASH, "the hash table");
  sysv_hash_ = table_of(DT_HASH, "the hash table");
  if (values[DT_RELASZ] != 0) {
    auto all = slice(table_of(DT_RELA, "a relocation"), 0, values[DT_RELASZ], "a relocation");
    // The leading ones name no symbol, and there are megabytes of them.
    all.remove_prefix(std::min(values[DT_RELACOUNT], all.size() / sizeof(Elf64_Rela)) *
                      sizeof(Elf64_Rela));
    relocations_.push_back(all);
  }
  if (values[DT_PLTRELSZ] != 0) {
    relocations_.push_back(
        slice(table_of(DT_JMPREL, "a relocation"), 0, values[DT_PLTRELSZ], "a relocation"));
  }

  for (const auto offset : needed) {
    linkage_.needed.push_back(name_at(offset));
  }
  linkage_.soname = text_of(DT_SONAME).value_or("");
  linkage_.runpath = text_of(DT_RUNPATH);
  linkage_.rpath = linkage_.runpath ? std::nullopt : text_of(DT_RPATH);
  linkage_.skips_default_paths = (values[DT_FLAGS_1] & DF_1_NODEFLIB) != 0;
  linkage_.is_program |= (values[DT_FLAGS_1] & DF_1_PIE) != 0;
  read_version_needs(table_of(DT_VERNEED, "a version need"));
  read_version_definitions(table_of(DT_VERDEF, "a version definition"));
}

void ElfFile::read_version_needs(std::string_view table) {
  for (std::uint64_t at = 0; !table.empty();) {
    const auto need = take<Elf64_Verneed>(table, at, "a version need");
    const std::string_view library = name_at(need.vn_file);
    for (std::uint64_t item_at = at + need.vn_aux;;) {
      const auto item = take<Elf64_Vernaux>(table, item_at, "a version need");
      if (need.vn_version != VER_NEED_CURRENT || linkage_.version_needs.size() > kMostVersions) {
        throw bad_input("the table of required symbol versions is corrupt");
      }
      const std::string_view version = name_at(item.vna_name);
      linkage_.version_needs.push_back({library, version, (item.vna_flags & VER_FLG_WEAK) != 0});
      name_version(item.vna_other, {version, library});
      if (item.vna_next == 0) {
        break;
      }
      item_at += item.vna_next;
    }
    if (need.vn_next == 0) {
      break;
    }
    at += need.vn_next;
  }
}

void ElfFile::read_version_definitions(std::string_view table) {
  for (std::uint64_t at = 0; !table.empty();) {
    const auto definition = take<Elf64_Verdef>(table, at, "a version definition");
    if (definition.vd_version != VER_DEF_CURRENT || linkage_.versions.size() > kMostVersions) {
      throw bad_input("the table of version definitions is corrupt");
    }
    const auto item = take<Elf64_Verdaux>(table, at + definition.vd_aux, "a version definition");
    linkage_.versions.push_back(name_at(item.vda_name));
    if ((definition.vd_flags & VER_FLG_BASE) == 0) {
      name_version(definition.vd_ndx, {linkage_.versions.back(), {}});
    }
    if (definition.vd_next == 0) {
      break;
    }
    at += definition.vd_next;
  }
}

void ElfFile::name_version(std::uint16_t index, VersionSlot slot) {
  const std::size_t place = index & kMostVersions;
  version_slots_.resize(std::max(version_slots_.size(), place + 1));
  version_slots_[place] = slot;
}

std::string_view ElfFile::bytes_at(std::uint64_t address, std::string_view what) const {
  // patchelf may leave segments that overlap; the last one mapped is what the loader sees.
  for (const auto& segment : std::views::reverse(segments_)) {
    if (address >= segment.address && address - segment.address < segment.bytes.size()) {
      return segment.bytes.substr(address - segment.address);
    }
  }
  throw bad_input(fmt::format("{} lies outside every segment", what));
}

std::string_view ElfFile::name_at(std::uint64_t offset) const {
  if (offset >= strings_.size()) {
    throw bad_input("a name lies outside the string table");
  }
  return c_string_at(strings_, offset);
}

std::vector<ElfSection> ElfFile::sections() const {
  const auto header = peek<Elf64_Ehdr>(bytes_, 0);
  if (header.e_shoff == 0 || header.e_shnum == 0) {
    return {};
  }
  const auto table =
      slice(bytes_, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the section table");
  const auto names_header = peek<Elf64_Shdr>(table, header.e_shstrndx * sizeof(Elf64_Shdr));
  const auto names = slice(bytes_, names_header.sh_offset, names_header.sh_size, "a section");
  std::vector<ElfSection> sections;
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
    const auto section = peek<Elf64_Shdr>(table, at);
    if (section.sh_type == SHT_PROGBITS) {
      slice(bytes_, section.sh_offset, section.sh_size, "a section");
      sections.push_back({c_string_at(names, section.sh_name), section.sh_offset, section.sh_size});
    }
  }
  return sections;
}

}  // namespace sw::binary
