#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "util/error.hpp"

namespace sw::binary {

static_assert(std::endian::native == std::endian::little, "the formats are read in host order");

inline bool holds_range(std::uint64_t total, std::uint64_t offset, std::uint64_t size) {
  return offset <= total && size <= total - offset;
}

// `what` names the range in the error.
inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size,
                              std::string_view what) {
  if (!holds_range(bytes.size(), offset, size)) {
    throw bad_input(std::string(what) + " runs past the end of the file");
  }
  return bytes.substr(offset, size);
}

// A record at any alignment; all zeros if it lies outside `bytes`.
template <typename Record>
Record peek(std::string_view bytes, std::uint64_t offset) {
  Record record{};
  if (holds_range(bytes.size(), offset, sizeof record)) {
    std::memcpy(&record, bytes.data() + offset, sizeof record);
  }
  return record;
}

template <typename Record>
Record take(std::string_view bytes, std::uint64_t offset, std::string_view what) {
  return peek<Record>(slice(bytes, offset, sizeof(Record), what), 0);
}

template <typename Record>
std::string_view bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

// The text up to the next NUL. Its length is capped, so that a table of garbage reads quickly.
inline std::string_view c_string_at(std::string_view bytes, std::uint64_t offset) {
  constexpr std::size_t kLongest = std::size_t{1} << 16;
  const std::string_view rest = offset < bytes.size() ? bytes.substr(offset, kLongest) : "";
  return rest.substr(0, rest.find('\0'));
}

// This suits megabytes, where string_view::find stops at every match of the first byte.
inline std::size_t find_bytes(std::string_view bytes, std::string_view part) {
  const void* found =
      bytes.empty() ? nullptr : ::memmem(bytes.data(), bytes.size(), part.data(), part.size());
  return found != nullptr ? static_cast<std::size_t>(static_cast<const char*>(found) - bytes.data())
                          : std::string_view::npos;
}

}  // namespace sw::binary
