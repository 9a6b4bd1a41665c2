#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "install/environment/environment.hpp"

namespace sw::commands {

struct SmokeTestResult {
  std::string package;  // or the root, if that is no package's main module
  std::string version;
  std::string device;  // "CPU", "GPU 0: A100 (sm_80)", or "import" if nothing was computed
  check::Verdict verdict = check::Verdict::Ok;
  std::string problem;
};

struct Verification {
  check::Verdict verdict = check::Verdict::Ok;
  std::vector<SmokeTestResult> results;
};

// Imports each root, and runs the smoke test of each installed package that has one: on the CPU,
// and on each GPU that is present. A GPU that the target has and this machine lacks makes the
// verdict unknown.
Verification verify(const install::EnvironmentOptions& environment,
                    const install::TargetOptions& options, std::chrono::seconds time_limit,
                    const install::Session& session);

}  // namespace sw::commands
