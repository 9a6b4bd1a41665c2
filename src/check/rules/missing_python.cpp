#include <fmt/format.h>

#include "check/imports/python_startup.hpp"
#include "check/rules.hpp"

namespace sw::check {
namespace {

struct PythonCannotStart {
  StartupFailure cause;

  std::string describe(const Finding& /*finding*/) const {
    const std::string start = "Python cannot start: " + cause.program;
    switch (cause.kind) {
      case StartupFailure::Kind::Damaged:
        return start + " is truncated or corrupt";
      case StartupFailure::Kind::NoLoader:
        return fmt::format("{} needs the dynamic loader {}, which is not there", start,
                           cause.loader);
      case StartupFailure::Kind::NoStandardLibrary:
        break;
    }
    return start + " finds no standard library with `os` and `encodings`";
  }
};

struct BasePythonDeleted {
  static std::string describe(const Finding& /*finding*/) {
    return "the Python that this environment was made from is gone";
  }
};

struct DanglingPythonLink {
  std::string link;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format("nothing can start: {} is a symlink to a Python that does not exist", link);
  }
};

}  // namespace

// A venv only links to its Python, which an image or another machine may keep elsewhere.
void find_missing_python(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  const std::string programs = path_in(installation.layout.prefix, "bin");
  const std::string python = path_in(programs, "python");
  const bool is_on_target = installation.options.tree_is_target;
  const bool is_judged =
      installation.options.only_file.empty() || installation.is_judged(installation.layout.python);
  if (const auto cause = is_judged ? why_python_cannot_start(evidence) : std::nullopt) {
    findings.push_back(
        {.code = {"missing-python", Topic::Files},
         .package = "python",
         .file = installation.layout.python,
         .details = PythonCannotStart{*cause},
         .fixes = {Manual{"install that Python completely, and the system's C library"}},
         .blame = Blame::Machine,
         .subject = "startup"});
  }
  if (!installation.layout.is_venv || !installation.tree.list(programs).contains("python")) {
    return;
  }
  // Where it has to run, the Python was there once.
  if (installation.target.runs_on_this_system() && !installation.tree.resolve(python)) {
    findings.push_back({.code = {"modified-file", Topic::Files},
                        .package = "python",
                        .file = python,
                        .details = BasePythonDeleted{},
                        .fixes = {Manual{"reinstall that Python, or recreate the environment"}},
                        .blame = Blame::Machine,
                        .subject = "deleted"});
    return;
  }
  // A root that has no programs at all stands only for the target's libraries.
  if (installation.tree.is_folder("/usr/bin") && installation.options.only_file.empty() &&
      installation.layout.python.empty()) {
    findings.push_back({.code = {"missing-python", Topic::Files},
                        .severity = is_on_target ? Severity::Error : Severity::Warning,
                        .package = "python",
                        .file = python,
                        .details = DanglingPythonLink{evidence.show(python)},
                        .fixes = {Manual{"restore the Python that the environment was created "
                                         "from, or recreate the environment"}},
                        .blame = Blame::Machine,
                        .subject = "python"});
  }
}

}  // namespace sw::check
