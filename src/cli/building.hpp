#pragma once

#include <vector>

#include "cli/command.hpp"
#include "install/builds.hpp"

namespace sw::cli {

// What the commands that can build from source share.

Option link_mode_option();
// They include link_mode_option() and team_options().
Options build_options();
build::BuildOptions read_build_options(const Arguments& arguments, const project::Project& project);

Json build_json(const install::BuildReport& report);
// The commands and variables of each build that has yet to run.
std::string pending_builds_text(const std::vector<install::BuildReport>& reports);

}  // namespace sw::cli
