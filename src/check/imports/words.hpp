#pragma once

#include <algorithm>
#include <string_view>

#include "binary/bytes.hpp"
#include "python/source/tokenizer.hpp"

namespace sw::check {

// Whether the word stands in Python source as a whole identifier. `accepts` is given the line up to
// each place where it does.
template <typename Accepts>
bool has_identifier(std::string_view text, std::string_view word, Accepts accepts) {
  for (std::size_t at = 0; !word.empty(); at += word.size()) {
    const std::size_t next = binary::find_bytes(text.substr(at), word);
    if (next == std::string_view::npos) {
      break;
    }
    at += next;
    const std::size_t end = at + word.size();
    const std::string_view before = text.substr(0, at).substr(at - std::min<std::size_t>(at, 200));
    if ((at == 0 || !python::is_identifier_character(text[at - 1])) &&
        (end == text.size() || !python::is_identifier_character(text[end])) &&
        accepts(before.substr(before.rfind('\n') + 1))) {
      return true;
    }
  }
  return false;
}

inline bool has_word(std::string_view text, std::string_view word) {
  return has_identifier(text, word, [](std::string_view /*before*/) { return true; });
}

}  // namespace sw::check
