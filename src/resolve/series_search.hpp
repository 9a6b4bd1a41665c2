#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "resolve/build_candidates.hpp"

namespace sw::resolve {

// The solutions that no GPU has held back, with which each series' is compared.
struct Baseline {
  index::Solution as_requested;
  index::Solution unpinned;  // nor has a pin on a GPU package held this one back
};

// The packages of a solution that the catalog knows, and whose versions are ours to choose.
Strings gpu_packages_in(const index::Solution& solution, const Resolving& with);

// The best solution on one CUDA series.
class SeriesSearch {
 public:
  SeriesSearch(const Resolving& resolving, const SeriesFilter& series, const Baseline& baseline,
               const KnownIncompatibilities& memory);

  const SeriesFilter& series() const { return series_; }
  // May still rest on stubs for vendors' builds. Once nothing is left, it holds the conflict.
  const index::Solution& plan() const { return plan_; }
  bool needs_vendor() const;
  // Whether the target has cost nothing, so that no other series can do better.
  bool is_as_requested() const { return is_as_requested_; }
  const BuildCandidates& build_candidates() const { return build_candidates_; }

  // The plan's files. Nothing if fetching them changed the plan, which may then be a worse one.
  std::optional<std::vector<project::LockedPackage>> settle();

 private:
  void replan();
  bool converge();
  bool might_be_newer(const std::string& name);
  bool has_backtracked(const std::string& name);
  std::optional<python::Version> min_version_of(const std::string& name);
  Strings constraints();
  index::SolveRequest build_request();
  bool is_met_as_requested();
  void add_requirements_of(const std::string& name, const index::Solution& solution);

  // Each returns whether it changed the question.
  bool correct();
  bool watch_new_packages();
  bool complete_frameworks();
  bool align_companions();
  bool refuses_cuda_of(const catalog::PackageFacts& companion, const python::Version& version,
                       const python::Version& framework) const;
  bool withdraw_incompatible();
  bool spare_compiled_dependents();
  bool ban_backtracks();
  bool fetch_unsuffixed_companions(std::vector<project::LockedPackage>& packages);
  bool withdraw_unusable_files(const std::vector<project::LockedPackage>& packages);

  Resolving with_;
  SeriesFilter series_;
  const index::Solution& as_requested_;
  const index::Solution& unpinned_;
  const KnownIncompatibilities& memory_;
  BuildCandidates build_candidates_;
  std::set<std::string> watched_;  // the packages whose releases are judged
  std::map<std::string, python::Requirement> additions_;
  Strings bans_;
  std::map<std::string, std::string> lower_bounds_;
  std::set<std::string> backtracked_;
  index::Solution plan_;
  bool is_as_requested_ = false;
};

}  // namespace sw::resolve
