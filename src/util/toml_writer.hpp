#pragma once

#include <string>

#include "util/json.hpp"

namespace sw::util {

// An object as a TOML document, in its own key order (toml++ would sort the keys). Nulls are left
// out. A value whose key matches a pattern in `inline_keys` stays on that key's line.
std::string format_toml(const Json& table, const std::vector<std::string>& inline_keys = {});
// These give one key, and one value on one line.
std::string format_toml_key(const std::string& key);
std::string format_toml_value(const Json& value);

}  // namespace sw::util
