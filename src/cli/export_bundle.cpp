#include <fcntl.h>
#include <fmt/format.h>

#include "cli/building.hpp"
#include "cli/changing.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "export/bundle.hpp"
#include "workflow/bundling.hpp"

namespace sw {
namespace {

Json bundle_json(const BundleOutcome& outcome, const fs::path& file, bool dry_run) {
  Json result = {{"path", file.string()},
                 {"dry_run", dry_run},
                 {"bytes", dry_run ? Json() : Json(fs::file_size(file))},
                 {"instructions", bundle_instructions(file, outcome.has_program)}};
  result.update(lock_summary_json(outcome.contents.lock));
  result["native"] = result["builds"] = Json::array();
  for (const auto& package : outcome.contents.native) {
    result["native"].push_back(package.name);
  }
  std::ranges::transform(outcome.builds, std::back_inserter(result["builds"]), build_json);
  return result;
}

// A plain bundle begins with the name of its folder.
bool may_be_bundle(const fs::path& file) {
  std::string start(kBundleFolder.size(), '\0');
  File(file, O_RDONLY).read_at(0, start.data(), start.size());
  return start == kBundleFolder ||
         matches_any_glob({"*.tar", "*.tgz", "*.tar.*"}, to_lower(file.filename().string()));
}

int run_export_bundle(const Arguments& arguments, Console& console) {
  const std::string output = arguments.value("--output").value_or("");
  if (output.empty() || output == "-" || output.ends_with('/')) {
    throw bad_input("a bundle needs a file to be written to", "name one, as in `-o stack.tar`");
  }
  const fs::path file = fs::weakly_canonical(absolute_path(output));
  if (fs::is_regular_file(file) && fs::file_size(file) > 0 && !may_be_bundle(file)) {
    throw bad_input(fmt::format("{} exists, and is not a bundle", display_path(file)),
                    "name another file, or delete that one first");
  }
  const Project project = read_project(arguments);
  const ChangeOptions options = read_change_options(arguments, project);
  const BundleOutcome outcome =
      export_bundle(file, arguments.has("--locked"), options, project, console);

  const std::string packages =
      count_of(outcome.contents.lock.packages.size() + outcome.contents.native.size(), "package");
  if (options.dry_run) {
    console.status(fmt::format("Would write {} with {}", display_path(file), packages));
  } else {
    console.status(fmt::format("Wrote {}: {}, {}. To install it where it arrives:\n  {}",
                               display_path(file), packages, human_size(fs::file_size(file)),
                               join(bundle_instructions(file, outcome.has_program), "\n  ")));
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
          "Write one file that `sync` installs with no network",
          {{{"-o,--output", One, "FILE", "The tar archive to write"},
            locked_option(),
            {"--no-check", Nothing, "", "Write it without checking the binaries"}},
           target_options(),
           environment_options(),
           build_options(),
           index_options(),
           {dry_run_option()}},
          run_export_bundle};
}

}  // namespace sw
