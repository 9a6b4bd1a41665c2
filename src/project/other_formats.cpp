#include "project/other_formats.hpp"

#include <fmt/format.h>

#include <array>

#include "util/error.hpp"
#include "util/text.hpp"

namespace sw::project {
namespace {

struct OtherFormat {
  const char* pattern;  // of the file's name, in lower case
  const char* description;
  const char* advice;
};

constexpr const char* kCondaAdvice =
    "make the environment with conda, and run `stackwright check --fix` on it\n"
    "or list its Python packages in a requirements.txt, and install that with -r";
constexpr const char* kProjectAdvice =
    "install the project's folder, as in `stackwright install -e .`";

constexpr std::array kOtherFormats = {
    OtherFormat{"*conda-lock.y*ml", "a conda-lock file", kCondaAdvice},
    OtherFormat{"*.yml", "a conda environment file", kCondaAdvice},
    OtherFormat{"*.yaml", "a conda environment file", kCondaAdvice},
    OtherFormat{"pixi.toml", "a pixi manifest",
                "run `pixi install`, and then `stackwright check --fix .pixi/envs/default`"},
    OtherFormat{"pixi.lock", "a pixi lock",
                "run `pixi install`, and then `stackwright check --fix .pixi/envs/default`"},
    OtherFormat{"pipfile", "a Pipenv file",
                "run `pipenv requirements > requirements.txt`, and use that file"},
    OtherFormat{"pipfile.lock", "a Pipenv lock",
                "run `pipenv requirements > requirements.txt`, and use that file"},
    OtherFormat{"poetry.lock", "a Poetry lock",
                "run `poetry export -o requirements.txt`, and use that file"},
    OtherFormat{"pdm.lock", "a PDM lock",
                "run `pdm export -f pylock -o pylock.toml`, and use that file"},
    OtherFormat{"uv.lock", "uv's own lock",
                "run `uv export -o pylock.toml`, and then `stackwright sync pylock.toml`\n"
                "`stackwright check uv.lock` checks it as it is"},
    OtherFormat{"setup.py", "a project's build script", kProjectAdvice},
    OtherFormat{"setup.cfg", "a project's build settings", kProjectAdvice},
};

}  // namespace

void refuse_other_format(const fs::path& file) {
  const std::string name = to_lower(file.filename().string());
  for (const OtherFormat& format : kOtherFormats) {
    if (matches_glob(format.pattern, name)) {
      throw bad_input(fmt::format("{} is {}, which stackwright does not install from",
                                  display_path(file), format.description),
                      format.advice);
    }
  }
}

void refuse_conda_list(std::string_view text, std::string_view shown_name) {
  // `conda list --export` and `conda list --explicit` write these lines.
  if (contains(text, "$ conda create --name") || contains(text, "\n@EXPLICIT") ||
      text.starts_with("@EXPLICIT")) {
    throw bad_input(
        fmt::format("{} is a list of conda packages, which stackwright does not install from",
                    shown_name),
        kCondaAdvice);
  }
}

}  // namespace sw::project
