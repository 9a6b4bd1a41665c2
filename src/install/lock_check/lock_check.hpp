#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "install/policy.hpp"
#include "install/target_session.hpp"
#include "util/fs/files.hpp"

namespace sw::install {

// A lock in any of the formats that can be checked.
struct LockToCheck {
  enum class Format { Pylock, UvLock, PinnedRequirements };

  std::filesystem::path file;
  Format format = Format::Pylock;
  project::Lockfile lock;
  // What its project or its manifest asks for. Empty if the lock does not tell.
  std::vector<python::Requirement> declared;
  Strings direct;  // the names of those that a project's own code depends on
};

enum class LockCheckDepth {
  Quick,  // No wheel is downloaded or read.
  Full,   // The wheels are read, unless the quick part has found an error.
};

struct LockReport {
  check::Report report;
  std::vector<project::LockedPackage> packages;  // that apply to the target
  // These are set if the wheels were read. The first holds some of the files of the second.
  std::unique_ptr<TempDir> scratch;
  std::optional<StagedCheck> staged;
};

// Judges what installing the lock for the target would give, and installs and builds nothing.
LockReport check_lock(const LockToCheck& subject, LockCheckDepth depth, TargetSession& target);

}  // namespace sw::install
