#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::util {

// A value in a TOML document. Every error that it gives names the file and the line.
class TomlValue {
 public:
  static TomlValue parse(std::string text, std::string file_name);
  static TomlValue read(const std::filesystem::path& path);

  bool is_table() const;
  bool is_array() const;
  bool is_boolean() const;

  std::optional<TomlValue> find(std::string_view key) const;
  // Follows nested tables.
  std::optional<TomlValue> find_path(const Strings& keys) const;
  TomlValue at(std::string_view key) const;
  // The entries are in the order written.
  std::vector<std::pair<std::string, TomlValue>> entries() const;
  // Refuses any other key, and suggests the nearest.
  void allow_only(const Strings& keys) const;

  // An array's items. A lone value counts as a list of one.
  std::vector<TomlValue> items() const;
  // A string, or a number as it was typed: an unquoted 3.10 stays "3.10".
  std::string text() const;
  bool boolean() const;
  std::int64_t integer() const;

  // These read keys that may be absent.
  std::vector<std::pair<std::string, TomlValue>> entries_at(std::string_view key) const;
  std::vector<TomlValue> items_at(std::string_view key) const;
  Strings texts_at(std::string_view key) const;
  std::string text_at(std::string_view key, std::string_view otherwise = "") const;
  bool boolean_at(std::string_view key, bool otherwise = false) const;

  // Calls `work`, and adds this place to any error.
  template <typename Work>
  auto within_place(Work work) const {
    try {
      return work();
    } catch (const Error& cause) {
      throw cause.within(place());
    }
  }
  // Calls `parser` on text(), and adds this place to any error.
  template <typename Parser>
  auto parsed(Parser parser) const {
    const std::string value = text();
    return within_place([&] { return parser(value); });
  }
  template <typename Parser>
  auto parsed_at(std::string_view key, Parser parser) const {
    const auto value = find(key);
    return value ? std::optional(value->parsed(parser)) : std::nullopt;
  }

  // Where the document's relative paths start.
  std::filesystem::path folder() const;
  // "FILE:LINE".
  std::string place() const;
  Error error(const std::string& message, std::string hint = {}) const;

 private:
  struct Document;
  struct Node;
  explicit TomlValue(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  Error type_error(std::string_view wanted) const;

  std::shared_ptr<const Node> node_;
};

// The offset after the string that opens at `start`.
std::size_t end_of_toml_string(std::string_view text, std::size_t start);

}  // namespace sw::util
