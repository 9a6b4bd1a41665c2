// An outline is a new ELF file with a segment for each table that the loader reads, at the table's
// old address, and with the sections that we read. Machine code, kernels and data are left
// out. The tables are found by the section headers, which the loader ignores and which may be
// wrong, so the result is read back and compared with the original.

#include "binary/elf_outline.hpp"

#include <elf.h>

#include <algorithm>
#include <map>
#include <unordered_set>
#include <vector>

#include "binary/bytes.hpp"
#include "binary/elf.hpp"
#include "binary/fatbin.hpp"

namespace sw::binary {
namespace {

// Each run of printable characters once, and whether a NUL ends it. A search for such text finds
// in the result just what it finds in the constants.
std::string text_of_constants(std::string_view constants, const WantedConstants& wanted) {
  if (constants.size() <= wanted.whole_up_to) {
    return std::string(constants);
  }
  std::string text;
  std::unordered_set<std::string_view> seen;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= constants.size(); ++at) {
    const char byte = at < constants.size() ? constants[at] : '\n';
    if (byte >= ' ' && byte <= '~') {
      continue;
    }
    const std::string_view run = constants.substr(start, at - start + (byte == '\0' ? 1 : 0));
    if (at > start && wanted.is_wanted_text(run) && seen.insert(run).second) {
      text.append(run).append(byte == '\0' ? "" : "\n");
    }
    start = at + 1;
  }
  return text;
}

// One relocation for each symbol.
std::string distinct_relocations(std::string_view table) {
  std::string kept;
  std::unordered_set<std::uint64_t> seen;
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
    const Elf64_Rela relocation{.r_info = peek<Elf64_Rela>(table, at).r_info};
    if (seen.insert(ELF64_R_SYM(relocation.r_info)).second) {
      kept.append(bytes_of(relocation));
    }
  }
  return kept;
}

bool is_table_of_symbols(const Elf64_Shdr& section) {
  switch (section.sh_type) {
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_HASH:
    case SHT_GNU_HASH:
    case SHT_GNU_versym:
    case SHT_GNU_verneed:
    case SHT_GNU_verdef:
      return true;
    default:
      return false;
  }
}

class ElfOutliner {
 public:
  explicit ElfOutliner(std::string_view bytes)
      : bytes_(bytes), header_(peek<Elf64_Ehdr>(bytes, 0)), out_(sizeof header_, '\0') {}

