// converge() takes the solution that disregards the GPU if that meets all that is known of the
// series, and otherwise has uv solve. It adds every correction that the answer calls for, and goes
// round again until nothing is wrong. replan() then asks for each requested package to be
// newer, in turn, until it cannot be. A plan may rest on stubs for vendors' builds, so settle()
// asks the vendor for those and looks at the real files, and plans again if that changes anything.

#include "resolve/series_search.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

bool needs_gpu_package(const index::Solution& solution, const std::string& name,
                       const catalog::Catalog& catalog) {
  return std::ranges::any_of(solution.dependencies_of(name),
                             [&](const auto& each) { return catalog.package(each) != nullptr; });
}

bool has_prerelease(const index::Solution& solution, const std::string& name) {
  const auto version = solution.version_of(name);
  return version && version->is_prerelease();
}

}  // namespace

Strings gpu_packages_in(const index::Solution& solution, const Resolving& with) {
  Strings names;
  for (const auto& [name, package] : solution.packages) {
    if (with.catalog.package(name) != nullptr && package.version && !with.problem.is_fixed(name)) {
      names.push_back(name);
    }
  }
  return names;
}

SeriesSearch::SeriesSearch(const Resolving& resolving, const SeriesFilter& series,
                           const Baseline& baseline, const KnownIncompatibilities& memory)
    : with_(resolving),
      series_(series),
      as_requested_(baseline.as_requested),
      unpinned_(baseline.unpinned),
      memory_(memory),
      build_candidates_(resolving, series) {
  for (const auto& rejection : with_.problem.rejected) {
    watched_.insert(rejection.package);
  }
  // Libraries differ from series to series, so they wait until they appear.
  for (const auto& [name, package] : unpinned_.packages) {
    const Layer layer = layer_of(name, with_.catalog);
    if (layer == Layer::Plain || layer == Layer::Library || with_.problem.is_fixed(name)) {
      continue;
    }
    if (package.version) {
      watched_.insert(name);
    }
    if (with_.problem.is_requested(name)) {
      add_requirements_of(name, unpinned_);
    }
  }
  replan();
}

std::optional<python::Version> SeriesSearch::min_version_of(const std::string& name) {
  const catalog::PackageFacts* package = with_.catalog.package(name);
  if (package == nullptr || !package->min_version) {
    return std::nullopt;
  }
  const auto unconstrained = unpinned_.version_of(name);
  const auto candidates = with_.fitness.candidates(name);
  const bool is_wanted_old =
      (unconstrained && *unconstrained < *package->min_version) ||
      (!candidates.empty() && candidates.front().version < *package->min_version);
  return is_wanted_old ? std::nullopt : package->min_version;
}

// All but those on single builds, which take the metadata of every release to work out.
Strings SeriesSearch::constraints() {
  Strings all = bans_;
  for (const auto& [name, bound] : lower_bounds_) {
    all.push_back(name + bound);
  }
  for (const auto& [name, package] : with_.catalog.packages()) {
    if (series_ && package.cuda_major && package.cuda_major != series_->cuda &&
        !with_.problem.is_fixed(name)) {
      all.push_back(name + "<0");
    }
  }
  for (const auto& name : watched_) {
    if (const auto version = min_version_of(name)) {
      all.push_back(fmt::format("{}>={}", name, version->text()));
    }
  }
  return all;
}

index::SolveRequest SeriesSearch::build_request() {
  index::SolveRequest request = with_.solver.base();
  append(request.constraints, constraints());
  for (const auto& [name, requirement] : additions_) {
    request.requirements.push_back(requirement);
  }
  for (const auto& name : watched_) {
    build_candidates_.add_to_request(name, request);
  }
  return request;
}

// The best solution of a problem is also the best of any narrower one that it meets.
bool SeriesSearch::is_met_as_requested() {
  const auto holds = [&](const std::string& text) {
    const python::Requirement constraint = python::Requirement::parse(text);
    const auto version = as_requested_.version_of(constraint.name);
    return version ? constraint.specifier.admits(*version)
                   : !as_requested_.packages.contains(constraint.name);
  };
  const auto is_offered = [&](const std::string& name) {
    const auto version = as_requested_.version_of(name);
    // A preference may be for a vendor's build, which uv has not been offered yet.
    return !version || (build_candidates_.offers(name, *version) &&
                        (!with_.problem.preferences.contains(name) ||
                         with_.problem.is_preferred(name, *version)));
  };
  return additions_.empty() && std::ranges::all_of(constraints(), holds) &&
         std::ranges::all_of(watched_, is_offered);
}

