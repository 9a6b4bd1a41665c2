#pragma once

#include <string>

#include "index/vendor_indexes.hpp"
#include "resolve/fitness.hpp"
#include "resolve/services.hpp"
#include "util/fs/files.hpp"

namespace sw::resolve {

// Puts a problem to uv: the part of the question that is the same for every CUDA series.
class ProblemSolver {
 public:
  ProblemSolver(const Problem& problem, const SolveServices& services, index::PlatformIndex& index,
                index::VendorIndexes& vendors, Fitness& fitness);

  // Solves with no regard to the GPU, and learns on the way which packages have to be built from
  // source or fetched from their vendor. Call it first.
  index::Solution solve_as_requested();
  // The same without the user's pins on GPU packages, to show what those pins push aside.
  index::Solution solve_without_gpu_pins(const index::Solution& as_requested) const;

  const index::SolveRequest& base() const { return base_; }
  index::Solution solve(const index::SolveRequest& request) const;
  // The files of a solution. Fixed packages are left out, and installed ones come without files.
  std::vector<project::LockedPackage> files_of(const index::Solution& solution) const;

  // uv downloads the wheel to learn its hash, if the index gives none.
  net::Artifact with_hash(const std::string& name, net::Artifact wheel) const;

  // A wheel that holds nothing but this metadata.
  net::Artifact stub(const python::Metadata& metadata);
  bool is_installed(const std::string& name, const python::Version& version) const;

 private:
  Strings variants_to_ask(const catalog::Vendor& vendor,
                          const python::Requirement& requirement) const;
  bool adopt_from_vendor(const python::Requirement& requirement);
  bool adopt_from_conflict(const index::Solution& solution);
  index::Solution solve_with_wheels();
  index::Solution solve_with_sources();
  // "tensorrt==10.4.0", if that release has no wheel.
  std::optional<python::Requirement> sdk_placeholder_in(const index::Solution& solution);
  void take_file_from_tied_index(project::LockedPackage& package) const;
  bool may_reach_source_trees() const;
  index::Solution solve_with_needed_sources();
  index::Solution keep_needed_sources(index::Solution loose);
  bool refuse_wheels_in(const index::Solution& solution);
  bool has_admitted_wheel(const std::string& name);
  bool put_dependents_first(const index::Solution& solution);

  const Problem& problem_;
  const catalog::Catalog& catalog_;
  const index::Solver& solver_;
  index::PlatformIndex& index_;
  index::VendorIndexes& vendors_;
  Fitness& fitness_;
  fs::path stubs_;
  index::SolveRequest base_;
};

// uv favours what it settles first, so the order is ours and not the user's: packages that need
// a framework come before it, or they would be pushed back to whatever its newest release allows.
enum class Layer { Plain, Framework, FrameworkWithCompanions, Library };
Layer layer_of(const std::string& name, const catalog::Catalog& catalog);

}  // namespace sw::resolve
