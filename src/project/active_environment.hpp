#pragma once

#include <filesystem>
#include <optional>

namespace sw::project {

// The venv that the shell has activated, or else its conda environment, unless that is the base.
std::optional<std::filesystem::path> active_environment();

}  // namespace sw::project
