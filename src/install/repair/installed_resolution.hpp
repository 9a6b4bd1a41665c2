#pragma once

#include <set>
#include <string>
#include <vector>

#include "install/pipeline/desired_state.hpp"
#include "install/repair/file_fixes.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// Resolves for `check --fix`: what is installed is the answer, whoever installed it, but for what a
// repair has to change.
class InstalledResolution {
 public:
  // `stated` are the requirements of a manifest, whose versions hold.
  InstalledResolution(const std::vector<python::Requirement>& stated, FileFixes files,
                      const EnvironmentState& state, TargetSession& target);

  DesiredState resolve(const Lessons& lessons);

 private:
  using Names = std::set<std::string>;

  std::vector<Names> movable_sets(const Lessons& lessons, const Names& named) const;
  resolve::Problem problem_with(const Names& movable, const Names& named) const;
  std::vector<python::Requirement> floors_for(const Lessons& lessons) const;
  DesiredState resolve_moving_least(const Lessons& lessons);
  void fill_in_installed(DesiredState& desired) const;
  void keep_learned(project::Lockfile& lock) const;
  Strings requests_after(const project::Lockfile& lock) const;

  const EnvironmentState& state_;
  TargetSession& target_;
  FileFixes files_;
  resolve::Problem base_;
  std::vector<python::Requirement> requested_;  // as recorded, or as far as can be told
  Names required_;                              // by another installed package
  Names fixed_;
};

}  // namespace sw::install
