#include "resolve/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/explain/reasons.hpp"
#include "resolve/resolver.hpp"
#include "resolve/sdk/sdk_finder.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {

Survey::Survey(Problem problem, const catalog::Catalog& catalog, index::PackageIndex& index,
               const cache::Cache& cache)
    : problem_(std::move(problem)),
      catalog_(catalog),
      index_(index, problem_.platform()),
      memory_(cache, problem_.target, problem_.allowed),
      fitness_(problem_, catalog, index_, memory_) {}

std::optional<Reason> Survey::obstacle(const index::Release& release) const {
  const target::Target& target = problem_.target;
  if (release.yanked) {
    return Reason{cause::Yanked()};
  }
  if (release.wheel || (release.sdist.has_value() && !release.has_wheels)) {
    return std::nullopt;
  }
  if (!release.requires_python.empty()) {
    return Reason{cause::OtherPython{release.requires_python}};
  }
  return Reason{cause::NoWheel{target.python, target.arch, target.glibc}};
}

std::vector<Survey::FittingRelease> Survey::fitting_releases(const python::Requirement& wanted,
                                                             const fs::path& project,
                                                             Extent extent) {
  const build::SdkCatalog sdks(catalog_);
  const build::SdkProduct* native = sdks.find(wanted.name);
  SdkRequest sdk_request{
      .product = native != nullptr ? native : sdks.of_python_package(wanted.name),
      .for_python = native == nullptr,
      .requests = {wanted}};
  if (sdk_request.product == nullptr) {
    return fitting_packages(wanted, extent);
  }
  SdkFinder(problem_, catalog_, index_, project).survey(sdk_request);
  constexpr std::array kPlaces = {"index", "file", "mirror", "vendor", "login"};
  std::vector<FittingRelease> releases;
  for (const auto& candidate : sdk_request.candidates) {
    if (!candidate.reason) {
      releases.push_back(
          {.build = candidate.release.version,
           .facts = {.cuda = candidate.release.cuda, .cudnn = candidate.release.cudnn},
           .driver_needed = candidate.driver_needed,
           .place = kPlaces.at(static_cast<std::size_t>(candidate.from))});
    }
  }
  return releases;
}

std::vector<index::Release> Survey::admitted_releases(const python::Requirement& wanted) {
  std::vector<index::Release> releases;
  std::ranges::copy_if(
      index_.releases(wanted.name), std::back_inserter(releases), [&](const index::Release& each) {
        return wanted.specifier.admits(each.version) && !each.version.is_prerelease() &&
               (!wanted.specifier.empty() || !fitness_.is_below_minimum(wanted.name, each.version));
      });
  return releases;
}

bool Survey::is_judged_by_metadata(const std::string& name) const {
  return problem_.target.gpus && layer_of(name, catalog_) != Layer::Library;
}

void Survey::prefetch_newest(const std::vector<python::Requirement>& wanted) {
  index_.prefetch_releases(transformed(wanted, &python::Requirement::name));
  std::vector<index::Release> newest;
  for (const auto& each : wanted) {
    const std::vector<index::Release> releases = admitted_releases(each);
    const auto first =
        std::ranges::find_if(releases, [&](const auto& release) { return !obstacle(release); });
    if (first != releases.end() && is_judged_by_metadata(each.name)) {
      newest.push_back(*first);
    }
  }
  index_.prefetch(newest);
}

std::vector<Survey::FittingRelease> Survey::fitting_packages(const python::Requirement& wanted,
                                                             Extent extent) {
  const std::string& name = wanted.name;
  if (catalog_.package(name) != nullptr) {
    require_gpu_answer(name, problem_.target);
  }
  if (catalog_.package(name) != nullptr && problem_.target.wants_gpu()) {
    possible_series(problem_.target, catalog_);
  }
  if (index_.releases(name).empty()) {
    throw incompatible(fmt::format("no index has a package named {}", name), "check the spelling");
  }
  const std::vector<index::Release> releases = admitted_releases(wanted);
  const bool is_judged = problem_.target.gpus.has_value();
  const auto prefetch_all = [&] {
    if (is_judged_by_metadata(name)) {
      index_.prefetch(releases);
    }
  };
  if (extent == Extent::All) {
    prefetch_all();
  }
  std::vector<FittingRelease> fitting;
  conflict::NoRelease none{wanted.display()};
  for (const auto& release : releases) {
    if (extent == Extent::Newest && !fitting.empty()) {
      break;
    }
    if (const auto reason = obstacle(release)) {
      none.releases.push_back({name, release.version, *reason});
      continue;
    }
    const auto build =
        is_judged ? fitness_.fitting_build(name, release.version, kAnySeries) : release.version;
    if (!build) {
      prefetch_all();
      none.releases.push_back(
          {name, release.version, *fitness_.judge(name, release.version, kAnySeries)});
    } else if (*build == release.version || index_.find(name, *build) == nullptr) {
      FittingRelease& entry =
          fitting.emplace_back(FittingRelease{.build = *build,
                                              .facts = fitness_.facts(name, *build),
                                              .from_vendor = *build != release.version,
                                              .from_source = !release.wheel});
      if (problem_.target.wants_gpu()) {
        entry.driver_needed = driver_needed_by(entry.facts, *problem_.target.gpus, catalog_);
      }
    }
  }
  if (fitting.empty()) {
    throw ConflictError({.cause = none, .packages = {name}}, problem_.target);
  }
  return fitting;
}

