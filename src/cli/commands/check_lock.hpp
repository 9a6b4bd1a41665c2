#pragma once

#include "cli/command.hpp"
#include "install/lock_check/lock_check.hpp"

namespace sw::cli {

// The options of `check` that only a lock has a use for.
Options lock_check_options();
// Throws if one of them is given.
void refuse_lock_options(const Arguments& arguments);

Option output_format_option();
bool wants_annotations(const Arguments& arguments);

// `check` for a PATH that is a lock.
int run_lock_check(const Arguments& arguments, install::LockToCheck::Format format,
                   Console& console);

}  // namespace sw::cli
