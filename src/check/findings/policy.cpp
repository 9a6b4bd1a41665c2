#include "check/findings/policy.hpp"

#include <algorithm>

namespace sw::check {
namespace {

bool is_changing(const Policy& policy, const std::string& package) {
  return !policy.changing || policy.changing->contains(package);
}

bool is_about_change(const Finding& finding, const Policy& policy) {
  return std::ranges::any_of(finding.packages(),
                             [&](const std::string& name) { return is_changing(policy, name); });
}

// An old error in a package that stays as it is must not hold up every other change.
bool is_due_to_change(const Finding& error, const Policy& policy) {
  const bool is_own = !policy.is_own || policy.is_own(error);
  return is_own &&
         (is_changing(policy, error.package) || !policy.errors_before.contains(error.identity()));
}

bool matters_to_destination(const Finding& error, const Policy& policy) {
  const Topic topic = error.code.topic;
  switch (policy.destination) {
    case Policy::Destination::Environment:
      return error.blame != Blame::Usage && !error.is_cured_by_adding();
    case Policy::Destination::Image:
      return error.blame != Blame::Usage;
    case Policy::Destination::Prefix:
      // Each build was judged by its own GPUs, and the user may have chosen to bundle nothing.
      return error.blame == Blame::Build && topic != Topic::MissingLibrary &&
             (topic != Topic::GpuCode || contains(policy.sdks, error.package));
    case Policy::Destination::Build:
    case Policy::Destination::BuildAlone:
      break;
  }
  if (topic == Topic::MissingLibrary || topic == Topic::MissingSymbol) {
    return policy.destination == Policy::Destination::Build;
  }
  // A build's environment has the build requirements, which are not what the package imports.
  return error.blame == Blame::Build && topic != Topic::PythonCode;
}

bool blocks(const Finding& error, const Policy& policy) {
  // What deploys today must go on deploying, though an older release did not read Python code.
  const bool was_deployable = policy.lock_existed && error.code.topic == Topic::PythonCode;
  return policy.enforce && !was_deployable && is_due_to_change(error, policy) &&
         matters_to_destination(error, policy);
}

// The versions in an existing lock stay for as long as it can be installed.
bool calls_for_repair(const Finding& finding, const Policy& policy) {
  if (finding.severity == Severity::Error) {
    return policy.repairs_everything || blocks(finding, policy) ||
           (!policy.lock_existed && is_due_to_change(finding, policy));
  }
  return finding.severity == Severity::Warning && finding.code.topic == Topic::Interface &&
         !finding.allowed &&
         (policy.repairs_everything || (!policy.lock_existed && is_about_change(finding, policy)));
}

}  // namespace

Decision decide(const Report& report, const Policy& policy) {
  Decision decision;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Error) {
      (blocks(finding, policy) ? decision.blocking : decision.warnings).push_back(finding);
    } else if (finding.severity == Severity::Warning && is_about_change(finding, policy)) {
      decision.warnings.push_back(finding);
    }
    if (calls_for_repair(finding, policy)) {
      decision.to_repair.push_back(finding);
    }
  }
  return decision;
}

bool waives(const project::Waiver& waiver, const Finding& finding) {
  return waiver.code == finding.code.name && waiver.names_package(finding.package);
}

void waive(Findings& findings, const std::vector<project::Waiver>& allowed) {
  for (Finding& finding : findings) {
    finding.allowed = std::ranges::any_of(
        allowed, [&](const project::Waiver& waiver) { return waives(waiver, finding); });
    if (finding.allowed) {
      finding.severity = std::min(finding.severity, Severity::Warning);
      finding.uncertain = false;
    }
  }
}

std::set<std::string> identities_of_errors(const Report& report) {
  std::set<std::string> identities;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Error) {
      identities.insert(finding.identity());
    }
  }
  return identities;
}

Error refusal(Error error, Findings blocking) {
  error.attach(std::move(blocking));
  return error;
}

}  // namespace sw::check
