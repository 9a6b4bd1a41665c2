#pragma once

#include <vector>

#include "check/traceback/explain.hpp"
#include "cli/command.hpp"

namespace sw::cli {

Option traceback_option();
// Returns the failures in the log that the option names. It throws if that has none.
std::vector<check::ObservedFailure> read_pasted_failures(const Arguments& arguments);

}  // namespace sw::cli
