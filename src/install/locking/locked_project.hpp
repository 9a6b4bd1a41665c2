#pragma once

#include <optional>
#include <vector>

#include "install/locking/project_lock.hpp"

namespace sw::install {

// A manifest's lock for one target, brought up to date, for commands that change no environment.
class LockedProject {
 public:
  LockedProject(const ChangeOptions& options, const Session& session);

  const ProjectLock& file() const { return file_; }
  // Returns the part for the selected extras and groups.
  const project::Lockfile& lock() const { return lock_; }
  const project::Lockfile& whole_lock() const { return whole_; }
  TargetSession& target() { return *target_; }
  Builds& builds() { return target_->builds(); }

  // Resolves again with these versions wherever they fit. What the lock had before stays.
  void prefer(std::map<std::string, python::Version> versions);
  // Adds the tools that these builds turn out to need from conda-forge. builds() uses this lock.
  void pin_tools_of(const Strings& names);
  bool is_new() const { return is_new_; }
  // Returns whether that changes the file.
  bool write() const { return is_new_ && file_.write(whole_); }
  // The same, and says so.
  void save() const;

 private:
  ProjectLock file_;
  bool is_fixed_;
  std::optional<Environment> environment_;  // that has the packages which the manifest skips
  std::optional<TargetSession> target_;
  resolve::Problem problem_;
  project::Lockfile whole_;
  project::Lockfile lock_;
  bool is_new_ = false;
};

// Returns the options for the named target, or else for each of the manifest's.
std::vector<ChangeOptions> for_each_target(const ChangeOptions& options,
                                           const project::Project& project);
// Names the manifest's only target, or the one that this machine matches, unless one is named.
ChangeOptions with_manifest_target(ChangeOptions options, const Session& session);

}  // namespace sw::install
