#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "build/plan/planner.hpp"
#include "build/reads/result_cache.hpp"
#include "build/run/scheduler.hpp"
#include "build/run/workspace.hpp"
#include "cache/team/team_bucket.hpp"

namespace sw::build {

// What a Python project's backend says of it.
struct BackendMetadata {
  python::Metadata metadata;
  Strings files;  // of a local project, that the backend opened; they start at its folder
};

// From a lock to what its source builds make. The cache is not pruned while this lives.
class BuildEngine {
 public:
  explicit BuildEngine(BuildContext context);

  // Starts on another lock. Plans of the one before are gone.
  void use(project::Lockfile lock);
  bool has_lock() const { return planner_.has_value(); }
  Planner& planner() { return *planner_; }
  Sources& sources() { return sources_; }
  InheritedSettings& inherited() { return inherited_; }
  cache::Store& store() { return store_; }
  const BuildContext& context() const { return context_; }

  // These builds and all that they are built against, each after what it needs.
  std::vector<const PlannedBuild*> plan(const Strings& names);
  std::optional<cache::Entry> find_artifact(const PlannedBuild& build) const;
  // The same, but also from the team cache, and to it if pushing was asked for.
  std::optional<cache::Entry> take_artifact(const PlannedBuild& build) const;
  bool team_has(const PlannedBuild& build) const;
  // The key of the artifact that was found or made, which stands for what the build read too.
  std::string artifact_key(const PlannedBuild& build) const { return artifacts_.chosen(build); }
  // Takes that artifact, although another machine has made it from other files than are here.
  void accept_artifact(const PlannedBuild& build, const std::string& key) const {
    artifacts_.choose(build, key);
  }
  // What it would run if it had the machine to itself.
  BuildScript script_of(const PlannedBuild& build);

  // Builds those of plan(names) that the cache lacks. Returns the artifacts of them all.
  BuildArtifacts build(const Strings& names);
  // The names that build() has had to compile so far.
  const Strings& compiled() const { return compiled_; }
  // Downloads all that these builds need, so that they work offline.
  void fetch(const Strings& names);
  // Asks a Python project's backend, beside the packages that it is built against.
  BackendMetadata read_metadata(const std::string& name);

 private:
  JobBudget budget();
  cache::Entry obtain_sdk(const PlannedBuild& build) const;
  BuildArtifacts artifacts_before(const PlannedBuild& build);
  Strings unbuilt_dependencies(const PlannedBuild& build) const;
  Reads reads_of(const PlannedBuild& build, const BuildArtifacts& artifacts) const;
  void report_variables(const PlannedBuild& build, const cache::Entry& result) const;
  cache::Entry make(const PlannedBuild& build, const BuildArtifacts& artifacts, unsigned jobs);

  BuildContext context_;
  cache::Store store_;
  Sources sources_;
  InheritedSettings inherited_;
  ResultCache artifacts_;
  // Under the key alone, with no list of what the build read. Only a pure one can be trusted.
  cache::TeamBucket unlisted_artifacts_;
  std::optional<Planner> planner_;
  std::mutex mutex_;
  Strings compiled_;
};

// What one of its compilers may take.
std::uint64_t memory_per_job(const PlannedBuild& build);

}  // namespace sw::build
