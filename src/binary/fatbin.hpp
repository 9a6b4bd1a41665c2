#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "binary/elf.hpp"

namespace sw::binary {

// One compilation of one source file.
struct FatbinEntry {
  bool ptx = false;
  int architecture = 0;  // 90 for sm_90
  char suffix = 0;       // 'a' or 'f'
  // This is the ISA version of PTX, or the version of the format of a cubin.
  int major = 0;
  int minor = 0;

  auto operator<=>(const FatbinEntry&) const = default;
};

// The driver picks one entry from each fatbin, so each runs on a GPU or not by itself.
using Fatbin = std::set<FatbinEntry>;

// How many there are of each kind.
using FatbinCounts = std::map<Fatbin, std::size_t>;

struct Fatbins {
  FatbinCounts loadable;  // what the driver can pick from when a kernel is launched
  FatbinCounts stored;    // as they lie in the file, and as cuobjdump lists them
  std::string toolkit;    // "13.0", if the first cubin is not compressed

  bool operator==(const Fatbins&) const = default;
};

// Up to `size` bytes from `offset`. Headers lie far apart, so they are read rather than mapped.
using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t size)>;

// The GPU code that the driver can be given. Throws if a fatbin is garbled.
Fatbins read_fatbins(std::span<const ElfSection> sections, const ReadBytes& read);

// A section of GPU code without its kernels, of which read_fatbins() says the same. That function
// must have accepted the section.
std::string outline_fatbins(std::string_view section);

// "12.8", from the banner that NVIDIA's compilers leave in themselves and in their output.
std::string find_toolkit_banner(std::string_view bytes);

}  // namespace sw::binary
