#include "resolve/build_candidates.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sw::resolve {

std::optional<python::Version> BuildCandidates::choose_build(
    const std::string& name, const std::vector<python::Version>& own) {
  const Problem& problem = with_.problem;
  std::vector<python::Version> fitting;
  std::ranges::copy_if(own, std::back_inserter(fitting), [&](const python::Version& build) {
    return !withdrawn_.contains({name, build}) && !with_.fitness.judge(name, build, series_);
  });
  const auto preferred = problem.preferences.find(name);
  const auto prefer = [&](std::vector<python::Version>& builds) {
    std::ranges::stable_partition(builds, [&](const python::Version& build) {
      return preferred != problem.preferences.end() && build == preferred->second;
    });
  };
  prefer(fitting);
  // A CUDA build runs on a CPU too, but at many times the size, so there it is the last resort.
  const auto ideal = std::ranges::find_if(fitting, [&](const python::Version& build) {
    return !problem.target.is_cpu_only() || !with_.fitness.facts(name, build).cuda ||
           with_.solver.is_installed(name, build);
  });
  if (ideal != fitting.end()) {
    return *ideal;
  }
  std::vector<python::Version> builds =
      problem.vendor_indexes && with_.index.allows_vendor_builds(name)
          ? with_.fitness.vendor_builds(name, own.front(), series_)
          : std::vector<python::Version>();
  std::erase_if(builds, [&](const python::Version& build) {
    return withdrawn_.contains({name, build}) || !problem.admits(name, build) ||
           std::ranges::find(own, build) != own.end();
  });
  prefer(builds);
  builds.insert(builds.end(), fitting.begin(), fitting.end());
  return builds.empty() ? std::nullopt : std::optional(builds.front());
}

std::optional<python::Version> BuildCandidates::choose_companion_build(
    const std::string& name, const std::vector<python::Version>& own) {
  if (with_.fitness.lacks_its_framework(name, own.front(), series_)) {
    return std::nullopt;
  }
  python::Version wanted = own.front().with_local(variant_for_companion(name));
  if (std::ranges::count(own, wanted) == 0 && with_.fitness.hides_variant(name, own.front())) {
    wanted = own.front();
  }
  const bool is_own = std::ranges::find(own, wanted) != own.end();
  const bool variant_is_known = variants_.contains(with_.catalog.package(name)->companion_of);
  if (!variant_is_known) {
    return own.front();
  }
  if (withdrawn_.contains({name, wanted}) || with_.fitness.judge_alone(name, wanted, series_) ||
      (!is_own && (wanted.local().empty() || !with_.problem.vendor_indexes ||
                   !with_.index.allows_vendor_builds(name)))) {
    return std::nullopt;
  }
  return wanted;
}

net::Artifact BuildCandidates::stub_for(const std::string& name, const python::Version& build,
                                        const python::Version& own) {
  const index::Release* release = with_.index.find(name, own);
  python::Metadata metadata = (release != nullptr ? with_.index.metadata(*release) : std::nullopt)
                                  .value_or(python::Metadata{.name = name});
  metadata.version = build;
  // Which CUDA libraries the vendor's build needs is known only once it has been seen.
  std::erase_if(metadata.requirements, [&](const python::Requirement& each) {
    const catalog::PackageFacts* package = with_.catalog.package(each.name);
    const catalog::Vendor* vendor = with_.catalog.vendor_of(each.name);
    return (package != nullptr && package->role == catalog::PackageFacts::Role::Library) ||
           (vendor != nullptr && vendor != with_.catalog.vendor_of(name));
  });
  for (auto& requirement : metadata.requirements) {
    if (const auto pin = requirement.specifier.pin(); pin && !pin->local().empty()) {
      requirement.specifier = python::Specifier::parse("==" + pin->without_local().text());
    }
  }
  stubs_.insert({name, build});
  return with_.solver.stub(metadata);
}

BuildCandidates::OwnBuilds BuildCandidates::own_builds(const std::string& name) const {
  OwnBuilds builds;
  for (const auto& release : with_.fitness.candidates(name)) {
    builds[release.version.without_local()].push_back(release.version);
  }
  for (const auto& metadata : with_.problem.installed) {
    if (metadata.name == name) {
      builds[metadata.version.without_local()].push_back(metadata.version);
    }
  }
  return builds;
}

std::optional<python::Version> BuildCandidates::choose(const std::string& name,
                                                       const std::vector<python::Version>& own) {
  const catalog::PackageFacts* package = with_.catalog.package(name);
  const bool is_companion = package != nullptr && !package->companion_of.empty();
  return is_companion ? choose_companion_build(name, own) : choose_build(name, own);
}

bool BuildCandidates::offers(const std::string& name, const python::Version& build) {
  const OwnBuilds builds = own_builds(name);
  const auto own = builds.find(build.without_local());
  return own == builds.end() || choose(name, own->second) == build;
}

void BuildCandidates::add_to_request(const std::string& name, index::SolveRequest& request) {
  with_.fitness.prefetch(name, with_.fitness.candidates(name));
  const auto exclude = [&](const python::Version& version) {
    request.constraints.push_back(fmt::format("{}!={}", name, version.text()));
  };
  for (const auto& [release, own] : own_builds(name)) {
    const auto chosen = choose(name, own);
    if (!chosen) {
      exclude(release);
      continue;
    }
    // `!=` on a plain version would exclude every suffix too. uv prefers a suffix by itself.
    for (const auto& other : own) {
      if (other != *chosen && !other.local().empty()) {
        exclude(other);
      }
    }
    if (vendor_wheels_.contains({name, *chosen})) {
      request.extra_wheels.push_back(vendor_wheels_.at({name, *chosen}));
    } else if (std::ranges::find(own, *chosen) == own.end()) {
      request.extra_wheels.push_back(stub_for(name, *chosen, own.back()));
    }
    if (request.preferences.contains(name) &&
        request.preferences.at(name).without_local() == release) {
      request.preferences[name] = *chosen;
    }
  }
}

bool BuildCandidates::is_stub(const std::string& name, const python::Version& build) const {
  return stubs_.contains({name, build}) && !vendor_wheels_.contains({name, build});
}

void BuildCandidates::ask_vendor(const std::string& name, const python::Version& build) {
  if (const auto wheel = with_.vendors.find_wheel(name, build)) {
    vendor_wheels_.emplace(Build(name, build), *wheel);
  } else {
    withdraw(name, build, {cause::NotOnVendorIndex()});
  }
}

bool BuildCandidates::set_variant(const std::string& framework, const std::string& variant) {
  const bool is_news = !variants_.contains(framework) || variants_.at(framework) != variant;
  variants_[framework] = variant;
  return is_news;
}

std::string BuildCandidates::variant_for_companion(const std::string& name) const {
  const auto found = variants_.find(with_.catalog.package(name)->companion_of);
  return found != variants_.end() ? found->second : "";
}

void BuildCandidates::withdraw(const std::string& name, const python::Version& build,
                               const Reason& reason) {
  withdrawn_[{name, build}] = reason;
}

}  // namespace sw::resolve
