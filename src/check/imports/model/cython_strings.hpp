#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sw::check::model {

// The strings that a Cython module keeps compressed among its constants, with nothing between them.
// It is empty if the module has no such table, and nothing if the table cannot be read.
std::optional<std::string> compressed_cython_strings(std::string_view constants);

}  // namespace sw::check::model
