// What a traceback has shown the code to need, and the environment lacks. No root need reach that
// code: it may run only when a function is called.

#include <algorithm>

#include "check/rules.hpp"
#include "check/traceback/needs.hpp"

namespace sw::check {

void find_unmet_needs(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  for (const project::TracedNeed& need : installation.options.settings.needs) {
    if (need.kind == project::TracedNeed::Kind::Library || !is_still_needed(installation, need)) {
      continue;
    }
    const auto [is_met, cause] = judge_need(installation, need);
    if (is_met == Answer::Yes || (is_met == Answer::Unknown && !need.is_trusted)) {
      continue;
    }
    Finding finding = describe_unmet_need(evidence, cause);
    const auto explains_it = [&, provider = cause.provider](const Finding& other) {
      const bool is_same = other.code.name == finding.code.name && other.subject == finding.subject;
      return (is_same && other.severity == Severity::Error) || has_damaged(other, provider);
    };
    if (std::ranges::none_of(findings, explains_it)) {
      findings.push_back(std::move(finding));
    }
  }
}

}  // namespace sw::check
