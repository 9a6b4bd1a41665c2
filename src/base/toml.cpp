#include "base/toml.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/url.hpp"

namespace sw {

struct TomlValue::Document {
  std::string file_name;
  std::string text;
  toml::table root;
};

struct TomlValue::Node {
  std::shared_ptr<const Document> document;
  const toml::node* value;
  std::string key;

  TomlValue child(const toml::node& inner, std::string_view inner_key) const {
    return TomlValue(std::make_shared<Node>(Node{document, &inner, std::string(inner_key)}));
  }
};

namespace {

std::string source_line(const std::string& text, std::size_t number) {
  const Strings lines = split(text, '\n');
  return number >= 1 && number <= lines.size() ? lines[number - 1] : "";
}

std::string syntax_hint(const std::string& line) {
  if (contains(line, "\r")) {
    return "save the file with LF or CRLF line ends";
  }
  if (std::ranges::any_of(line, [](unsigned char c) { return c > 127; })) {
    return "that line has a character outside ASCII; retype any curly quote or no-break space";
  }
  return "each line is a [table] or a key = \"value\", with names and versions in double quotes";
}

// toml++ counts columns in code points, from 1.
std::string from_column(const std::string& line, std::size_t column) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool continuation = (line[at] & 0xC0) == 0x80;
    if (!continuation && --column == 0) {
      return line.substr(at);
    }
  }
  return "";
}

}  // namespace

TomlValue TomlValue::parse(std::string text, std::string file_name) {
  auto document = std::make_shared<Document>(Document{std::move(file_name), std::move(text), {}});
  try {
    document->root = toml::parse(document->text);
  } catch (const toml::parse_error& cause) {
    constexpr std::size_t kLongestQuote = 160;
    const auto line = cause.source().begin.line;
    const std::string quote = redact_credentials(trim(source_line(document->text, line)));
    throw bad_input(fmt::format("{}:{}: {}\n  {}", document->file_name, line, cause.description(),
                                quote.substr(0, kLongestQuote)),
                    syntax_hint(quote));
  }
  return TomlValue(std::make_shared<Node>(Node{document, &document->root, ""}));
}

TomlValue TomlValue::read(const fs::path& path) {
  return parse(read_text_file(path), display_path(path));
}

bool TomlValue::is_table() const {
  return node_->value->is_table();
}

bool TomlValue::is_array() const {
  return node_->value->is_array();
}

bool TomlValue::is_boolean() const {
  return node_->value->is_boolean();
}

std::optional<TomlValue> TomlValue::find(std::string_view key) const {
  if (!is_table()) {
    throw type_error("a table");
  }
  const toml::node* value = node_->value->as_table()->get(key);
  return value != nullptr ? std::optional(node_->child(*value, key)) : std::nullopt;
}

std::optional<TomlValue> TomlValue::find_path(const Strings& keys) const {
  std::optional<TomlValue> value = *this;
  for (const auto& key : keys) {
    value = value ? value->find(key) : std::nullopt;
  }
  return value;
}

TomlValue TomlValue::at(std::string_view key) const {
  if (auto value = find(key)) {
    return *value;
  }
  throw error(fmt::format("the key `{}` is missing", key));
}

std::vector<std::pair<std::string, TomlValue>> TomlValue::entries() const {
  if (!is_table()) {
    throw type_error("a table");
  }
  std::vector<std::pair<std::string, TomlValue>> found;
  for (const auto& [key, value] : *node_->value->as_table()) {
    found.emplace_back(key.str(), node_->child(value, key.str()));
  }
  std::ranges::sort(found, [](const auto& left, const auto& right) {
    return left.second.node_->value->source().begin < right.second.node_->value->source().begin;
  });
  return found;
}

void TomlValue::allow_only(const Strings& keys) const {
  for (const auto& [key, value] : entries()) {
    if (!contains(keys, key)) {
      const auto nearest = nearest_match(key, keys);
      throw value.error(fmt::format("unknown key `{}`", key),
                        nearest ? fmt::format("did you mean `{}`?", *nearest)
                                : fmt::format("the keys here are {}", join_prose(keys)));
    }
  }
}

std::vector<TomlValue> TomlValue::items() const {
  if (!is_array()) {
    return {*this};
  }
  std::vector<TomlValue> found;
  for (const auto& item : *node_->value->as_array()) {
    found.push_back(node_->child(item, node_->key));
  }
  return found;
}

std::string TomlValue::text() const {
  if (const auto* string = node_->value->as_string()) {
    return string->get();
  }
  if (!node_->value->is_number()) {
    throw type_error("a string");
  }
  const auto start = node_->value->source().begin;
  const std::string rest =
      from_column(source_line(node_->document->text, start.line), start.column);
  return rest.substr(0, rest.find_first_of(" \t\r,]}#"));
}

bool TomlValue::boolean() const {
  if (!is_boolean()) {
    throw type_error("true or false, without quotes");
  }
  return node_->value->as_boolean()->get();
}

std::int64_t TomlValue::integer() const {
  if (!node_->value->is_integer()) {
    throw type_error("a whole number");
  }
  return node_->value->as_integer()->get();
}

std::vector<std::pair<std::string, TomlValue>> TomlValue::entries_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->entries() : std::vector<std::pair<std::string, TomlValue>>();
}

std::vector<TomlValue> TomlValue::items_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->items() : std::vector<TomlValue>();
}

Strings TomlValue::texts_at(std::string_view key) const {
  Strings texts;
  for (const auto& item : items_at(key)) {
    texts.push_back(item.text());
  }
  return texts;
}

std::string TomlValue::text_at(std::string_view key, std::string_view otherwise) const {
  const auto value = find(key);
  return value ? value->text() : std::string(otherwise);
}

bool TomlValue::boolean_at(std::string_view key, bool otherwise) const {
  const auto value = find(key);
  return value ? value->boolean() : otherwise;
}

fs::path TomlValue::folder() const {
  return absolute_path(node_->document->file_name).parent_path();
}

std::string TomlValue::place() const {
  return fmt::format("{}:{}", node_->document->file_name, node_->value->source().begin.line);
}

Error TomlValue::error(const std::string& message, std::string hint) const {
  return bad_input(message, std::move(hint)).within(place());
}

Error TomlValue::type_error(std::string_view wanted) const {
  return error(fmt::format("`{}` must be {}", node_->key, wanted));
}

}  // namespace sw
