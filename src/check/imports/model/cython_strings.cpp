// Since version 3.2, Cython joins a module's Python strings, and so its names, and compresses them.
// Only the machine code says where that table starts. So each place where one could start is tried,
// until the result has a name that every Cython module has. The formats are those of
// DecompressString and DecompressString_LZSS in Cython/Utility/StringTools.c.

#include "check/imports/model/cython_strings.hpp"

#include <cstdint>

#include "archive/zlib.hpp"
#include "binary/bytes.hpp"
#include "util/text.hpp"

namespace sw::check::model {
namespace {

constexpr std::size_t kLargestStringTable = std::size_t{4} << 20;
// These bound the time that a file which only looks like such a module can take.
constexpr int kMostZlibStarts = 200;
constexpr std::size_t kMostLzssOutput = 16 * kLargestStringTable;

bool is_string_table(std::string_view text) {
  return contains(text, "__main__") && contains(text, "__test__");
}

std::optional<std::string> find_zlib_table(std::string_view constants) {
  constexpr std::string_view kHeaderOfLevelNine = "\x78\xda";
  for (int tried = 0; tried < kMostZlibStarts; ++tried) {
    const std::size_t start = binary::find_bytes(constants, kHeaderOfLevelNine);
    if (start == std::string_view::npos) {
      break;
    }
    if (auto text = archive::zlib_decompress_prefix(constants.substr(start), kLargestStringTable);
        text && is_string_table(*text)) {
      return text;
    }
    constants.remove_prefix(start + 1);
  }
  return std::nullopt;
}

// Adds what the reference at the start of `input` stands for. False if it points before the text.
bool copy_lzss_reference(std::string_view& input, std::string& text) {
  constexpr std::size_t kShortest = 3;
  const auto byte = [&](std::size_t at) -> std::size_t {
    return static_cast<std::uint8_t>(input[at]);
  };
  std::size_t gap = byte(0);
  std::size_t length = byte(1);
  std::size_t size = 2;
  if (byte(0) >= 0x80 && byte(1) < 0x80) {
    gap = byte(0) + (byte(1) >> 5 << 7);
    length = byte(1) & 0x1f;
  } else if (byte(0) >= 0x80) {
    gap = byte(0) + ((byte(1) & 0x7f) << 7);
    length = byte(size++);
  }
  input.remove_prefix(size);
  length += kShortest;
  if (gap + length > text.size()) {
    return false;
  }
  text += text.substr(text.size() - gap - length, length);
  return true;
}

// The stream has no end mark, so what follows it is decoded too. That only adds to the text.
std::string decode_lzss(std::string_view input) {
  constexpr std::size_t kLongestStep = 4;
  std::string text;
  for (unsigned flags = 0; input.size() >= kLongestStep && text.size() < kLargestStringTable;
       flags >>= 1) {
    if (flags <= 1) {
      flags = static_cast<std::uint8_t>(input.front()) | 0x100U;
      input.remove_prefix(1);
    }
    if ((flags & 1) != 0) {
      text += input.front();
      input.remove_prefix(1);
    } else if (!copy_lzss_reference(input, text)) {
      break;
    }
  }
  return text;
}

std::optional<std::string> find_lzss_table(std::string_view constants) {
  // A reference needs three bytes before it, so the first three flags are set.
  constexpr unsigned kThreeLiterals = 7;
  std::size_t decoded = 0;
  for (; !constants.empty() && decoded < kMostLzssOutput; constants.remove_prefix(1)) {
    if ((static_cast<std::uint8_t>(constants.front()) & kThreeLiterals) != kThreeLiterals) {
      continue;
    }
    std::string text = decode_lzss(constants);
    if (is_string_table(text)) {
      return text;
    }
    decoded += text.size();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> compressed_cython_strings(std::string_view constants) {
  const auto has = [&](std::string_view text) {
    return binary::find_bytes(constants, text) != std::string_view::npos;
  };
  if (has("LZSS string data decompression failed")) {
    return find_lzss_table(constants);
  }
  return has(".decompress' - cannot initialise module") ? find_zlib_table(constants) : "";
}

}  // namespace sw::check::model
