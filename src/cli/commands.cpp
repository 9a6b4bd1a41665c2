#include "cli/commands.hpp"

namespace sw::cli {

std::vector<CliCommand> all_commands() {
  std::vector<CliCommand> commands = {install_command(), uninstall_command(), list_command(),
                                      init_command(),    add_command(),       remove_command(),
                                      lock_command(),    sync_command(),      rollback_command(),
                                      fetch_command(),   build_command(),     run_command(),
                                      check_command(),   verify_command(),    inspect_command(),
                                      probe_command(),   compat_command(),    why_command()};
  for (const auto& family :
       {export_commands(), matrix_commands(), cache_commands(), catalog_commands()}) {
    commands.insert(commands.end(), family.begin(), family.end());
  }
  commands.push_back(completions_command());
  commands.push_back(build_job_command());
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
