#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "check/report.hpp"
#include "check/traceback/explain.hpp"
#include "install/session.hpp"

namespace sw::install {

struct CheckRequest {
  // An environment, a folder, an interpreter, a wheel or a binary. Empty: `environment`.
  std::filesystem::path path;
  // Unset: the project's. A wheel is checked as if it were installed here.
  std::optional<std::filesystem::path> environment;
  std::optional<std::filesystem::path> root;  // the target's file system
  TargetOptions target;

  bool hash_everything = false;
  std::vector<check::ObservedFailure> failures;  // that the user has pasted
  bool announces_target = true;
};

struct CheckedPath {
  target::TargetSpec target;
  check::Report report;
  check::Diagnosis diagnosis;  // Its imports have the script or project that the path names, too.
  // It is set if the path leads to a whole Python environment of this machine.
  std::optional<std::filesystem::path> environment;
};

}  // namespace sw::install
