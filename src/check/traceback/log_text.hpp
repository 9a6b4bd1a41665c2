#pragma once

#include <string_view>

#include "util/text.hpp"

namespace sw::check {

// Returns the lines of a log as a person would have seen them: without colour codes, and with the
// text of a notebook or of JSON records taken out of its quotes.
Strings visible_lines(std::string_view log);

}  // namespace sw::check
