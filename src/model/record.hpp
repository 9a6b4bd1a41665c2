#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sw {

// One row of a RECORD file. The path comes from a package, so validate it before any use.
struct RecordEntry {
  std::string path;
  std::string hash;  // "sha256=BASE64URL", or empty
  std::optional<std::uint64_t> size;
};

std::vector<RecordEntry> parse_record(std::string_view text);
std::string format_record(const std::vector<RecordEntry>& entries);

}  // namespace sw