// Each line relies on an answer that the lines before it have found nothing wrong with.
bool SeriesSearch::correct() {
  const auto any = [](std::initializer_list<bool> changes) { return std::max(changes); };
  return any({complete_frameworks(), watch_new_packages()}) || align_companions() ||
         any({withdraw_incompatible(), spare_compiled_dependents(), ban_backtracks()});
}

bool SeriesSearch::converge() {
  constexpr int kMostRounds = 60;
  for (int round = 0; round < kMostRounds; ++round) {
    is_as_requested_ = is_met_as_requested();
    plan_ = is_as_requested_ ? as_requested_ : with_.solver.solve(build_request());
    if (!plan_.found() || !correct()) {
      return plan_.found();
    }
  }
  plan_ = {.conflict = index::SolveConflict{{fmt::format(
               "found no working combination of versions in {} rounds", kMostRounds)}}};
  return false;
}

bool SeriesSearch::might_be_newer(const std::string& name) {
  const auto chosen = plan_.version_of(name);
  if (!chosen || with_.problem.is_preferred(name, *chosen) || with_.problem.is_fixed(name)) {
    return false;
  }
  const auto newest = watched_.contains(name) ? with_.fitness.newest_fitting(name, series_)
                                              : unpinned_.version_of(name);
  return newest && newest->without_local() > chosen->without_local();
}

// After a few conflicts uv gives up the order that it was given, and may then hold back a requested
// package for the sake of one of its dependencies. So each is asked to be newer until it cannot.
void SeriesSearch::replan() {
  lower_bounds_.clear();
  if (!converge()) {
    return;
  }
  for (const auto& requirement : with_.solver.base().requirements) {
    const std::string& name = requirement.name;
    while (might_be_newer(name)) {
      const auto settled = std::tuple(plan_, is_as_requested_, bans_, additions_);
      const python::Version chosen = plan_.version_of(name)->without_local();
      lower_bounds_[name] = fmt::format(">={0},!={0}", chosen.text());
      // uv takes a pre-release once the bound leaves it nothing else.
      if (!converge() || (has_prerelease(plan_, name) && !chosen.is_prerelease() &&
                          !has_prerelease(unpinned_, name))) {
        std::tie(plan_, is_as_requested_, bans_, additions_) = settled;
        break;
      }
    }
    if (const auto chosen = plan_.version_of(name)) {
      lower_bounds_[name] = ">=" + chosen->without_local().text();
    }
  }
}

bool SeriesSearch::watch_new_packages() {
  const Strings names = gpu_packages_in(plan_, with_);
  with_.index.prefetch_releases(names);
  bool matters = false;
  for (const auto& name : names) {
    if (!watched_.insert(name).second) {
      continue;
    }
    matters = matters || layer_of(name, with_.catalog) != Layer::Library ||
              with_.fitness.judge(name, *plan_.version_of(name), series_);
  }
  return matters;
}

// A companion package needs its framework, and a framework needs its GPU extras.
void SeriesSearch::add_requirements_of(const std::string& name, const index::Solution& solution) {
  const std::string& framework = with_.catalog.package(name)->companion_of;
  if (!framework.empty() && !solution.packages.contains(framework) &&
      !contains(with_.solver.base().excluded, framework)) {
    additions_[framework] = {.name = framework};
  }
  // One framework may use another as a mere library, as old TensorFlow does with JAX.
  const bool is_wanted_for_itself =
      with_.problem.is_requested(name) ||
      std::ranges::any_of(solution.packages.at(name).required_by,
                          [&](const auto& each) { return with_.catalog.package(each) == nullptr; });
  const Strings extras = with_.fitness.gpu_extras(name, series_);
  if (is_wanted_for_itself && !extras.empty()) {
    additions_[name] = {.name = name, .extras = extras};
  }
}

bool SeriesSearch::complete_frameworks() {
  const std::size_t before = additions_.size() + bans_.size();
  for (const auto& [name, package] : plan_.packages) {
    const catalog::PackageFacts* facts = with_.catalog.package(name);
    if (facts == nullptr || with_.problem.is_fixed(name)) {
      continue;
    }
    add_requirements_of(name, plan_);
    for (const auto& [versions, limit] : facts->limits) {
      if (package.version && versions.admits(*package.version) && !contains(bans_, limit) &&
          !with_.problem.is_pinned(python::Requirement::parse(limit).name)) {
        bans_.push_back(limit);
      }
    }
  }
  return additions_.size() + bans_.size() != before;
}

