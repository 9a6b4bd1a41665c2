#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "cli/command.hpp"

namespace sw::cli {

// What the commands that run packages' code share.

Options verify_options();
// Returns the time limit, if --verify is given.
std::optional<std::chrono::seconds> read_verify(const Arguments& arguments);

std::chrono::seconds read_time_limit(const Arguments& arguments, const std::string& option);

}  // namespace sw::cli
