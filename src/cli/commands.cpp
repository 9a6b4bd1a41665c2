#include "cli/commands.hpp"

namespace sw::cli {

std::vector<CliCommand> all_commands() {
  std::vector<CliCommand> commands;
  const auto add = [&](std::string_view group, std::vector<CliCommand> members) {
    for (CliCommand& command : members) {
      if (!contains(command.name, " ")) {
        command.group = group;
      }
      commands.push_back(std::move(command));
    }
  };
  add("Environments",
      {install_command(), uninstall_command(), list_command(), rollback_command(), run_command()});
  add("Diagnosis", {check_command(), verify_command(), why_command(), compat_command(),
                    inspect_command(), probe_command()});
  add("Projects", {init_command(), add_command(), remove_command(), lock_command(), sync_command(),
                   fetch_command(), build_command()});
  add("Projects", export_commands());
  add("Projects", matrix_commands());
  add("Other", cache_commands());
  add("Other", catalog_commands());
  add("Other", {completions_command()});
  add(kInternalGroup, {build_job_command()});
  // A job under `run` can take weeks, and needs nothing of the cache.
  const Strings without_cache = {"init",  "run",   "verify",     "inspect",
                                 "probe", "cache", "completions"};
  for (auto& command : commands) {
    if (!contains(without_cache, split(command.name, ' ')[0])) {
      command = holding_cache(std::move(command));
    }
  }
  return commands;
}

}  // namespace sw::cli
