#pragma once

#include "cli/command.hpp"

namespace sw::cli {

// Each is defined in the file of its name, and `remove` beside `add`.
CliCommand install_command();
CliCommand init_command();
CliCommand add_command();
CliCommand remove_command();
CliCommand uninstall_command();
CliCommand list_command();
CliCommand lock_command();
CliCommand sync_command();
CliCommand rollback_command();
CliCommand fetch_command();
CliCommand build_command();
CliCommand run_command();
CliCommand check_command();
CliCommand verify_command();
CliCommand inspect_command();
CliCommand probe_command();
CliCommand compat_command();
CliCommand why_command();
CliCommand completions_command();
CliCommand build_job_command();
CliCommand export_bundle_command();
CliCommand export_oci_command();
CliCommand export_dockerfile_command();
std::vector<CliCommand> export_commands();
std::vector<CliCommand> matrix_commands();
std::vector<CliCommand> cache_commands();
std::vector<CliCommand> catalog_commands();

// Nothing is pruned from the cache while this one runs.
CliCommand holding_cache(CliCommand command);

}  // namespace sw::cli
