#pragma once

#include "cli/command.hpp"
#include "project/parts.hpp"

namespace sw::cli {

// The options that choose among the extras and dependency groups of a project or a lock.
Options part_options();
project::PartChoice read_part_options(const Arguments& arguments);

}  // namespace sw::cli
