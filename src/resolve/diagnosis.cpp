// Finds out why a search had no solution. uv's own account is about the constraints that we gave
// it, which mean little to users. So this looks for a plainer cause, the simplest first: one
// request that cannot fit, requests with no CUDA series in common, a dependency that cannot fit,
// and a pin that stands in the way. uv's account is used if the requirements conflict without
// regard to any GPU, or if none of those causes is found.

#include "resolve/diagnosis.hpp"

#include <algorithm>

#include "resolve/problem_solver.hpp"

namespace sw::resolve {
namespace {

class Diagnosis {
 public:
  Diagnosis(const Problem& problem, const catalog::Catalog& catalog, index::PlatformIndex& index,
            Fitness& fitness)
      : problem_(problem), catalog_(catalog), index_(index), fitness_(fitness) {}

  std::optional<Conflict> find_unfit_request() {
    std::vector<python::Requirement> requests = problem_.requests;
    std::ranges::stable_sort(requests, std::greater(), [&](const python::Requirement& each) {
      return layer_of(each.name, catalog_);
    });
    for (const auto& request : requests) {
      const std::vector<index::Release> candidates = judged_candidates(request);
      if (candidates.empty() || has_fitting_build(request.name, candidates, kAnySeries)) {
        continue;
      }
      const Rejection newest = rejection_of(request.name, candidates.front().version);
      conflict::UnfitRequest unfit{request, {newest}};
      if (candidates.size() > 1) {
        unfit.ends.push_back(rejection_of(request.name, candidates.back().version));
      }
      Conflict found = conflict_about(newest, unfit);
      if (const auto nearest = nearest_release(request.name, newest.version)) {
        found.hints.insert(found.hints.begin(), *nearest);
      }
      return found;
    }
    return std::nullopt;
  }

  std::optional<Conflict> find_split_series() {
    const std::vector<catalog::CudaSeries> all = possible_series(problem_.target, catalog_);
    std::vector<catalog::CudaSeries> common = all;
    conflict::SplitSeries split;
    Strings packages;
    for (const auto& request : problem_.requests) {
      const std::vector<index::Release> candidates = judged_candidates(request);
      if (candidates.empty()) {
        continue;
      }
      std::vector<catalog::CudaSeries> own;
      for (const auto& series : all) {
        if (has_fitting_build(request.name, candidates, series)) {
          own.push_back(series);
        } else {
          std::erase(common, series);
        }
      }
      if (own.size() < all.size()) {
        split.requests.push_back({request.display(), own});
        packages.push_back(request.name);
      }
    }
    if (!common.empty()) {
      return std::nullopt;
    }
    return Conflict{.cause = split, .packages = packages};
  }

  std::optional<Conflict> find_unfit_dependency(const index::Solution& as_requested) {
    for (const Layer layer :
         {Layer::FrameworkWithCompanions, Layer::Framework, Layer::Library, Layer::Plain}) {
      for (const auto& [name, package] : as_requested.packages) {
        const bool is_known = layer != Layer::Plain || problem_.has_rejected(name);
        if (layer_of(name, catalog_) != layer || !is_known || !package.version ||
            problem_.is_fixed(name) || fitness_.fitting_build(name, *package.version, kAnySeries)) {
          continue;
        }
        const conflict::UnfitDependency unfit{chain_to(name, as_requested),
                                              rejection_of(name, *package.version)};
        Conflict found = conflict_about(unfit.release, unfit);
        std::ranges::transform(unfit.dependents, std::back_inserter(found.packages),
                               &project::LockedPackage::name);
        return found;
      }
    }
    return std::nullopt;
  }

  std::optional<Conflict> find_blocked_pin(const index::Solution& as_requested,
                                           const index::Solution& unpinned) {
    for (const auto& request : problem_.requests) {
      const auto pinned = as_requested.version_of(request.name);
      if (!pinned || !unpinned.packages.contains(request.name) || request.specifier.empty()) {
        continue;
      }
      for (const auto& parent : unpinned.packages.at(request.name).required_by) {
        const auto version = unpinned.version_of(parent);
        if (!version || as_requested.version_of(parent) >= version) {
          continue;
        }
        if (const auto demand = fitness_.demand_against(parent, *version, request.name, *pinned)) {
          return Conflict{.cause = conflict::BlockedPin{request, {parent, *version}, *demand},
                          .packages = {request.name, parent}};
        }
      }
    }
    return std::nullopt;
  }

 private:
  // A URL has no releases, and nothing rules out every release of an unknown, unpinned package.
  std::vector<index::Release> judged_candidates(const python::Requirement& request) {
    if (!request.url.empty() ||
        (request.specifier.empty() && catalog_.package(request.name) == nullptr)) {
      return {};
    }
    std::vector<index::Release> candidates = fitness_.candidates(request.name);
    fitness_.prefetch(request.name, candidates);
    return candidates;
  }

