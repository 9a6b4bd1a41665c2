#pragma once

#include "cli/command.hpp"
#include "install/session.hpp"
#include "project/parts.hpp"

namespace sw::cli {

// The options that choose among the extras and dependency groups of a project or a lock.
Options part_options();
project::PartChoice read_part_options(const Arguments& arguments);
// The session of a command that has them, and index_options(). Unless a lock is given, its project
// has the chosen parts selected.
install::Session open_session_with_parts(const Arguments& arguments, Console& console);

}  // namespace sw::cli
