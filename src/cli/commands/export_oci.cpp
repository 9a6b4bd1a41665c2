#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "cli/report_text.hpp"
#include "export/image/export_image.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

exports::ImageRequest read_image_request(const Arguments& arguments) {
  exports::ImageRequest request{.lock = arguments.value("lock"),
                                .base = arguments.value("--base").value_or("debian:12-slim"),
                                .environment = exports::parse_image_environment(
                                    arguments.value("--env").value_or(exports::kImageEnvironment)),
                                .tag = arguments.value("--tag").value_or(""),
                                .push = arguments.value("--push"),
                                .force = arguments.has("--force"),
                                .compile_bytecode = !arguments.has("--no-compile-bytecode")};
  const std::string output = arguments.value("--output").value_or("");
  if (contains(output, "://") && !request.push) {
    request.push = output;
  } else if (contains(output, "://") || output == "-") {
    throw bad_input("-o needs a folder, or a file name that ends in .tar",
                    "to send the image to a registry, use --push");
  } else if (!output.empty()) {
    request.output = output;
  }
  if (!request.output && !request.push) {
    throw bad_input("`export oci` needs -o or --push",
                    "give `-o FOLDER` for an OCI layout, `-o FILE.tar` for `docker load`, or "
                    "`--push REGISTRY/NAME:TAG`");
  }
  if (!request.output && !request.tag.empty()) {
    throw bad_input("--tag applies only to the image that -o writes",
                    "put the tag in the pushed name: --push HOST/NAME:TAG");
  }
  return request;
}

Json image_json(const exports::ImageOutcome& outcome, const exports::ImageRequest& request,
                bool dry_run) {
  Json result = {{"dry_run", dry_run},
                 {"digest", dry_run ? Json() : Json(outcome.digest)},
                 {"path", request.output ? Json(absolute_path(*request.output).string()) : Json()},
                 {"pushed", outcome.pushed ? Json(*outcome.pushed) : Json()},
                 {"bytes_sent", outcome.bytes_sent},
                 {"base", outcome.base},
                 {"python", outcome.python},
                 {"layers", Json::array()},
                 {"builds", transformed(outcome.builds, build_json)},
                 {"check", outcome.report ? report_json(*outcome.report) : Json()}};
  for (const auto& [digest, size, packages] : outcome.layers) {
    result["layers"].push_back({{"digest", digest}, {"size", size}, {"packages", packages}});
  }
  result.update(lock_summary_json(outcome.lock));
  return result;
}

int run_export_oci(const Arguments& arguments, Console& console) {
  const exports::ImageRequest request = read_image_request(arguments);
  const install::Session session = open_session_with_parts(arguments, console);
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.environment = {};
  options.keep = {};  // Here, --force is about the output.
  const exports::ImageOutcome outcome = exports::export_image(request, options, session);
  if (options.dry_run) {
    console.status(fmt::format(
        "Would add {} to the base image {}",
        count_of(lock_summary_json(outcome.lock)["packages"].size(), "package"), outcome.base));
  }
  if (console.wants_json()) {
    console.print_json(image_json(outcome, request, options.dry_run));
  } else {
    console.print(options.dry_run ? pending_builds_text(outcome.builds) : outcome.digest + "\n");
  }
  return 0;
}

}  // namespace

CliCommand export_oci_command() {
  using enum Option::Takes;
  return {"export oci",
          "Build a container image, without Docker or root",
          {{{"lock", One, "[LOCK]", "A pylock.toml to use instead of the project's lock"},
            {"-o,--output", One, "PATH",
             "Write FILE.tar for `docker load`, or a folder as an OCI layout"},
            {"--push", One, "NAME", "Push the image to a registry, as HOST/NAME:TAG"},
            {"--base", One, "IMAGE",
             "Base image: a name, an OCI layout or an archive (default: debian:12-slim)",
             "STACKWRIGHT_BASE_IMAGE"},
            {"-t,--tag", One, "NAME:TAG",
             "Name of the image in --output (default: the pushed name, or stack:latest)"},
            {"--env", One, "DIR", "Path of the environment in the image (default: /opt/venv)"},
            {"--force", Nothing, "", "Overwrite an archive or a tag that another tool wrote"},
            locked_option(),
            {"--no-compile-bytecode", Nothing, "", "Leave .pyc files out of the image"},
            {"--no-check", Nothing, "", "Build the image without checking that it will run"},
            allow_option()},
           part_options(),
           target_options(),
           build_options(),
           index_options(),
           {dry_run_option()}},
          run_export_oci,
          {.common = {"--output", "--push", "--base", "--tag", "--locked", "--target"},
           .examples = {"export oci -o app.tar --tag app:v1",
                        "export oci --push registry.example/team/app:v1"}}};
}

}  // namespace sw::cli
