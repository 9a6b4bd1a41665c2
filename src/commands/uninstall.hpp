#pragma once

#include "install/pipeline/pipeline.hpp"

namespace sw::commands {

// Removes these packages, whoever installed them, and changes no other.
install::ChangeOutcome uninstall_packages(const Strings& names, install::ChangeOptions options,
                                          const install::Session& session);

}  // namespace sw::commands
