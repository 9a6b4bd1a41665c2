#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "build/plan/script.hpp"
#include "cache/bucket.hpp"
#include "util/fs/file_lock.hpp"

namespace sw::build {

// What builds have made, by package: a wheel, or the files for a prefix.
using BuildArtifacts = std::map<std::string, cache::Entry>;

net::Artifact wheel_of(const cache::Entry& artifact);

// This is attached to the error of a build whose own code has failed.
struct FailedBuild {
  std::string package;
};

// One build's folder, held for as long as this lives.
class Workspace {
 public:
  Workspace(const PlannedBuild& build, const BuildContext& context, unsigned jobs);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  // Flushes what is left of the folder, so that it can be resumed after a reboot too.
  ~Workspace();

  // Whether an earlier attempt at this very build has left its work here.
  bool was_begun() const;
  // Lays out the source, the dependencies and the tools. `artifacts` has those of its dependencies.
  void prepare(const BuildArtifacts& artifacts, cache::Store& store);
  // Runs the build's commands. One that runs out of memory is run again with fewer jobs.
  void build();
  // Runs its `before` commands, and has Bazel download what it will need.
  void fetch_for_bazel();
  python::Metadata read_metadata();
  // Removes the folder, unless a later build can use what is in it.
  void tidy() const;

  const BuildScript& script() const { return script_; }
  // `cause`, with where the log is and how to look around.
  Error failure(const std::string& cause, Strings hints = {}) const;

 private:
  bool can_resume() const;
  void lay_out_source();
  void make_python_environment(const BuildArtifacts& artifacts, cache::Store& store);
  void write_tools() const;
  // `command` is asked again for each attempt, since the number of jobs may have changed. Returns
  // where the output of the last attempt starts in the log.
  std::uint64_t run(const std::function<LoggedCommand()>& command);
  void warn_of_unused_options(std::uint64_t output_start) const;
  Strings hints_for(const std::string& cause, const std::string& output) const;

  const PlannedBuild& build_;
  const BuildContext& context_;
  BuildPaths paths_;
  unsigned jobs_;
  BuildScript script_;
  fs::path log_;
  FileLock lock_;
  // Something that an earlier attempt read has changed, or power loss may have damaged its work.
  bool is_outdated_;
  std::unique_ptr<Activity> activity_;
};

}  // namespace sw::build
