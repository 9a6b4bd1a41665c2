#pragma once

#include "cli/command.hpp"
#include "install/pipeline/pipeline.hpp"

namespace sw::cli {

// What `install`, `sync` and `lock` share.

Options upgrade_options();
// These add to a command's own options those of any command that writes locks, or that changes an
// environment.
std::vector<Options> with_lock_options(Options own);
std::vector<Options> with_change_options(Options own);
install::ChangeOptions read_change_options(const Arguments& arguments,
                                           const project::Project& project);

// Positional requirements, -r, -c, -e, --extra, --group, and the rules on files.
Options request_options();
project::Requests read_requests(const Arguments& arguments, Console& console);

Json lock_summary_json(const project::Lockfile& lock);
// Says what has changed, and returns the same as JSON.
Json describe_change(const install::ChangeOutcome& outcome, bool dry_run, Console& console);
void print_change(const install::ChangeOutcome& outcome, bool dry_run, Console& console);

}  // namespace sw::cli
