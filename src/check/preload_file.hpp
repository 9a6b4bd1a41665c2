#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "check/findings/fix.hpp"

// A .pth file of ours has Python load libraries just before a package is imported. The loader then
// knows them by their sonames, wherever they lie.

namespace sw::check {

inline const std::string kPreloadFile = "stackwright-preloads.pth";

std::string preload_file_text(const std::vector<Preload>& preloads);
// It returns nothing for a text that we did not write.
std::vector<Preload> parse_preload_file(std::string_view text);

}  // namespace sw::check
