#pragma once

#include <map>
#include <string>

#include "install/pipeline/desired_state.hpp"

namespace sw::install {

// An environment's bookkeeping says under which of the project's settings it was last checked. This
// returns the files of it that are out of date, by name. With any, it has to be checked again.
// `contents` is what it will hold, and is null if the change will not be checked.
std::map<std::string, std::string> new_check_settings(const project::Project& project,
                                                      const DesiredState& desired,
                                                      const project::Lockfile* contents,
                                                      const EnvironmentState& state);

}  // namespace sw::install
