#include "util/toml_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "util/text.hpp"

namespace sw::util {
namespace {

// JSON's escapes are valid TOML; only DEL has to be added.
std::string toml_scalar(const Json& value) {
  return replace_all(trim(format_json(value)), "\x7f", "\\u007f");
}

Strings inline_parts(const Json& container) {
  Strings parts;
  for (const auto& [key, item] : container.items()) {
    if (!item.is_null()) {
      parts.push_back((container.is_object() ? format_toml_key(key) + " = " : "") +
                      format_toml_value(item));
    }
  }
  return parts;
}

std::string assignment(const std::string& key, const Json& value) {
  constexpr std::size_t kLineWidth = 100;
  std::string line = fmt::format("{} = {}\n", format_toml_key(key), format_toml_value(value));
  if (line.size() > kLineWidth && value.is_array() && value.size() > 1) {
    return fmt::format("{} = [\n    {},\n]\n", format_toml_key(key),
                       join(inline_parts(value), ",\n    "));
  }
  return line;
}

std::string section_body(const Json& table, const std::string& path, const Strings& inline_keys) {
  std::string assignments;
  std::string sections;
  for (const auto& [key, value] : table.items()) {
    const std::string inner = path + format_toml_key(key);
    const bool may_be_section = !matches_any_glob(inline_keys, key);
    if (may_be_section && value.is_object()) {
      const std::string body = section_body(value, inner + ".", inline_keys);
      const bool only_sections = body.starts_with('\n');
      sections += only_sections ? body : fmt::format("\n[{}]\n{}", inner, body);
    } else if (may_be_section && value.is_array() && !value.empty() && value[0].is_object()) {
      for (const auto& item : value) {
        sections +=
            fmt::format("\n[[{}]]\n{}", inner, section_body(item, inner + ".", inline_keys));
      }
    } else if (!value.is_null()) {
      assignments += assignment(key, value);
    }
  }
  return assignments + sections;
}

}  // namespace

std::string format_toml_key(const std::string& key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
  return bare ? key : toml_scalar(key);
}

std::string format_toml_value(const Json& value) {
  if (value.is_object()) {
    return value.empty() ? "{}" : "{ " + join(inline_parts(value), ", ") + " }";
  }
  return value.is_array() ? "[" + join(inline_parts(value), ", ") + "]" : toml_scalar(value);
}

std::string format_toml(const Json& table, const Strings& inline_keys) {
  return section_body(table, "", inline_keys);
}

}  // namespace sw::util
