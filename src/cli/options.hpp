#pragma once

#include <filesystem>

#include "cache/cache.hpp"
#include "cli/command.hpp"
#include "index/network_clients.hpp"
#include "install/environment/environment.hpp"
#include "install/target/target_choice.hpp"
#include "project/project.hpp"
#include "project/requests.hpp"

namespace sw::cli {

// The options that several commands share, and the readers of their values.

Options global_options();
cache::Cache read_cache(const Arguments& arguments);
project::Project read_project(const Arguments& arguments, const std::filesystem::path& near = {});
// For requirements files on servers.
project::FetchFile read_fetcher(const Arguments& arguments);

Options target_options();
install::TargetOptions read_target_options(const Arguments& arguments,
                                           const catalog::Catalog& catalog);

Options index_options();
project::IndexChoice read_index_options(const Arguments& arguments);
index::SourceOptions read_source_options(const Arguments& arguments,
                                         const project::Project& project);

// Returns the session of a command that has index_options().
install::Session open_session(const Arguments& arguments, Console& console);
// The same for a command that asks no index, and so reads none of their settings.
install::Session open_local_session(const Arguments& arguments, Console& console);

Options environment_options();
install::EnvironmentOptions read_environment_options(const Arguments& arguments);

// Every command that checks takes it, and read_project() reads it.
Option allow_option();
Option import_option();
Option locked_option();
Option replace_lock_option();
Option prefix_option();
Option dry_run_option();

}  // namespace sw::cli
