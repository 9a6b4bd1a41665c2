#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "build/planner.hpp"
#include "build/scheduler.hpp"
#include "build/workspace.hpp"
#include "store/team_shelf.hpp"

namespace sw {

// From a lock to what its source builds make. The cache is not pruned while this lives.
class BuildEngine {
 public:
  explicit BuildEngine(BuildContext context);

  // Starts on another lock. Plans of the one before are gone.
  void use(Lock lock);
  bool has_lock() const { return planner_.has_value(); }
  Planner& planner() { return *planner_; }
  Sources& sources() { return sources_; }
  InheritedSettings& inherited() { return inherited_; }
  Store& store() { return store_; }
  const BuildContext& context() const { return context_; }

  // These builds and all that they are built against, each after what it needs.
  std::vector<const PlannedBuild*> plan(const Strings& names);
  std::optional<ShelvedTree> find_product(const PlannedBuild& build) const;
  // The same, but also from the team cache, and to it if pushing was asked for.
  std::optional<ShelvedTree> take_product(const PlannedBuild& build) const;
  bool team_has(const PlannedBuild& build) const;
  // What it would run if it had the machine to itself.
  BuildScript script_of(const PlannedBuild& build);

  // Builds those of plan(names) that the cache lacks. Returns the products of them all.
  Products build(const Strings& names);
  // The names that build() has had to compile so far.
  const Strings& compiled() const { return compiled_; }
  // Downloads all that these builds need, so that they work offline.
  void fetch(const Strings& names);
  // Asks a Python project's backend, beside the packages that it is built against.
  Metadata read_metadata(const std::string& name);

 private:
  JobBudget budget();
  ShelvedTree obtain_sdk(const PlannedBuild& build) const;
  Products products_before(const PlannedBuild& build);
  ShelvedTree make(const PlannedBuild& build, const Products& products, unsigned jobs);

  BuildContext context_;
  Store store_;
  Sources sources_;
  InheritedSettings inherited_;
  TeamShelf shelf_;
  std::optional<Planner> planner_;
  std::mutex mutex_;
  Strings compiled_;
};

// What one of its compilers may take.
std::uint64_t memory_per_job(const PlannedBuild& build);

}  // namespace sw
