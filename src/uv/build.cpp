// Plain Python source builds, through uv's PEP 517 front end.

#include <fmt/format.h>

#include <algorithm>

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "uv/uv.hpp"

namespace sw {
namespace {

void run_build_step(const Command& command, const fs::path& source) {
  constexpr std::ptrdiff_t kLinesShown = 25;
  const ProcessResult result = run_process(command);
  if (!result.succeeded()) {
    Strings lines = split_lines(result.output + result.errors);
    lines.erase(lines.begin(), lines.end() - std::min(kLinesShown, std::ssize(lines)));
    throw misfit(
        fmt::format("building {} failed:\n  {}", source.filename().string(), join(lines, "\n  ")),
        "mend the cause above, or choose a release that has a wheel");
  }
}

fs::path built_wheel(const fs::path& output) {
  for (const auto& file : list_folder(output)) {
    if (file.extension() == ".whl") {
      return file;
    }
  }
  throw misfit("the build backend wrote no wheel");
}

}  // namespace

fs::path Uv::build_wheel(const fs::path& source, const fs::path& output) const {
  run_build_step(command({"build", "--wheel", "--out-dir", output, source}), source);
  return built_wheel(output);
}

// `uv build` makes no editable wheels, so uv provides the environment and we call the hooks.
fs::path Uv::build_editable(const fs::path& project, const fs::path& output) const {
  std::string backend = "setuptools.build_meta:__legacy__";
  Strings requirements = {"setuptools>=64"};
  Strings backend_path;
  if (fs::exists(project / "pyproject.toml")) {
    if (const auto system = TomlValue::read(project / "pyproject.toml").find("build-system")) {
      backend = system->text_at("build-backend", backend);
      requirements = system->texts_at("requires");
      backend_path = system->texts_at("backend-path");
    }
  }
  const fs::path requirements_file = output / "requirements.txt";
  write_file(requirements_file, join(requirements, "\n") + "\n");
  for (const char* step : {"requirements", "build"}) {
    Strings arguments = {"run",
                         "--isolated",
                         "--no-project",
                         "--with-requirements",
                         Url::of_file(requirements_file).address(),
                         "--",
                         "python",
                         "-I",
                         "-B",
                         "-c",
                         std::string(embedded_text("src/uv/build_editable.py")),
                         step,
                         project,
                         output,
                         backend};
    arguments.insert(arguments.end(), backend_path.begin(), backend_path.end());
    run_build_step(command(arguments), project);
  }
  return built_wheel(output);
}

}  // namespace sw
