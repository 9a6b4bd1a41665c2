#include "archive/zlib.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

namespace sw::archive {

std::optional<std::string> zlib_decompress_prefix(std::string_view bytes, std::size_t limit) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  const auto output = std::make_unique_for_overwrite<char[]>(limit);
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
  state->avail_in = std::min<std::size_t>(bytes.size(), std::numeric_limits<std::uint32_t>::max());
  state->next_out = reinterpret_cast<std::uint8_t*>(output.get());
  state->avail_out = static_cast<std::uint32_t>(limit);
  if (isal_inflate(state.get()) != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH) {
    return std::nullopt;
  }
  return std::string(output.get(), limit - state->avail_out);
}

}  // namespace sw::archive
