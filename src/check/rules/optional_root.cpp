// A module that its project's top level does not reach may be a script that the user will run, or
// a back end that nobody here uses. The files do not tell which, so its failure is a warning.

#include <fmt/format.h>

#include <algorithm>

#include "check/rules.hpp"

namespace sw::check {
namespace {

struct FailedOptionalRoot {
  std::string exception;
  Strings roots;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format(
        "the project's {} would not start\n{}\nthe project's top level does not import this code, "
        "so it matters only if you use it",
        first_few(roots), exception);
  }
};

}  // namespace

void find_failed_optional_roots(const Evidence& evidence, Findings& findings) {
  for (const auto& [root, causes] : evidence.imports.model().optional_failures) {
    const ImportCause& cause = causes.front();
    const std::string name = root.is_script ? leaf_of(root.name) : root.name;
    const std::string file = cause.chain.empty() ? root.file : cause.chain.back().file;
    const std::string wanted = cause.dotted_name();
    std::vector<ImportStep> steps = cause.chain;
    if (!steps.empty() && cause.kind != ImportCause::Kind::Refusal) {
      steps.back().imports = wanted;
    }
    Finding finding{.code = cause.code(),
                    .severity = Severity::Warning,
                    .package = cause.consumer != nullptr ? cause.consumer->name : leaf_of(file),
                    .file = file,
                    .details = FailedOptionalRoot{split(cause.exception, '\n').front(), {name}},
                    .fixes = {Manual{"if you do, name it with --import to see how to repair it"}},
                    .blame = Blame::Usage,
                    .subject = wanted,
                    .traceback = evidence.traceback(steps)};
    const auto same = std::ranges::find(findings, finding.identity(), &Finding::identity);
    if (same == findings.end()) {
      findings.push_back(std::move(finding));
    } else if (const auto* earlier = same->details.as<FailedOptionalRoot>()) {
      FailedOptionalRoot details = *earlier;
      add_once(details.roots, name);
      same->details = std::move(details);
    }
  }
}

}  // namespace sw::check
