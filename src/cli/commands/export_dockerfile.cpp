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
    throw bad_input("-o needs a file name", "to print the Dockerfile instead, use --dry-run");
  }
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.environment = {};
  const exports::DockerfileOutcome outcome = exports::export_dockerfile(request, options, session);
  const fs::path program = outcome.context / exports::kDockerProgramFolder;
  console.status(fmt::format("{} {}, and a copy of stackwright for it in {}",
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
  return {
      "export dockerfile",
      "Write a Dockerfile that installs the lock",
      {{{"lock", One, "[LOCK]", "A pylock.toml to use instead of the project's lock"},
        {"-o,--output", One, "FILE", "File to write (default: Dockerfile in the project's folder)"},
        {"--base", One, "IMAGE", "Base image (default: the official image for the lock's Python)"},
        {"--build-base", One, "IMAGE",
         "A different base image for the stage that installs and compiles"},
        {"--env", One, "DIR", "Path of the environment in the image (default: /opt/venv)"},
        {"--with-cuda", Nothing, "", "Build every C and C++ library with CUDA enabled"},
        locked_option(),
        {"--no-check", Nothing, "", "Leave the checks out of the Dockerfile"},
        allow_option(),
        {"--force", Nothing, "", "Overwrite a Dockerfile that you wrote or edited"}},
       part_options(),
       target_options(),
       index_options(),
       {dry_run_option()}},
      run_export_dockerfile,
      {.common = {"--output", "--base", "--locked", "--dry-run", "--target"},
       .examples = {"export dockerfile --base python:3.12-slim"}}};
}

}  // namespace sw::cli