std::vector<std::pair<std::string, python::Requirement>> Survey::demands_on(
    const project::Lockfile& lock, const std::string& name) {
  std::vector<std::pair<std::string, python::Requirement>> demands;
  for (const auto& package : lock.packages) {
    if (!contains(package.dependencies, name)) {
      continue;
    }
    const net::Artifact* wheel = package.wheel_for(problem_.platform());
    const python::Metadata metadata =
        (wheel != nullptr ? index_.metadata({.wheel = *wheel}) : std::nullopt)
            .value_or(python::Metadata());
    python::Requirement demand{.name = name};
    // The lock does not say which extras are on, so any line that admits the locked version counts.
    for (const auto& requirement :
         metadata.requirements_for(problem_.markers().with_extras(metadata.extras))) {
      const auto& locked = lock.find(name)->version;
      if (requirement.name == name && demand.specifier.empty() &&
          (!locked || requirement.specifier.admits(*locked))) {
        demand.specifier = requirement.specifier;
      }
    }
    demands.emplace_back(package.display(), demand);
  }
  return demands;
}

std::optional<Reason> Survey::clash_with_lock(const project::Lockfile& lock,
                                              const index::Release& release) {
  const python::Metadata metadata = index_.metadata(release).value_or(python::Metadata());
  for (const auto& requirement : metadata.requirements_for(problem_.markers())) {
    const project::LockedPackage* other = lock.find(requirement.name);
    if (other != nullptr && other->version && !requirement.specifier.admits(*other->version)) {
      return Reason{cause::NeedsOtherVersion{requirement, *other->version}};
    }
  }
  return std::nullopt;
}

Reason Survey::reason_against(
    const project::Lockfile& lock, const std::string& name, const index::Release& release,
    const std::vector<std::pair<std::string, python::Requirement>>& demands) {
  for (const auto& request : problem_.requests) {
    if (request.name == name && !request.specifier.admits(release.version)) {
      return {cause::OutsideRequest{request}};
    }
  }
  if (const auto blocked = obstacle(release)) {
    return *blocked;
  }
  for (const auto& rejection : lock.rejections) {
    if (rejection.covers(name, release.version)) {
      return {cause::Recorded{rejection.reason}};
    }
  }
  for (const auto& learned : lock.learned) {
    if (learned.holds_for(name) && !learned.requirement.specifier.admits(release.version)) {
      return {cause::Recorded{fmt::format("is ruled out by the check ({})", learned.demand())}};
    }
  }
  for (const auto& [package, demand] : demands) {
    if (!demand.specifier.admits(release.version)) {
      return {cause::RuledOutBy{package, demand}};
    }
  }
  for (const SeriesFilter& series : {kAnySeries, lock.cuda_series}) {
    if (const auto reason = fitness_.judge(name, release.version, series)) {
      return *reason;
    }
  }
  return clash_with_lock(lock, release).value_or(Reason{cause::HeldByPins()});
}

std::vector<project::Rejection> Survey::newer_releases(const project::Lockfile& lock,
                                                       const std::string& name) {
  const project::LockedPackage& locked = *lock.find(name);
  if (locked.is_direct() || !locked.version) {
    return {};
  }
  std::vector<index::Release> newer;
  std::ranges::copy_if(index_.releases(name), std::back_inserter(newer),
                       [&](const index::Release& each) {
                         return each.version.without_local() >= locked.version->without_local() &&
                                each.version != locked.version && !each.version.is_prerelease();
                       });
  const auto demands = demands_on(lock, name);
  std::vector<Rejection> rejections;
  rejections.reserve(newer.size());
  for (const auto& release : newer) {
    rejections.push_back({name, release.version, reason_against(lock, name, release, demands)});
  }
  return describe(rejections);
}

}  // namespace sw::resolve
