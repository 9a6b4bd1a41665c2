#pragma once

#include <chrono>
#include <string>

#include "cli/command.hpp"

namespace sw::cli {

// What the commands that run packages' code share.

std::chrono::seconds read_time_limit(const Arguments& arguments, const std::string& option);

}  // namespace sw::cli
