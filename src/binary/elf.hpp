#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sw::binary {

// "x86_64", "aarch64", or a description of another machine. Nothing if it is not an ELF file.
std::optional<std::string> elf_arch(std::string_view bytes);

// A symbol that a file wants from the others.
struct ElfImport {
  std::string_view name;
  std::string_view version;  // empty if any will do
  std::string_view library;  // the one that the version was taken from
  bool weak = false;

  bool operator==(const ElfImport&) const = default;
};

struct ElfVersionNeed {
  std::string_view library;
  std::string_view version;
  bool weak = false;

  bool operator==(const ElfVersionNeed&) const = default;
};

struct ElfSection {
  std::string_view name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// What the loader reads before it looks at any symbol.
struct ElfLinkage {
  bool is_program = false;
  std::string_view interpreter;  // the dynamic loader that the kernel starts for it
  std::string_view soname;
  std::vector<std::string_view> needed;
  std::optional<std::string_view> rpath;  // unset when there is a RUNPATH, which overrides it
  std::optional<std::string_view> runpath;
  bool skips_default_paths = false;
  bool executable_stack = false;
  int x86_level = 0;  // 3 for a file marked as needing x86-64-v3
  std::vector<ElfVersionNeed> version_needs;
  std::vector<std::string_view> versions;  // that it defines

  bool operator==(const ElfLinkage&) const = default;
};

// A symbol's name with its hash, to be looked up in many files.
struct SymbolKey {
  explicit SymbolKey(std::string_view symbol);

  std::string_view name;
  std::uint32_t gnu_hash = 5381;
};

// A 64-bit little-endian ELF file, read through its program headers as the loader reads it. It
// points into `bytes`, which may be garbage: what cannot be read throws.
class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes);

  const ElfLinkage& linkage() const { return linkage_; }
  // The undefined symbols that relocations refer to. The loader never looks up the others.
  std::vector<ElfImport> imports() const;
  // Whether the loader would bind this reference here. Never throws.
  bool defines(const SymbolKey& key, std::string_view version = {}) const;
  std::vector<std::string_view> exports() const;
  bool has_symbol_versions() const { return !symbol_versions_.empty(); }
  // The loader needs no sections, so a file whose sections throw may still load.
  std::vector<ElfSection> sections() const;

 private:
  struct Segment {
    std::uint64_t address = 0;
    std::string_view bytes;
  };
  // What an index in the table of symbol versions stands for.
  struct VersionSlot {
    std::string_view name;
    std::string_view library;
  };

  void read_dynamic(std::string_view table);
  void read_version_needs(std::string_view table);
  void read_version_definitions(std::string_view table);
  void name_version(std::uint16_t index, VersionSlot slot);
  // Returns the bytes from this address to the end of its segment.
  std::string_view bytes_at(std::uint64_t address, std::string_view what) const;
  std::string_view name_at(std::uint64_t offset) const;
  VersionSlot version_of(std::uint32_t symbol) const;
  bool satisfies(std::uint32_t symbol, std::string_view name, std::string_view version) const;
  std::uint64_t count_symbols() const;

  std::string_view bytes_;
  ElfLinkage linkage_;
  std::vector<Segment> segments_;
  std::string_view strings_;
  std::string_view symbols_;
  std::string_view symbol_versions_;
  std::string_view gnu_hash_;
  std::string_view sysv_hash_;
  std::vector<std::string_view> relocations_;
  std::vector<VersionSlot> version_slots_;
};

}  // namespace sw::binary
