#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "util/text.hpp"

namespace sw::util {

// Where things stand in the text of a valid TOML document. Each offset counts bytes, and each `end`
// lies just past what it ends.
struct TomlLayout {
  struct Item {
    std::size_t start = 0;
    std::size_t end = 0;
    std::optional<std::size_t> comma;  // that follows it
  };
  struct Entry {
    Strings path;           // from the document's root
    std::size_t depth = 0;  // of the table that it is written in, before any dotted key
    std::size_t start = 0;  // of its key
    std::size_t value = 0;
    std::size_t end = 0;
    bool is_inline = false;   // it lies in braces
    std::vector<Item> items;  // those of a list, or the entries of an inline table
  };
  struct Section {
    Strings path;
    std::size_t start = 0;
    std::size_t heading_end = 0;
    std::size_t end = 0;  // of its last entry, or else of its heading
  };

  std::vector<Section> sections;  // the first is the root, which has no heading
  std::vector<Entry> entries;     // without those of tables that lie in lists

  static TomlLayout of(std::string_view text);
  const Entry* find(const Strings& path) const;
};

}  // namespace sw::util
