#include "cli/commands.hpp"

namespace sw::cli {

std::vector<CliCommand> export_commands() {
  return {
      {"export", "Export the project as an offline bundle, an image or a Dockerfile"},
      export_bundle_command(),
      export_oci_command(),
      export_dockerfile_command(),
  };
}

}  // namespace sw::cli
