#pragma once

#include "cli/command.hpp"

namespace sw {

// Each is defined in the file of its name.
CliCommand probe_command();

}  // namespace sw
