#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/part_options.hpp"
#include "export/bundle/bundle.hpp"
#include "export/bundle/bundling.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

Json bundle_json(const exports::BundleOutcome& outcome, const fs::path& file, bool dry_run) {
  Json result = {{"path", file.string()},
                 {"dry_run", dry_run},
                 {"bytes", dry_run ? Json() : Json(fs::file_size(file))},
                 {"instructions", exports::bundle_instructions(file, outcome.has_program)}};
  result.update(lock_summary_json(outcome.contents.lock));
  result["builds"] = transformed(outcome.builds, build_json);
  result["native"] = transformed(outcome.contents.native, &env::NativePackage::name);
  return result;
}

int run_export_bundle(const Arguments& arguments, Console& console) {
  const std::string output = arguments.value("--output").value_or("");
  if (output.empty() || output == "-" || output.ends_with('/') ||
      (fs::exists(output) && !fs::is_regular_file(output))) {
    throw bad_input("`export bundle` needs an output file", "name one, as in `-o stack.tar`");
  }
  const OutputFile output_file(output, {read_cache(arguments).folder(cache::Folder::OutputDigests),
                                        arguments.has("--force")});
  const fs::path& file = output_file.path();
  const install::Session session = open_session_with_parts(arguments, console);
  install::ChangeOptions options = read_change_options(arguments, session.project());
  options.keep = {};  // Here, --force is about the output.
  const exports::BundleOutcome outcome = exports::export_bundle(output_file, options, session);

  const std::string packages =
      count_of(outcome.contents.lock.packages.size() + outcome.contents.native.size(), "package");
  if (options.dry_run) {
    console.status(fmt::format("Would write {} with {}", display_path(file), packages));
  } else {
    console.status(
        fmt::format("Wrote {}: {}, {}. To install it on the other machine:\n  {}",
                    display_path(file), packages, human_size(fs::file_size(file)),
                    join(exports::bundle_instructions(file, outcome.has_program), "\n  ")));
  }
  if (console.wants_json()) {
    console.print_json(bundle_json(outcome, file, options.dry_run));
  } else {
    console.print(pending_builds_text(outcome.builds));
  }
  return 0;
}

}  // namespace

CliCommand export_bundle_command() {
  using enum Option::Takes;
  return {"export bundle",
          "Write one archive that `sync` can install with no network",
          {{{"-o,--output", One, "FILE", "The tar archive to write"},
            {"--force", Nothing, "", "Overwrite a file that you edited or that another tool wrote"},
            locked_option(),
            {"--no-check", Nothing, "", "Write the bundle without checking that it will run"},
            allow_option()},
           part_options(),
           target_options(),
           environment_options(),
           build_options(),
           index_options(),
           {dry_run_option()}},
          run_export_bundle,
          {.common = {"--output", "--locked", "--extra", "--target"},
           .examples = {"export bundle -o stack.tar"}}};
}

}  // namespace sw::cli
