#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sw::archive {

// The content of the zlib stream that `bytes` start with. Nothing if they start with none, or if it
// holds more than `limit` bytes.
std::optional<std::string> zlib_decompress_prefix(std::string_view bytes, std::size_t limit);

}  // namespace sw::archive
