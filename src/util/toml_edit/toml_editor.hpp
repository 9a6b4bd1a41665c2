#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "util/json.hpp"
#include "util/toml.hpp"
#include "util/toml_edit/toml_layout.hpp"

namespace sw::util {

// Changes single values in a TOML document, and leaves every other byte as it is.
class TomlEditor {
 public:
  // `file_name` is for errors.
  TomlEditor(std::string text, std::string file_name);

  const std::string& text() const { return text_; }
  const TomlValue& document() const { return document_; }

  // Makes the list, and its table, if they are not there.
  void append_item(const Strings& path, const std::string& item);
  void replace_item(const Strings& path, std::size_t index, const std::string& item);
  // A list that append_item() has made goes with its last item, and so does its table.
  void remove_item(const Strings& path, std::size_t index);

  // The key must not be there yet.
  void add_key(const Strings& path, const Json& value);
  // Does nothing unless add_key() has written that key.
  void remove_added_key(const Strings& path);

  // Puts whole tables, whose lines end in LF, at the end of the document.
  void append_tables(const std::string& tables);

 private:
  using Entry = TomlLayout::Entry;
  using Item = TomlLayout::Item;

  const Entry& list_at(const Strings& path) const;
  std::string quoted_like(const Entry& list, const std::string& item) const;
  void append_to(const Entry& container, const std::string& item);
  void remove_from(const Entry& container, std::size_t index);
  void insert_key(const Strings& path, const std::string& value, const std::string& comment);
  void remove_key(const Strings& path);
  void remove_added_section(const Strings& path);

  std::size_t line_start(std::size_t at) const;
  std::size_t line_end(std::size_t at) const;
  std::string_view between(std::size_t start, std::size_t end) const;
  bool opens_line(std::size_t at) const;
  void erase(std::size_t start, std::size_t end) { text_.erase(start, end - start); }
  void erase_lines(std::size_t start, std::size_t end);
  void read_again();

  std::string text_;
  std::string file_name_;
  std::string newline_;
  TomlValue document_;
  TomlLayout layout_;
};

}  // namespace sw::util
