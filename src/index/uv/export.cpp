// `uv export`, since the format of uv.lock is uv's own business.

#include <fmt/format.h>

#include "index/uv/uv.hpp"
#include "util/fs/files.hpp"

namespace sw::index {

std::string Uv::export_lock(const fs::path& project, const Strings& options) const {
  const TempDir scratch(cache_.scratch_space());
  Command exporting = command(
      concatenated({"export", "--frozen", "--offline", "--format=pylock.toml", "--no-header"},
                   options),
      {scratch.path()});
  exporting.directory = project;
  ProcessResult result = run_process_(exporting);
  if (!result.succeeded()) {
    throw bad_input(fmt::format("uv cannot export {}:\n  {}", display_path(project / "uv.lock"),
                                join(split_lines(trim(result.errors)), "\n  ")),
                    "if the lock is damaged or out of date, run `uv lock`");
  }
  return std::move(result.output);
}

}  // namespace sw::index
