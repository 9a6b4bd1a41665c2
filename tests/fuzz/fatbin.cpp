#include "binary/fatbin.hpp"

#include <array>

#include "base/error.hpp"

// The input is one section. A read that starts past its end throws, and so stops the run.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view bytes(data, size);
  const std::array sections = {sw::ElfSection{".nv_fatbin", 0, size}};
  try {
    sw::read_fatbins(sections, [&](std::uint64_t offset, std::size_t count) {
      return std::string(bytes.substr(offset, count));
    });
  } catch (const sw::Error&) {
    return 0;  // Refusing is the right answer to most inputs.
  }
  return 0;
}
