// toml++ says what a document means, but keeps neither comments nor where keys and commas stand.
// This scanner finds those places. It relies on toml++ having accepted the text, and has it decode
// quoted keys.

#include "util/toml_edit/toml_layout.hpp"

#include <algorithm>

#include "util/ranges.hpp"
#include "util/toml.hpp"

namespace sw::util {
namespace {

class TomlScanner {
 public:
  explicit TomlScanner(std::string_view text) : text_(text) {}

  TomlLayout scan() && {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    at_ = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    layout_.sections.push_back({{}, at_, at_, at_});
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      if (next() == '[') {
        read_heading();
      } else {
        read_entry(layout_.sections.back().path, Place::Section);
        layout_.sections.back().end = at_;
      }
    }
    return std::move(layout_);
  }

 private:
  enum class Place { Section, Braces };
  // It stands in a path for an item of a list, so that no real path leads there.
  static constexpr const char* kListItem = "[]";

  char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void skip_to(std::size_t offset) { at_ = std::min(offset, text_.size()); }
  void skip_any_of(std::string_view characters) {
    skip_to(text_.find_first_not_of(characters, at_));
  }

  void skip_blanks() {
    for (skip_any_of(" \t\r\n"); next() == '#'; skip_any_of(" \t\r\n")) {
      skip_to(text_.find('\n', at_));
    }
  }

  Strings read_key() {
    Strings parts;
    while (true) {
      skip_any_of(" \t");
      const std::size_t start = at_;
      const bool is_quoted = next() == '"' || next() == '\'';
      skip_to(is_quoted ? end_of_toml_string(text_, at_) : text_.find_first_of(" \t.=]", at_));
      const std::string part(text_.substr(start, at_ - start));
      parts.push_back(is_quoted ? TomlValue::parse("key = " + part, "").text_at("key") : part);
      skip_any_of(" \t");
      if (next() != '.') {
        return parts;
      }
      ++at_;
    }
  }

  void read_heading() {
    const std::size_t start = at_;
    const bool is_list = text_.substr(at_).starts_with("[[");
    skip_any_of("[");
    Strings path = read_key();
    skip_any_of("]");
    if (is_list) {
      path.emplace_back(kListItem);
    }
    layout_.sections.push_back({path, start, at_, at_});
  }

  void read_entry(const Strings& table, Place place) {
    TomlLayout::Entry entry{
        .depth = table.size(), .start = at_, .is_inline = place == Place::Braces};
    entry.path = concatenated(table, read_key());
    skip_any_of("= \t");
    entry.value = at_;
    entry.items = read_value(entry.path);
    entry.end = at_;
    layout_.entries.push_back(std::move(entry));
  }

  std::vector<TomlLayout::Item> read_value(const Strings& path) {
    if (next() == '[' || next() == '{') {
      return read_items(path);
    }
    if (next() == '"' || next() == '\'') {
      skip_to(end_of_toml_string(text_, at_));
    } else {
      // A date may have a space in it.
      skip_to(text_.find_first_of(",]}#\r\n", at_));
      at_ = text_.find_last_not_of(" \t", at_ - 1) + 1;
    }
    return {};
  }

  std::vector<TomlLayout::Item> read_items(const Strings& path) {
    const char closing = next() == '[' ? ']' : '}';
    ++at_;
    std::vector<TomlLayout::Item> items;
    for (skip_blanks(); next() != closing && at_ < text_.size(); skip_blanks()) {
      TomlLayout::Item item{.start = at_};
      if (closing == '}') {
        read_entry(path, Place::Braces);
      } else {
        read_value(concatenated(path, {kListItem}));
      }
      item.end = at_;
      skip_blanks();
      if (next() == ',') {
        item.comma = at_++;
      }
      items.push_back(item);
    }
    skip_to(at_ + 1);
    return items;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  TomlLayout layout_;
};

}  // namespace

TomlLayout TomlLayout::of(std::string_view text) {
  return TomlScanner(text).scan();
}

const TomlLayout::Entry* TomlLayout::find(const Strings& path) const {
  return find_by(entries, path, &Entry::path);
}

}  // namespace sw::util
