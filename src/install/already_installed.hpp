#pragma once

#include "install/environment/state.hpp"
#include "install/options.hpp"
#include "resolve/problem.hpp"

namespace sw::install {

// Whether the environment's record answers this problem, so that a repeated `install` needs no
// resolution. It says no to anything that could make a resolution move a package.
bool is_already_installed(const resolve::Problem& problem, const ChangeOptions& options,
                          const EnvironmentState& state);

}  // namespace sw::install
