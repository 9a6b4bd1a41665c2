#pragma once

#include <string>

#include "base/json.hpp"

namespace sw {

// An object as a TOML document, in its own key order (toml++ would sort the keys). Nulls are left
// out. The values of `inline_keys` stay on their key's line instead of becoming sections.
std::string format_toml(const Json& table, const std::vector<std::string>& inline_keys = {});

}  // namespace sw
