#pragma once

#include <optional>

#include "build/slurm/slurm_settings.hpp"
#include "cache/team/team_settings.hpp"
#include "cli/command.hpp"

namespace sw::cli {

inline constexpr std::string_view kCacheGroup = "Caching";

// The options of the team cache and of Slurm, which every command that can build has.
Options team_options();
cache::TeamCacheSettings read_team_cache(const Arguments& arguments);
// Nothing for local execution.
std::optional<build::SlurmSettings> read_slurm_settings(const Arguments& arguments);

// These options as they were given, for another command line.
Strings repeat_options(const Arguments& arguments, const Options& options);

}  // namespace sw::cli
