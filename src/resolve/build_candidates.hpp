#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "resolve/problem_solver.hpp"

namespace sw::resolve {

// What every step of one resolution works with.
struct Resolving {
  const Problem& problem;
  const catalog::Catalog& catalog;
  index::PlatformIndex& index;
  index::VendorIndexes& vendors;
  Fitness& fitness;
  ProblemSolver& solver;
};

// Which builds uv may choose from on one CUDA series.
//
// A vendor's build first appears as a stub, made from the metadata of the same release on the
// user's index. So the vendor is contacted only once uv has chosen that release.
class BuildCandidates {
 public:
  BuildCandidates(const Resolving& resolving, SeriesFilter series)
      : with_(resolving), series_(series) {}

  // Whether add_to_request() would leave uv this build of its release.
  bool offers(const std::string& name, const python::Version& build);
  // Adds the constraints, stubs and vendor wheels for `name` to the request.
  void add_to_request(const std::string& name, index::SolveRequest& request);

  bool is_stub(const std::string& name, const python::Version& build) const;
  // Puts the real wheel in place of the stub, or withdraws the build if there is none.
  void ask_vendor(const std::string& name, const python::Version& build);

  // The suffix that `framework` was given, which its companion packages have to share.
  // Returns whether that is news.
  bool set_variant(const std::string& framework, const std::string& variant);
  std::string variant_for_companion(const std::string& name) const;

  void withdraw(const std::string& name, const python::Version& build, const Reason& reason);
  const std::map<std::pair<std::string, python::Version>, Reason>& withdrawn() const {
    return withdrawn_;
  }

 private:
  using Build = std::pair<std::string, python::Version>;
  // By their release, the builds that need no vendor.
  using OwnBuilds = std::map<python::Version, std::vector<python::Version>>;

  OwnBuilds own_builds(const std::string& name) const;
  std::optional<python::Version> choose(const std::string& name,
                                        const std::vector<python::Version>& own);
  std::optional<python::Version> choose_build(const std::string& name,
                                              const std::vector<python::Version>& own);
  std::optional<python::Version> choose_companion_build(const std::string& name,
                                                        const std::vector<python::Version>& own);
  net::Artifact stub_for(const std::string& name, const python::Version& build,
                         const python::Version& own);

  Resolving with_;
  SeriesFilter series_;
  std::map<std::string, std::string> variants_;
  std::set<Build> stubs_;
  std::map<Build, net::Artifact> vendor_wheels_;
  std::map<Build, Reason> withdrawn_;
};

}  // namespace sw::resolve