  void add_loader_tables() {
    std::optional<Elf64_Shdr> dynamic;
    for (std::size_t index = 0; index < header_.e_shnum; ++index) {
      const auto section = peek<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr));
      if ((section.sh_flags & SHF_ALLOC) == 0) {
        continue;
      }
      if (section.sh_type == SHT_DYNAMIC) {
        dynamic = section;
      } else if (section.sh_type == SHT_RELA) {
        const std::string table = distinct_relocations(content_of(section));
        relocation_sizes_[section.sh_addr] = table.size();
        add_segment({.p_type = PT_LOAD, .p_vaddr = section.sh_addr}, table);
      } else if (is_table_of_symbols(section)) {
        add_segment({.p_type = PT_LOAD, .p_vaddr = section.sh_addr}, content_of(section));
      }
    }
    if (dynamic) {
      add_segment({.p_type = PT_LOAD, .p_vaddr = dynamic->sh_addr},
                  with_new_sizes(content_of(*dynamic)));
    }
  }

  // The others state a property of the file, and are small or have only their flags read.
  void add_other_segments() {
    constexpr std::uint64_t kLongestPath = 4096;
    for (std::size_t index = 0; index < header_.e_phnum; ++index) {
      const auto segment = peek<Elf64_Phdr>(bytes_, header_.e_phoff + index * sizeof(Elf64_Phdr));
      if (segment.p_type != PT_LOAD && segment.p_offset <= bytes_.size()) {
        add_segment(segment,
                    bytes_.substr(segment.p_offset, std::min(segment.p_filesz, kLongestPath)));
      }
    }
  }

  void add_section(std::string_view name, std::string_view content) {
    sections_.push_back({.sh_name = static_cast<Elf64_Word>(names_.size()),
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = put(content),
                         .sh_size = content.size()});
    names_.append(name).push_back('\0');
  }

  std::string finish() && {
    sections_.push_back(
        {.sh_type = SHT_STRTAB, .sh_offset = put(names_), .sh_size = names_.size()});
    header_.e_phnum = static_cast<Elf64_Half>(segments_.size());
    header_.e_phoff = put_table(segments_);
    header_.e_shnum = static_cast<Elf64_Half>(sections_.size());
    header_.e_shoff = put_table(sections_);
    header_.e_shstrndx = header_.e_shnum - 1;
    out_.replace(0, sizeof header_, bytes_of(header_));
    return std::move(out_);
  }

 private:
  std::string_view content_of(const Elf64_Shdr& section) const {
    return slice(bytes_, section.sh_offset, section.sh_size, "a section");
  }

  std::uint64_t put(std::string_view content) {
    out_.append(content);
    return out_.size() - content.size();
  }

  template <typename Record>
  std::uint64_t put_table(const std::vector<Record>& records) {
    const std::uint64_t offset = out_.size();
    for (const Record& record : records) {
      put(bytes_of(record));
    }
    return offset;
  }

  void add_segment(Elf64_Phdr segment, std::string_view content) {
    segment.p_offset = put(content);
    segment.p_filesz = content.size();
    segments_.push_back(segment);
  }

  // The dynamic section, for the shortened tables of relocations.
  std::string with_new_sizes(std::string_view table) {
    std::vector<Elf64_Dyn> entries;
    std::map<Elf64_Sxword, std::uint64_t> values;
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Dyn)) {
      const Elf64_Dyn& entry = entries.emplace_back(peek<Elf64_Dyn>(table, at));
      values[entry.d_tag] = entry.d_un.d_val;
    }
    const std::map<Elf64_Sxword, std::uint64_t> changed = {
        {DT_RELASZ, relocation_sizes_[values[DT_RELA]]},
        {DT_PLTRELSZ, relocation_sizes_[values[DT_JMPREL]]},
        {DT_RELACOUNT, 0}};
    std::string result;
    for (Elf64_Dyn& entry : entries) {
      if (changed.contains(entry.d_tag)) {
        entry.d_un.d_val = changed.at(entry.d_tag);
      }
      result.append(bytes_of(entry));
    }
    return result;
  }

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::string out_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_{1};
  std::string names_{'\0'};
  std::map<std::uint64_t, std::uint64_t> relocation_sizes_;  // by address
};

Fatbins fatbins_in(std::string_view bytes, const ElfFile& elf) {
  return read_fatbins(elf.sections(), [&](std::uint64_t offset, std::size_t size) {
    return std::string(bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size));
  });
}

bool links_alike(const ElfFile& one, const ElfFile& other) {
  const std::vector<std::string_view> exports = one.exports();
  return one.linkage() == other.linkage() && one.imports() == other.imports() &&
         one.has_symbol_versions() == other.has_symbol_versions() && exports == other.exports() &&
         std::ranges::all_of(exports, [&](std::string_view name) {
           const SymbolKey key(name);
           return one.defines(key) == other.defines(key);
         });
}

}  // namespace

std::optional<std::string> outline_elf(std::string_view bytes, const WantedConstants& wanted) {
  try {
    const ElfFile original(bytes);
    const Fatbins fatbins = fatbins_in(bytes, original);
    ElfOutliner outliner(bytes);
    outliner.add_loader_tables();
    outliner.add_other_segments();
    const std::vector<ElfSection> sections = original.sections();
    for (const auto& [name, offset, size] : sections) {
      if (name.starts_with(".rodata")) {
        outliner.add_section(name, text_of_constants(bytes.substr(offset, size), wanted));
      } else if (name == ".nv_fatbin" || name == "__nv_relfatbin") {
        outliner.add_section(name, outline_fatbins(bytes.substr(offset, size)));
      }
    }
    // Then the constants may be anywhere.
    if (std::ranges::count(sections, ".rodata", &ElfSection::name) == 0) {
      outliner.add_section(".rodata", text_of_constants(bytes, wanted));
    }
    std::string outline = std::move(outliner).finish();
    const ElfFile copy(outline);
    if (!links_alike(original, copy) || fatbins_in(outline, copy) != fatbins) {
      return std::nullopt;
    }
    return outline;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sw::binary
