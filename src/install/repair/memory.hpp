#pragma once

#include <filesystem>
#include <string>

#include "cache/cache.hpp"
#include "check/findings/finding.hpp"
#include "install/repair/lessons.hpp"
#include "project/check_settings.hpp"
#include "resolve/known_incompatibilities.hpp"
#include "target/target.hpp"

namespace sw::install {

// The constraints that earlier repairs have confirmed, by the hash of the file that failed.
class RepairMemory {
 public:
  RepairMemory(const cache::Cache& cache, const target::Target& target,
               const project::CheckSettings& settings);

  // `failing` is a lock that has the release which failed.
  void remember(const project::LearnedConstraint& learned, const project::Lockfile& failing) const;
  // Has the resolver pass over a build from now on, if the finding depends on known files alone.
  void remember(const resolve::Rejection& rejection, const check::Finding& finding,
                const project::Lockfile& failing) const;
  // Returns the constraints of the lock's files that have failed under the same requested packages.
  LearnedConstraints recall(const project::Lockfile& lock) const;

 private:
  std::filesystem::path folder_;
  resolve::KnownIncompatibilities builds_;
  Strings with_own_gpus_;
};

}  // namespace sw::install