bool SeriesSearch::align_companions() {
  bool changed = false;
  for (const auto& [name, package] : plan_.packages) {
    const catalog::PackageFacts* facts = with_.catalog.package(name);
    const auto framework = facts != nullptr ? plan_.version_of(facts->companion_of) : std::nullopt;
    if (!framework || !package.version || !watched_.contains(name)) {
      continue;
    }
    const std::string variant = with_.fitness.variant_of(facts->companion_of, *framework);
    const bool is_news = build_candidates_.set_variant(facts->companion_of, variant);
    if (package.version->local() != variant &&
        !with_.fitness.hides_variant(name, *package.version)) {
      if (!is_news && !changed) {
        bans_.push_back(fmt::format("{}!={}", name, package.version->without_local().text()));
      }
      changed = true;
    }
    for (const auto& [versions, needs] : facts->pairs) {
      if (versions.admits(*package.version) && !needs.admits(*framework)) {
        bans_.push_back(fmt::format("{}!={}", name, package.version->without_local().text()));
        changed = true;
      }
    }
    if (!changed && refuses_cuda_of(*facts, *package.version, *framework)) {
      // An older companion would hold the framework back further than the framework has to go.
      bans_.push_back(with_.problem.is_pinned(facts->companion_of)
                          ? fmt::format("{}!={}", name, package.version->text())
                          : fmt::format("{}!={}", facts->companion_of, framework->text()));
      changed = true;
    }
  }
  return changed;
}

bool SeriesSearch::refuses_cuda_of(const catalog::PackageFacts& companion,
                                   const python::Version& version,
                                   const python::Version& framework) const {
  if (!companion.needs_same_cuda_minor(version)) {
    return false;
  }
  const auto own = known_facts(companion, version, with_.problem.target.arch).cuda;
  const auto theirs = with_.fitness.facts(companion.companion_of, framework).cuda;
  return own && theirs && !own->starts_with(*theirs) && !theirs->starts_with(*own);
}

// uv falls back to a release's plain build when the build that it was given conflicts with
// something.
bool SeriesSearch::withdraw_incompatible() {
  const std::size_t before = bans_.size();
  for (const auto& name : watched_) {
    const auto version = plan_.version_of(name);
    if (version && (with_.fitness.judge_alone(name, *version, series_) ||
                    build_candidates_.withdrawn().contains({name, *version}))) {
      bans_.push_back(fmt::format("{}!={}", name, version->text()));
    }
  }
  return bans_.size() != before;
}

bool SeriesSearch::spare_compiled_dependents() {
  for (const auto& [name, package] : plan_.packages) {
    if (!package.version || !build_candidates_.is_stub(name, *package.version)) {
      continue;
    }
    for (const auto& parent : package.required_by) {
      const auto version = plan_.version_of(parent);
      if (!version || !with_.fitness.is_compiled_against(parent, *version, name)) {
        continue;
      }
      if (with_.problem.target.is_cpu_only()) {
        build_candidates_.withdraw(name, *package.version, {cause::LacksLinkedLibraries{parent}});
        return true;
      }
      if (with_.fitness.judge(parent, *version, series_) && watched_.insert(parent).second) {
        return true;
      }
    }
  }
  return false;
}

// Told that a framework is not to be had, uv gladly goes back to a release so old that it does not
// ask for one, or did not yet say which one it was compiled for. That is not what the user meant.
bool SeriesSearch::has_backtracked(const std::string& name) {
  const auto chosen = plan_.version_of(name);
  const auto unconstrained = unpinned_.version_of(name);
  const catalog::PackageFacts* facts = with_.catalog.package(name);
  if (!chosen || !unconstrained || *chosen >= *unconstrained || with_.problem.is_fixed(name) ||
      (facts != nullptr && !facts->companion_of.empty()) ||
      layer_of(name, with_.catalog) > Layer::Framework) {
    return false;
  }
  const bool dropped_it = facts == nullptr && needs_gpu_package(unpinned_, name, with_.catalog) &&
                          !needs_gpu_package(plan_, name, with_.catalog);
  const auto loosened_its_pin = [&](const auto& entry) {
    const std::string& framework = entry.first;
    return layer_of(framework, with_.catalog) == Layer::FrameworkWithCompanions &&
           contains(entry.second.required_by, name) &&
           with_.fitness.is_compiled_against(name, *unconstrained, framework) &&
           !with_.fitness.is_compiled_against(name, chosen->without_local(), framework);
  };
  const auto asks_for_an_older_one = [&](const std::string& parent) {
    const auto version = plan_.version_of(parent);
    return !version || with_.fitness.demand_against(parent, *version, name, *unconstrained);
  };
  return (dropped_it || std::ranges::any_of(unpinned_.packages, loosened_its_pin)) &&
         std::ranges::none_of(plan_.packages.at(name).required_by, asks_for_an_older_one);
}

