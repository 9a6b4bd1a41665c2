#pragma once

#include <filesystem>
#include <optional>

#include "install/options.hpp"
#include "install/target_session.hpp"

namespace sw::install {

// The lock file of one of a manifest's targets, and the problem that it answers.
class ProjectLock {
 public:
  // `options` names the target, unless the manifest has none.
  ProjectLock(const ChangeOptions& options, const Session& session);

  const ChangeOptions& options() const { return options_; }
  const std::filesystem::path& file() const { return file_; }
  const std::optional<project::Lockfile>& existing() const { return existing_; }
  const target::TargetSpec& target() const { return target_; }
  // Returns all that the lock is to answer.
  std::vector<python::Requirement> requirements() const;
  // Completes the target, unless it names a Python.
  void set_python(const python::Version& version, const target::Origin& origin);

  // Returns the problem, with the earlier lock's versions as preferences. From here on, each
  // package is held to the index that the project's locks have it from.
  resolve::Problem start(TargetSession& target) const;
  // Whether the lock is out of date or is to be upgraded. With --locked, the former throws.
  bool needs_resolving(TargetSession& target) const;
  // They hold for every resolution from here on.
  void set_lessons(Lessons lessons) { lessons_ = std::move(lessons); }
  const Lessons& lessons() const { return lessons_; }
  // Resolves, keeping what it can of the earlier lock.
  project::Lockfile resolve(const resolve::Problem& problem, TargetSession& target) const;
  // The same for the file, which also has the extras and groups that are not selected.
  project::Lockfile resolve_whole(const resolve::Problem& problem, TargetSession& target) const;
  // Returns the part of the file's lock that this command installs.
  project::Lockfile selected_from(const project::Lockfile& whole) const;
  PythonRequest python_request() const;

  enum class Compare { DeclaredValues, DetectedValuesToo };
  // Returns what makes the lock out of date, in words that continue "pylock.toml ...".
  std::optional<std::string> staleness(Compare compare) const;
  // Whether the command line names an index that the lock was not made with.
  bool has_new_index_option() const;
  Error stale_error(const std::string& cause) const;

  // Whether the file is ours and as we wrote it, or --force is given.
  bool is_replaceable() const;
  void require_replaceable() const;
  // Returns whether that changes the file. A dry run writes nothing.
  bool write(const project::Lockfile& lock) const;
  // The same, and says so.
  void save(const project::Lockfile& lock) const;

 private:
  // Marks a new resolution as the answer to this manifest.
  project::Lockfile stamp(project::Lockfile lock) const;
  std::filesystem::path file_of(const std::string& variant) const;
  void open(const std::string& variant);
  bool needs_lock_apart() const;
  std::vector<python::Requirement> with_targets_own(std::vector<python::Requirement> all) const;
  bool has_same_inputs(const project::Lockfile& lock) const;
  void find_earlier(const std::string& variant);

  ChangeOptions options_;
  Session session_;
  const project::Project& project_;
  bool is_shared_ = false;  // among the extras and groups of a pyproject.toml
  std::filesystem::path file_;
  std::optional<project::Lockfile> existing_;
  target::TargetSpec target_;
  std::string uv_input_;
  // The lock whose pins a new one keeps: the existing one, or else that of the nearest target.
  project::Lockfile earlier_;
  Lessons lessons_;
  std::optional<std::filesystem::path> former_file_;  // of this lock, before the targets changed
};

}  // namespace sw::install
