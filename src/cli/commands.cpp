#include "cli/commands.hpp"

namespace sw {

std::vector<CliCommand> all_commands() {
  return {
      probe_command(),
  };
}

}  // namespace sw
