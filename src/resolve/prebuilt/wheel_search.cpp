#include "resolve/prebuilt/wheel_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace sw::resolve {
namespace {

using catalog::kPrebuiltFramework;

// Where a publisher has no list, each pair of releases costs a request.
constexpr std::size_t kMostReleasesProbed = 4;
constexpr std::size_t kMostTorchesProbed = 14;

std::optional<index::TorchBuild> torch_build(const python::Version& version,
                                             const catalog::BuildFacts& facts) {
  const bool is_published = !version.is_prerelease() &&
                            (version.local().empty() || catalog::is_vendor_suffix(version.local()));
  if (!is_published || (!facts.cuda && !facts.cpu_only)) {
    return std::nullopt;
  }
  return index::TorchBuild{version,
                           facts.cuda ? std::optional(facts.cuda->truncated(2)) : std::nullopt,
                           facts.cxx11_abi};
}

}  // namespace

WheelSearch::WheelSearch(const Problem& problem, ResolveServices services)
    : problem_(problem),
      services_(services),
      index_(services.index, problem.platform()),
      memory_(services.cache, problem.target, problem.allowed),
      fitness_(problem, services.catalog, index_, memory_) {}

std::optional<index::TorchBuild> WheelSearch::torch_of(const project::Lockfile& lock) {
  const std::string& arch = problem_.target.arch;
  if (const python::Metadata* kept = problem_.find_external(kPrebuiltFramework)) {
    const catalog::BuildFacts known =
        known_facts(*services_.catalog.package(kPrebuiltFramework), kept->version, arch);
    return torch_build(kept->version,
                       with_stated_facts(known, kept->requirements_for(problem_.markers()),
                                         services_.catalog, arch));
  }
  const project::LockedPackage* torch = lock.find(kPrebuiltFramework);
  if (torch == nullptr || !torch->version || torch->is_built_on(problem_.platform())) {
    return std::nullopt;
  }
  return torch_build(*torch->version, fitness_.facts(kPrebuiltFramework, *torch->version));
}

// Publishers seldom build for each minor release of CUDA, and one of the same major may do.
Strings WheelSearch::variants_for(const index::TorchBuild& torch) const {
  if (!torch.cuda) {
    return {"cpu"};
  }
  Strings variants = {fmt::format("cu{}{}", torch.cuda->major(), torch.cuda->minor())};
  for (const catalog::BuildFacts* build : services_.catalog.package(kPrebuiltFramework)
                                              ->variants(torch.version, problem_.target.arch)) {
    if (build->cuda && build->cuda->major() == torch.cuda->major()) {
      add_once(variants, build->variant);
    }
  }
  return variants;
}

std::vector<index::PublishedWheel> WheelSearch::find(const std::string& name,
                                                     std::vector<python::Version> releases,
                                                     const catalog::Publisher& publisher,
                                                     const index::TorchBuild& torch) const {
  auto wheels = services_.published.find(
      publisher, {name, std::move(releases), problem_.platform(), torch, variants_for(torch)});
  std::erase_if(wheels, [&](const auto& each) { return !problem_.admits(name, each.version); });
  return wheels;
}

std::vector<index::PublishedWheel> WheelSearch::wheels_of(const ReleaseId& release,
                                                          const catalog::Publisher& publisher,
                                                          const index::TorchBuild& torch) {
  auto wheels = find(release.name, {release.version}, publisher, torch);
  std::erase_if(wheels,
                [&](const auto& each) { return each.version.without_local() != release.version; });
  return wheels;
}

std::vector<index::PublishedWheel> WheelSearch::allowed_wheels(const std::string& name,
                                                               const catalog::Publisher& publisher,
                                                               const index::TorchBuild& torch) {
  std::vector<python::Version> releases;
  for (const auto& request : problem_.requests) {
    if (const auto pin = request.specifier.pin(); pin && request.name == name) {
      releases = {pin->without_local()};
    }
  }
  const bool is_pinned = !releases.empty();
  if (!is_pinned && publisher.layout == catalog::Publisher::Layout::File) {
    for (const index::Release& release : index_.releases(name)) {
      if (!release.yanked && !release.version.is_prerelease() && release.version.local().empty() &&
          problem_.admits(name, release.version) &&
          (releases.size() < kMostReleasesProbed || problem_.is_preferred(name, release.version))) {
        releases.push_back(release.version);
      }
    }
  }
  auto wheels = find(name, std::move(releases), publisher, torch);
  // As on an index, a pre-release is the last resort.
  std::ranges::stable_partition(wheels,
                                [](const auto& each) { return !each.version.is_prerelease(); });
  return wheels;
}

index::PublisherListing WheelSearch::listing_of(const std::string& name,
                                                const catalog::Publisher& publisher,
                                                const index::TorchBuild& torch) const {
  if (publisher.layout == catalog::Publisher::Layout::File) {
    return {};
  }
  return services_.published.listing(publisher,
                                     {name, {}, problem_.platform(), torch, variants_for(torch)});
}

std::optional<PrebuiltPair> WheelSearch::newest_pair(const std::string& name,
                                                     const catalog::Publisher& publisher,
                                                     OtherTorch among,
                                                     const python::Version& present) {
  std::set<python::Version> minors = {present.truncated(2)};
  for (const index::Release& release : index_.releases(kPrebuiltFramework)) {
    const python::Version& version = release.version;
    if (!release.wheel || release.yanked || minors.contains(version.truncated(2)) ||
        minors.size() > kMostTorchesProbed || (among != OtherTorch::Any && version > present) ||
        (among == OtherTorch::OlderAllowed && !problem_.admits(kPrebuiltFramework, version)) ||
        fitness_.is_below_minimum(kPrebuiltFramework, version)) {
      continue;
    }
    const auto build = fitness_.fitting_build(kPrebuiltFramework, version, kAnySeries);
    const auto torch =
        build ? torch_build(*build, fitness_.facts(kPrebuiltFramework, *build)) : std::nullopt;
    if (!torch) {
      continue;
    }
    minors.insert(version.truncated(2));
    if (const auto wheels = allowed_wheels(name, publisher, *torch); !wheels.empty()) {
      return PrebuiltPair{wheels.front().version.without_local(), version.without_local()};
    }
  }
  return std::nullopt;
}

}  // namespace sw::resolve
