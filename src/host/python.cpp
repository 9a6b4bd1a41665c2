#include "host/python.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/workers.hpp"

namespace sw {
namespace {

// The folders in which pyenv, uv and the manylinux images keep one Python each.
std::vector<fs::path> python_installations() {
  const fs::path home = get_variable("HOME").value_or("/");
  const fs::path data = get_variable("XDG_DATA_HOME").value_or(home / ".local/share");
  std::vector<fs::path> installations;
  for (const fs::path& parent :
       {fs::path(get_variable("PYENV_ROOT").value_or(home / ".pyenv")) / "versions",
        fs::path(get_variable("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python")),
        fs::path("/opt/python")}) {
    const auto found = list_folder(parent);
    installations.insert(installations.end(), found.rbegin(), found.rend());
  }
  return installations;
}

// `versioned_name` is a pattern such as "python3.12".
std::vector<fs::path> python_candidates(const std::string& versioned_name) {
  std::vector<fs::path> candidates;
  for (const char* name : {"python3", "python"}) {
    if (const auto program = find_on_path(name)) {
      candidates.push_back(*program);
    }
  }
  std::vector<fs::path> folders;
  std::ranges::copy(split_words(get_variable("PATH").value_or(""), ":"),
                    std::back_inserter(folders));
  for (const auto& installation : python_installations()) {
    folders.push_back(installation / "bin");
  }
  for (const auto& folder : folders) {
    for (const auto& file : list_folder(folder)) {
      const std::string name = file.filename();
      if (matches_glob(versioned_name, name) && !matches_glob("python3.*[!0-9]*", name)) {
        candidates.push_back(file);
      }
    }
  }
  return candidates;
}

// Candidates that do not start are normal: pyenv has a shim for every version that is switched off.
std::optional<Interpreter> try_interpreter(const fs::path& executable) {
  try {
    return query_interpreter(executable);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Interpreter query_interpreter(const fs::path& executable) {
  const ProcessResult result =
      run_process({.arguments = {absolute_path(executable), "-I", "-S", "-B", "-c",
                                 std::string(embedded_text("src/host/describe_python.py"))},
                   .time_limit = std::chrono::seconds(60)});
  const Json facts = Json::parse(result.output, nullptr, false);
  const auto version =
      facts.is_object() ? Version::try_parse(facts.value("version", "")) : std::nullopt;
  if (!version || *version < Version::of({3, 6}) || facts.at("implementation") != "cpython") {
    const Strings errors = split_lines(trim(result.errors));
    throw bad_input(
        fmt::format("{} is not a working CPython, 3.6 or later{}", display_path(executable),
                    errors.empty() ? "" : ": " + errors.back()),
        "choose another with --python");
  }
  const auto path = [&](const char* key) { return facts.at("paths").at(key).get<std::string>(); };
  return {.executable = facts.at("executable").get<std::string>(),
          .base_executable = facts.at("base_executable").get<std::string>(),
          .version = *version,
          .free_threaded = facts.at("free_threaded"),
          .is_venv = facts.at("is_venv"),
          .externally_managed = facts.at("externally_managed"),
          .prefix = facts.at("prefix").get<std::string>(),
          .purelib = path("purelib"),
          .platlib = path("platlib"),
          .scripts = path("scripts"),
          .data = path("data"),
          .include = path("include")};
}

std::vector<Interpreter> find_interpreters() {
  const std::vector<fs::path> candidates = python_candidates("python3.[0-9]*");
  std::vector<std::optional<Interpreter>> answers(candidates.size());
  parallel_for(candidates.size(),
               [&](std::size_t i) { answers[i] = try_interpreter(candidates[i]); });
  std::vector<Interpreter> found;
  for (const auto& answer : answers) {
    if (answer && std::ranges::find(found, answer->base_executable,
                                    &Interpreter::base_executable) == found.end()) {
      found.push_back(*answer);
    }
  }
  return found;
}

std::optional<Interpreter> find_interpreter(const std::optional<Version>& wanted) {
  const std::string name = wanted ? "python" + wanted->truncated(2).text() : "python3.[0-9]*";
  // A version alone means the usual build, though cp313-cp313t lies beside cp313-cp313.
  std::optional<Interpreter> free_threaded;
  for (const auto& candidate : python_candidates(name)) {
    auto python = try_interpreter(candidate);
    if (!python || (wanted && !python->version.starts_with(*wanted))) {
      continue;
    }
    if (!wanted || !python->free_threaded) {
      return python;
    }
    free_threaded = free_threaded ? free_threaded : python;
  }
  return free_threaded;
}

}  // namespace sw
