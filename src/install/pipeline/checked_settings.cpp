#include "install/pipeline/checked_settings.hpp"

#include <fmt/format.h>

#include <span>

#include "check/recorded_gpus.hpp"
#include "env/environment.hpp"
#include "util/fs/files.hpp"
#include "util/hash.hpp"

namespace sw::install {
namespace {

const std::string kCheckedRootsFile = "checked-roots";

// This covers the manifest's roots and its scripts' text. Roots from the command line are checked
// every time, and are left out.
std::string roots_digest(const project::Project& project, const project::Lockfile& contents,
                         const fs::path& prefix) {
  const Strings roots = project.check_settings(prefix, contents).imports;
  Strings lines;
  for (const std::string& root : std::span(roots).subspan(project.imports.size())) {
    if (!project::names_a_path(root)) {
      lines.push_back(root);
      continue;
    }
    const std::string text = fs::is_regular_file(root) ? try_read_file(root).value_or("") : "";
    lines.push_back(fmt::format("{} {} {}",
                                fs::path(root).lexically_relative(project.root).string(),
                                fs::exists(root), sha256_hex(text)));
  }
  return lines.empty() ? "" : sha256_hex(join(lines, "\n"));
}

}  // namespace

std::map<std::string, std::string> new_check_settings(const project::Project& project,
                                                      const DesiredState& desired,
                                                      const project::Lockfile* contents,
                                                      const EnvironmentState& state) {
  std::map<std::string, std::string> files;
  const auto update = [&](const std::string& name, std::string text, const std::string& usual) {
    if (text != try_read_file(env::bookkeeping_folder(state.prefix) / name).value_or(usual)) {
      files[name] = std::move(text);
    }
  };
  // `check` reads the GPUs back where there is no manifest, so a digest of them would not do.
  if (project.manifest || desired.bundle) {
    update(check::kOwnGpusFile, check::own_gpus_text(project.check_settings()),
           check::own_gpus_text({}));
  }
  if (project.manifest && contents != nullptr && !state.is_native_only) {
    update(kCheckedRootsFile, roots_digest(project, *contents, state.prefix), "");
  }
  return files;
}

}  // namespace sw::install
