#include "cli/building.hpp"

#include <fmt/format.h>

#include "cli/team.hpp"
#include "cli/version_json.hpp"
#include "matrix/task_command.hpp"

namespace sw::cli {
namespace {

LinkMode read_link_mode(const Arguments& arguments) {
  const std::map<std::string, LinkMode> modes = {
      {"clone", LinkMode::Clone}, {"copy", LinkMode::Copy}, {"hardlink", LinkMode::HardLink}};
  const std::string name = to_lower(trim(arguments.value("--link-mode").value_or("clone")));
  if (!modes.contains(name)) {
    throw bad_input(fmt::format("--link-mode: unknown mode `{}`", name),
                    "choose clone, copy or hardlink");
  }
  return modes.at(name);
}

}  // namespace

Option link_mode_option() {
  return {"--link-mode", Option::Takes::One, "clone|copy|hardlink",
          "How to install files from the cache (default: clone, which copies if the file system "
          "has no reflinks)",
          "STACKWRIGHT_LINK_MODE"};
}

Options build_options() {
  using enum Option::Takes;
  Options options = {
      {"--from", Many, "NAME=MODE",
       "Where to get a package: pypi (prebuilt), source, src_cxx11_abi, src_non_cxx11_abi, skip "
       "(keep what is installed), or the publisher of a prebuilt wheel"},
      {"-j,--jobs", One, "N",
       "Compile jobs across all builds (default: as many as cores and memory allow)"},
      {"--with-cuda", Nothing, "", "Build every C and C++ library with CUDA enabled"},
      {"--pass-env", Many, "NAME", "Pass this environment variable on to builds"},
      {"--system-packages", Nothing, "", "Install any system packages that the builds need"},
      {"--bazel-disk-cache", One, "DIR", "Folder for Bazel's disk cache",
       "STACKWRIGHT_BAZEL_DISK_CACHE"},
      {"--bazel-remote-cache", One, "URL", "URL of Bazel's remote cache",
       "STACKWRIGHT_BAZEL_REMOTE_CACHE"},
      {"--bazel-mirror", One, "URL|DIR", "Mirror or folder to take Bazel's downloads from",
       "STACKWRIGHT_BAZEL_MIRROR"}};
  options = grouped("Building from source", options);
  options.push_back(link_mode_option());
  options.back().group = kCacheGroup;
  std::ranges::copy(team_options(), std::back_inserter(options));
  return options;
}

build::BuildOptions read_build_options(const Arguments& arguments,
                                       const project::Project& project) {
  build::BuildOptions options{
      .settings = project.manifest ? project.manifest->build : project::BuildSettings(),
      .install_system_packages = arguments.has("--system-packages") && !arguments.has("--dry-run"),
      .check = !arguments.has("--no-check"),
      .allowed = project.check_settings().allowed,
      .only_looking = arguments.has("--dry-run"),
      .link_mode = read_link_mode(arguments),
      .pass_variables = arguments.list("--pass-env"),
      .task_outputs = matrix::declared_outputs(project),
      .slurm = read_slurm_settings(arguments)};
  project::BuildSettings& settings = options.settings;
  settings.with_cuda = settings.with_cuda || arguments.has("--with-cuda");
  if (const auto folder = arguments.value("--bazel-disk-cache")) {
    settings.bazel_disk_cache = absolute_path(*folder);
  }
  settings.bazel_remote_cache =
      arguments.value("--bazel-remote-cache").value_or(settings.bazel_remote_cache);
  if (const auto mirror = arguments.value("--bazel-mirror")) {
    settings.set_bazel_mirror(*mirror, fs::current_path());
  }
  if (const auto text = arguments.value("--jobs")) {
    constexpr std::uint64_t kMostJobs = 100'000;
    const std::uint64_t jobs = parse_number(*text).value_or(0);
    if (jobs == 0 || jobs > kMostJobs) {
      throw bad_input(fmt::format("--jobs: `{}` is not a valid number of jobs", *text),
                      "give 1 or more");
    }
    options.jobs = static_cast<unsigned>(jobs);
  }
  return options;
}

Json build_json(const install::BuildReport& report) {
  using enum install::BuildReport::State;
  const std::map<install::BuildReport::State, std::string> state_names = {
      {Built, "built"}, {Cached, "cached"}, {Pending, "pending"}};
  Json entry = {{"name", report.name},
                {"version", version_json(report.version)},
                {"state", state_names.at(report.state)},
                {"key", report.key},
                {"product", report.artifact_key.empty() ? Json() : Json(report.artifact_key)},
                {"ingredients", report.key_inputs},
                {"causes", report.causes},
                {"tools", report.tools},
                {"wheel", report.wheel ? Json(report.wheel->string()) : Json()}};
  if (report.script) {
    entry.update({{"directory", report.script->directory.string()},
                  {"environment", report.script->variables},
                  {"flags", report.script->added_flags},
                  {"commands", report.script->commands}});
  }
  return parse_json(redact_credentials(format_json(entry)), "a build's report");
}

std::string pending_builds_text(const std::vector<install::BuildReport>& reports) {
  std::string text;
  for (const auto& report : reports) {
    if (!report.script) {
      continue;
    }
    text += fmt::format("# Would build {}{}\n", report.name,
                        report.version ? " " + report.version->text() : "");
    for (const auto& line : report.causes) {
      text += fmt::format("#   because {}\n", join(split_lines(line), " "));
    }
    for (const auto& line : report.tools) {
      text += fmt::format("#   with {}\n", join(split_lines(line), " "));
    }
    for (const auto& [program, flags] : report.script->added_flags) {
      text += fmt::format("#   {} also gets {}\n", program,
                          join(split_lines(command_text(flags)), " "));
    }
    text += report.script->text(report.script->commands) + "\n";
  }
  return text;
}

}  // namespace sw::cli