bool SeriesSearch::ban_backtracks() {
  const std::size_t before = bans_.size();
  for (const auto& [name, package] : plan_.packages) {
    if (has_backtracked(name)) {
      // One such release may be a slip. With a second, all that are older go too.
      const char* comparison = backtracked_.insert(name).second ? "!=" : ">";
      bans_.push_back(name + comparison + package.version->without_local().text());
    }
  }
  return bans_.size() != before;
}

bool SeriesSearch::withdraw_unusable_files(const std::vector<project::LockedPackage>& packages) {
  Strings hashes;
  for (const auto& package : packages) {
    std::ranges::transform(package.wheels, std::back_inserter(hashes), &net::Artifact::sha256);
  }
  bool changed = false;
  for (const auto& package : packages) {
    const std::string& name = package.name;
    if (package.is_direct() || with_.solver.is_installed(name, *package.version) ||
        contains(with_.solver.base().from_source, name)) {
      continue;
    }
    if (package.wheels.empty()) {
      // uv solved for a later glibc than the target's.
      for (const auto& release : with_.index.releases(name)) {
        if (!release.wheel && release.version != *package.version) {
          bans_.push_back(fmt::format("{}!={}", name, release.version.text()));
        }
      }
      bans_.push_back(fmt::format("{}!={}", name, package.version->text()));
      changed = true;
    } else if (const auto reason = memory_.recall(package.wheels[0].sha256(), hashes);
               reason && with_.problem.use_check_results) {
      build_candidates_.withdraw(name, *package.version, *reason);
      watched_.insert(name);
      return true;  // The others may have failed only beside this one.
    }
  }
  return changed;
}

// Such a wheel has the same name on every index, so uv cannot be told which to take.
bool SeriesSearch::fetch_unsuffixed_companions(std::vector<project::LockedPackage>& packages) {
  const std::size_t before = bans_.size();
  for (auto& package : packages) {
    const std::string& name = package.name;
    if (package.is_direct() || !with_.fitness.hides_variant(name, *package.version) ||
        !with_.problem.target.wants_gpu() || !with_.problem.vendor_indexes ||
        !with_.index.allows_vendor_builds(name)) {
      continue;
    }
    const std::string variant = build_candidates_.variant_for_companion(name);
    const project::LockedPackage* framework =
        find_by(packages, with_.catalog.package(name)->companion_of, &project::LockedPackage::name);
    const bool stays_installed =
        !package.has_files() && (framework == nullptr || !framework->has_files());
    if (variant.empty() || stays_installed ||
        (package.has_files() && with_.fitness.variant_of(name, *package.version) == variant)) {
      continue;
    }
    if (const auto wheel = with_.vendors.find_wheel(name, package.version->with_local(variant))) {
      package.wheels = {with_.solver.with_hash(name, *wheel)};
    } else {
      bans_.push_back(fmt::format("{}!={}", name, package.version->text()));
    }
  }
  return bans_.size() != before;
}

bool SeriesSearch::needs_vendor() const {
  return std::ranges::any_of(plan_.packages, [&](const auto& entry) {
    return entry.second.version && build_candidates_.is_stub(entry.first, *entry.second.version);
  });
}

std::optional<std::vector<project::LockedPackage>> SeriesSearch::settle() {
  if (needs_vendor()) {
    for (const auto& [name, package] : plan_.packages) {
      if (package.version && build_candidates_.is_stub(name, *package.version)) {
        build_candidates_.ask_vendor(name, *package.version);
      }
    }
  } else if (auto packages = with_.solver.files_of(plan_);
             !fetch_unsuffixed_companions(packages) && !withdraw_unusable_files(packages)) {
    return packages;
  }
  replan();
  return std::nullopt;
}

}  // namespace sw::resolve
