#include "binary/elf.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace {

// Names are views, so ASan would not notice one that strays until it was read.
void require_within(std::string_view name, std::string_view bytes) {
  if (!name.empty() && (name.begin() < bytes.begin() || name.end() > bytes.end())) {
    std::abort();
  }
}

void read_everything(std::string_view bytes) {
  sw::elf_arch(bytes);
  const sw::ElfFile elf(bytes);
  require_within(elf.linkage().soname, bytes);
  for (const auto name : elf.linkage().needed) {
    require_within(name, bytes);
  }
  for (const auto name : elf.exports()) {
    require_within(name, bytes);
    elf.defines(sw::SymbolKey(name));
  }
  for (const auto& import : elf.imports()) {
    require_within(import.name, bytes);
    require_within(import.version, bytes);
    elf.defines(sw::SymbolKey(import.name), import.version);
  }
  for (const auto& section : elf.sections()) {
    if (section.offset > bytes.size() || section.size > bytes.size() - section.offset) {
      std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    read_everything({data, size});
  } catch (const sw::Error&) {
    return 0;  // Refusing is the right answer to most inputs.
  }
  return 0;
}
