#include "build/plan/bazel.hpp"

#include <fmt/format.h>

#include "build/toolchain/wrappers.hpp"
#include "cache/cache.hpp"

namespace sw::build {
namespace {

Strings bazel_cache_flags(const python::Version& bazel, const BuildContext& context) {
  const project::BuildSettings& settings = context.options.settings;
  const bool is_offline = context.http.settings().offline;
  // Outside the build's folder, so that the next Python's build downloads nothing again.
  Strings flags = {"--repository_cache=" +
                   context.cache.folder(cache::Folder::BazelDownloads).string()};
  if (is_offline && bazel.major() >= 4) {
    flags.emplace_back("--experimental_repository_disable_download");
  }
  if (!settings.bazel_disk_cache.empty()) {
    flags.push_back("--disk_cache=" + settings.bazel_disk_cache);
  }
  if (!settings.bazel_remote_cache.empty() && !is_offline) {
    // To the early releases, --remote_cache means gRPC whatever the URL says.
    const bool has_own_flag = bazel.major() == 0 && settings.bazel_remote_cache.starts_with("http");
    flags.push_back((has_own_flag ? "--remote_http_cache=" : "--remote_cache=") +
                    settings.bazel_remote_cache);
  }
  return flags;
}

fs::path mirror_rules_file(const PlannedBuild& build) {
  return build.folder / "bazel-mirror.cfg";
}

Strings bazel_mirror_flags(const PlannedBuild& build, const BuildContext& context) {
  const std::optional<Url>& mirror = context.options.settings.bazel_mirror;
  if (!mirror) {
    return {};
  }
  if (const auto folder = mirror->local_path()) {
    // Bazel would pass over it in silence.
    if (!fs::is_directory(*folder)) {
      throw bad_input(fmt::format("Bazel's mirror {} is not a folder", display_path(*folder)),
                      "name a folder with the archives that Bazel downloads, or a URL");
    }
    return {"--distdir=" + folder->string()};
  }
  // Earlier releases cannot rewrite an address, or keep its scheme if they do.
  constexpr int kFirstToRewrite = 5;
  const python::Version& bazel = build.toolchain.tools.at("bazel").version;
  if (bazel.major() < kFirstToRewrite) {
    throw incompatible(fmt::format("Bazel {} cannot download from a mirror's URL", bazel.text()),
                       "put the archives in a folder, and name that in --bazel-mirror");
  }
  return {"--experimental_downloader_config=" + mirror_rules_file(build).string()};
}

}  // namespace

Strings bazel_command(const PlannedBuild& build, const BuildContext& context,
                      const Placeholders& values, BazelGoal goal) {
  const Tool& tool = build.toolchain.tools.at("bazel");
  // From 5 on, conda-forge has a launcher script, which splits arguments at spaces.
  const bool has_launcher = tool.pin && tool.version.major() >= 5;
  // No server, which would outlive the build.
  Strings bazel = {has_launcher ? tool.root / "bin/bazel-real" : tool.program, "--batch",
                   values.fill("--output_user_root=${build}")};
  append(bazel, values.fill(build.recipe.startup_args));
  append(bazel, {"build", values.fill("--jobs=${jobs}"),
                 build.debug ? "--compilation_mode=dbg" : "--compilation_mode=opt",
                 "--verbose_failures", "--color=no", "--curses=no"});
  append(bazel, bazel_cache_flags(tool.version, context));
  append(bazel, bazel_mirror_flags(build, context));
  bazel.push_back("--sandbox_writable_path=" +
                  WrapperPaths(build.folder, build.toolchain).reads.string());
  if (constexpr int kFirstToHideTmp = 7;
      tool.version.major() >= kFirstToHideTmp && build.folder.string().starts_with("/tmp/")) {
    // Its sandbox would have an empty /tmp, and so no compiler.
    bazel.emplace_back("--sandbox_add_mount_pair=/tmp");
  }
  append(bazel, values.fill(build.recipe.args));
  if (goal == BazelGoal::Fetch) {
    // `bazel fetch` would ignore the options, and get what any configuration needs.
    bazel.emplace_back("--nobuild");
  }
  bazel.emplace_back("--");
  return concatenated(bazel, values.fill(build.recipe.targets.value_or(Strings{"//..."})));
}

void write_bazel_mirror_rules(const PlannedBuild& build, const BuildContext& context) {
  const std::optional<Url>& mirror = context.options.settings.bazel_mirror;
  if (!mirror || mirror->local_path()) {
    return;
  }
  // Bazel matches the address without its scheme. In the replacement, `$` and `\` are Java's.
  std::string base = replace_all(replace_all(mirror->display(), "\\", "\\\\"), "$", "\\$");
  base.erase(base.find_last_not_of('/') + 1);
  write_file(mirror_rules_file(build), fmt::format("rewrite (.*) {}/$1\n", base));
}

}  // namespace sw::build
