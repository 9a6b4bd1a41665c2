#include "export/dockerfile/export_dockerfile.hpp"

#include <fmt/format.h>

#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "export/dockerfile/dockerfile.hpp"
#include "export/image/export_image.hpp"

namespace sw::cli {
namespace {

int run_export_dockerfile(const Arguments& arguments, Console& console) {
  const install::Session session = open_session_with_parts(arguments, console);
  const exports::DockerfileRequest request{
      .lock = arguments.value("lock"),
      .base = arguments.value("--base"),
      .build_base = arguments.value("--build-base"),
      .environment = exports::parse_image_environment(
          arguments.value("--env").value_or(exports::kImageEnvironment)),
      .output = arguments.value("--output").value_or(session.project().root / "Dockerfile"),
      .overwrite = arguments.has("--force")};
  if (request.output == "-" || request.output.empty()) {
    throw bad_input("-o takes a file", "--dry-run prints the Dockerfile");
  }
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.environment = {};
  const exports::DockerfileOutcome outcome = exports::export_dockerfile(request, options, session);
  const fs::path program = outcome.context / exports::kDockerProgramFolder;
  console.status(fmt::format("{} {}, and the stackwright that it runs into {}",
                             options.dry_run ? "Would write" : "Wrote", display_path(outcome.file),
                             display_path(program)));
  if (!options.dry_run) {
    Strings build = {"docker", "build", "-f", display_path(outcome.file)};
    for (const auto& name : outcome.secret_variables) {
      append(build, {"--secret", fmt::format("id={0},env={0}", name)});
    }
    build.push_back(display_path(outcome.context));
    console.status("Build it with: " + command_text(build));
  }
  if (console.wants_json()) {
    console.print_json({{"dry_run", options.dry_run},
                        {"path", outcome.file.string()},
                        {"context", outcome.context.string()},
                        {"program", program.string()},
                        {"dockerfile", outcome.text}});
  } else if (options.dry_run) {
    console.print(outcome.text);
  }
  return 0;
}

}  // namespace

CliCommand export_dockerfile_command() {
  using enum Option::Takes;
  return {"export dockerfile",
          "Write a Dockerfile that installs the lock",
          {{{"lock", One, "LOCK", "A pylock.toml to take in place of the manifest's"},
            {"-o,--output", One, "FILE", "By default Dockerfile, beside the manifest"},
            {"--base", One, "IMAGE", "By default the official image of the lock's Python"},
            {"--build-base", One, "IMAGE", "Another one for the stage that installs and compiles"},
            {"--env", One, "DIR", "The environment's folder in the image; by default /opt/venv"},
            {"--with-cuda", Nothing, "", "Switch CUDA on in every native library"},
            locked_option(),
            {"--no-check", Nothing, "", "Leave the checks out of the build"},
            allow_option(),
            {"--force", Nothing, "", "Replace a file that was written or edited by hand"}},
           part_options(),
           target_options(),
           index_options(),
           {dry_run_option()}},
          run_export_dockerfile};
}

}  // namespace sw::cli
