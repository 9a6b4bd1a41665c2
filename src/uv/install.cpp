// `uv pip install`, for the environments in which packages are built.

#include <fmt/format.h>

#include "base/files.hpp"
#include "uv/uv.hpp"

namespace sw {

void Uv::run_install(const Strings& where, const Strings& requirements,
                     const Strings& excluded) const {
  if (requirements.empty()) {
    return;
  }
  const TempDir scratch(cache_dir_ / "tmp");
  const auto list = [&](const std::string& name, const Strings& lines) {
    write_file(scratch.path() / name, join(lines, "\n") + "\n");
    return Url::of_file(scratch.path() / name).address();
  };
  Strings arguments = {"pip", "install", "--quiet",
                       "--requirements=" + list("requirements.txt", requirements)};
  append(arguments,
         excluded.empty() ? Strings() : Strings{"--excludes=" + list("excludes.txt", excluded)});
  append(arguments, where);
  if (const ProcessResult result = run_process(command(arguments)); !result.succeeded()) {
    throw misfit(conflict_or_throw(result));
  }
}

void Uv::install(const fs::path& python, const Strings& requirements,
                 const Strings& excluded) const {
  run_install({"--python", python}, requirements, excluded);
}

void Uv::download(const fs::path& python, const Strings& requirements,
                  const Strings& excluded) const {
  const TempDir scratch(cache_dir_ / "tmp");
  run_install({"--python", python, "--target", scratch.path()}, requirements, excluded);
}

}  // namespace sw
