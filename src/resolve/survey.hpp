#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "resolve/fitness.hpp"

namespace sw::resolve {

// Questions about the releases of one package: which fit, and what ruled out the others.
class Survey {
 public:
  struct FittingRelease {
    python::Version build;  // with its suffix, if it has one
    catalog::BuildFacts facts;
    bool from_vendor = false;  // and then expected from the catalog, not seen
    bool from_source = false;
    std::optional<python::Version> driver_needed;
    std::string place;  // where an SDK is to be had
  };

  Survey(Problem problem, const catalog::Catalog& catalog, index::PackageIndex& index,
         const cache::Cache& cache);

  enum class Extent { All, Newest };

  // Newest first. Throws, with the reasons, if there are none. The archives of
  // SDKs are also looked for in the folder of the `project`.
  std::vector<FittingRelease> fitting_releases(const python::Requirement& wanted,
                                               const std::filesystem::path& project,
                                               Extent extent = Extent::All);
  // Fetches together what it takes to judge the newest release of each.
  void prefetch_newest(const std::vector<python::Requirement>& wanted);

  // What the packages in the lock ask of `name`, as (package, requirement).
  std::vector<std::pair<std::string, python::Requirement>> demands_on(const project::Lockfile& lock,
                                                                      const std::string& name);
  // Every release that is newer than the locked one, with what ruled it out.
  std::vector<project::Rejection> newer_releases(const project::Lockfile& lock,
                                                 const std::string& name);

 private:
  std::vector<FittingRelease> fitting_packages(const python::Requirement& wanted, Extent extent);
  std::vector<index::Release> admitted_releases(const python::Requirement& wanted);
  // Whether it takes a release's metadata to say if it fits.
  bool is_judged_by_metadata(const std::string& name) const;
  std::optional<Reason> obstacle(const index::Release& release) const;
  std::optional<Reason> clash_with_lock(const project::Lockfile& lock,
                                        const index::Release& release);
  Reason reason_against(const project::Lockfile& lock, const std::string& name,
                        const index::Release& release,
                        const std::vector<std::pair<std::string, python::Requirement>>& demands);

  Problem problem_;
  const catalog::Catalog& catalog_;
  index::PlatformIndex index_;
  KnownIncompatibilities memory_;
  Fitness fitness_;
};

}  // namespace sw::resolve