  bool has_fitting_build(const std::string& name, const std::vector<index::Release>& releases,
                         const SeriesFilter& series) {
    return std::ranges::any_of(releases, [&](const index::Release& each) {
      return fitness_.fitting_build(name, each.version, series).has_value();
    });
  }

  Rejection rejection_of(const std::string& name, const python::Version& version) {
    return {name, version, *fitness_.judge(name, version, kAnySeries)};
  }

  static std::vector<project::LockedPackage> chain_to(std::string name,
                                                      const index::Solution& solution) {
    std::vector<project::LockedPackage> chain;
    while (chain.size() < solution.packages.size() &&
           !solution.packages.at(name).required_by.empty()) {
      name = solution.packages.at(name).required_by.front();
      chain.push_back({.name = name, .version = solution.version_of(name)});
    }
    std::ranges::reverse(chain);
    return chain;
  }

  // Its hints say what would make that very release fit.
  Conflict conflict_about(const Rejection& unfit, conflict::Any cause) {
    const std::string& name = unfit.package;
    Conflict found{.cause = std::move(cause), .packages = {name}};
    std::ranges::transform(unfit.reason.through, std::back_inserter(found.packages),
                           &ReleaseId::name);
    if (const auto driver = unfit.reason.driver_needed()) {
      found.hints.emplace_back(hint::NewerDriver{*driver, ReleaseId{name, unfit.version}});
    }
    if (const auto builds = fitness_.vendor_builds(name, unfit.version, kAnySeries);
        !builds.empty()) {
      found.hints.emplace_back(hint::VendorHasBuild{{name, builds.front()}});
    }
    return found;
  }

  // The first newer release that fits, or else the newest older one.
  std::optional<hint::NearestRelease> nearest_release(const std::string& name,
                                                      const python::Version& unfit) {
    std::vector<index::Release> newer;
    std::vector<index::Release> older;
    for (const auto& release : index_.releases(name)) {
      if (release.wheel && !release.yanked && !release.version.is_prerelease() &&
          !fitness_.is_below_minimum(name, release.version)) {
        (release.version > unfit ? newer : older).push_back(release);
      }
    }
    std::ranges::reverse(newer);
    for (const auto* releases : {&newer, &older}) {
      index_.prefetch(*releases);
      for (const auto& release : *releases) {
        if (const auto build = fitness_.fitting_build(name, release.version, kAnySeries)) {
          return hint::NearestRelease{
              .release = {name, release.version},
              .build = *build,
              .is_newer = releases == &newer,
              .is_certain = !problem_.has_rejected(name) && catalog_.package(name) != nullptr};
        }
      }
    }
    return std::nullopt;
  }

  const Problem& problem_;
  const catalog::Catalog& catalog_;
  index::PlatformIndex& index_;
  Fitness& fitness_;
};

Conflict from_account(const Problem& problem, const Attempts& attempts) {
  const index::SolveConflict account = attempts.account.value_or(index::SolveConflict());
  Conflict found{.cause = conflict::Unsatisfiable{account.steps},
                 .packages = account.packages,
                 .lacks_package = account.lacks_package};
  for (const auto& sentence : account.hints) {
    found.hints.emplace_back(hint::FromSolver{sentence});
  }
  for (const auto& external : problem.external) {
    if (contains(account.packages, external.name)) {
      found.hints.emplace_back(hint::NameExternalPackage{{external.name, external.version}});
    }
  }
  return found;
}

}  // namespace

Conflict diagnose(const Problem& problem, const catalog::Catalog& catalog,
                  index::PlatformIndex& index, Fitness& fitness, const Attempts& attempts) {
  if (!attempts.as_requested.found()) {
    return from_account(problem, attempts);
  }
  Diagnosis diagnosis(problem, catalog, index, fitness);
  std::optional<Conflict> found = diagnosis.find_unfit_request();
  if (!found && problem.target.wants_gpu()) {
    found = diagnosis.find_split_series();
  }
  if (!found) {
    found = diagnosis.find_unfit_dependency(attempts.as_requested);
  }
  if (!found) {
    found = diagnosis.find_blocked_pin(attempts.as_requested, attempts.unpinned);
  }
  if (!found) {
    return from_account(problem, attempts);
  }
  if (found->hints.empty() && problem.target.wants_gpu() && problem.target.gpus->size() > 1) {
    found->hints.emplace_back(hint::Plain::TargetForOldestGpus);
  }
  return *found;
}

}  // namespace sw::resolve
