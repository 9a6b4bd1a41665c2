// Chooses among CUDA series by the versions that the principal packages have on each. A search
// costs several runs of uv, so a series is searched only while the best that it could possibly
// give, which the index alone tells, would beat the best plan so far.

#include "resolve/series_selection.hpp"

#include <algorithm>

#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

// The packages by whose versions one series is better than another, the weightiest first.
Strings principal_packages(const Resolving& with, const index::Solution& as_requested) {
  Strings names = transformed(with.solver.base().requirements, &python::Requirement::name);
  for (const auto& [name, package] : as_requested.packages) {
    if (has_gpu_builds(name, with.problem, with.catalog)) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

// A library that merely comes along, such as NCCL with XGBoost, raises no question.
bool has_gpu_builds(const std::string& name, const Problem& problem,
                    const catalog::Catalog& catalog) {
  const catalog::PackageFacts* package = catalog.package(name);
  return package != nullptr && !problem.is_fixed(name) && !problem.left_out.contains(name) &&
         package->role == catalog::PackageFacts::Role::Framework;
}

SeriesOptions series_options(const Resolving& with, const index::Solution& as_requested) {
  const Problem& problem = with.problem;
  const bool involves_cuda = std::ranges::any_of(as_requested.packages, [&](const auto& entry) {
    return with.catalog.package(entry.first) != nullptr && !problem.is_fixed(entry.first);
  });
  if (!involves_cuda || !problem.target.wants_gpu()) {
    return {.allowed = {kAnySeries}};
  }
  const std::vector<catalog::CudaSeries> possible = possible_series(problem.target, with.catalog);
  SeriesOptions options{.allowed = {possible.begin(), possible.end()}};
  for (const auto& fixed : problem.fixed()) {
    const catalog::PackageFacts* package = with.catalog.package(fixed.name);
    if (package == nullptr || !package->companion_of.empty()) {
      continue;
    }
    if (const auto cuda = known_facts(*package, fixed.version, problem.target.arch).cuda) {
      options.of_stack = catalog::CudaSeries{.cuda = cuda->major()};
    }
  }
  return options;
}

SeriesSelection::SeriesSelection(const Resolving& resolving, std::vector<SeriesFilter> waiting,
                                 const Baseline& baseline, const KnownIncompatibilities& memory)
    : with_(resolving),
      waiting_(std::move(waiting)),
      baseline_(baseline),
      memory_(memory),
      principals_(principal_packages(resolving, baseline.as_requested)) {
  // The series of an earlier lock is likely to need no solve, and so to end the search.
  std::ranges::stable_partition(waiting_, [&](const SeriesFilter& series) {
    return std::ranges::none_of(with_.problem.preferences, [&](const auto& entry) {
      const auto& [name, version] = entry;
      return has_gpu_builds(name, with_.problem, with_.catalog) &&
             baseline.as_requested.version_of(name) == version &&
             with_.fitness.judge(name, version, series);
    });
  });
}

SeriesSearch* SeriesSelection::best() {
  for (auto series = waiting_.begin(); series != waiting_.end();) {
    const SeriesSearch* ahead = best_so_far();
    if (ahead != nullptr && ahead->is_as_requested()) {
      break;
    }
    const auto hope = best_case(*series);
    if (hope && (ahead == nullptr || rank_of(*ahead) < std::pair(*hope, true))) {
      searches_.emplace_back(with_, *series, baseline_, memory_);
      series = waiting_.erase(series);
    } else {
      ++series;
    }
  }
  return best_so_far();
}

std::optional<index::SolveConflict> SeriesSelection::first_conflict() const {
  return searches_.empty() ? std::nullopt : searches_.front().plan().conflict;
}

// What a series gives if nothing conflicts; nothing if a requested package has no build for it.
std::optional<SeriesSelection::Score> SeriesSelection::best_case(const SeriesFilter& series) const {
  const Problem& problem = with_.problem;
  Score score;
  for (const auto& name : principals_) {
    auto version = baseline_.as_requested.version_of(name);
    const bool is_open = version && has_gpu_builds(name, problem, with_.catalog) &&
                         !with_.solver.is_installed(name, *version) &&
                         !with_.fitness.candidates(name).empty();
    if (is_open && !(problem.is_preferred(name, *version) &&
                     with_.fitness.fitting_build(name, *version, series))) {
      version = with_.fitness.newest_fitting(name, series);
      if (!version && problem.is_requested(name)) {
        return std::nullopt;
      }
    }
    score.push_back(score_of(name, version));
  }
  return score;
}

// Between equals, the user's own index wins, and then the newer series.
std::pair<SeriesSelection::Score, bool> SeriesSelection::rank_of(const SeriesSearch& search) const {
  Score score;
  for (const auto& name : principals_) {
    score.push_back(score_of(name, search.plan().version_of(name)));
  }
  return {score, !search.needs_vendor()};
}

SeriesSearch* SeriesSelection::best_so_far() {
  SeriesSearch* best = nullptr;
  for (auto& search : searches_) {
    if (search.plan().found() && (best == nullptr || rank_of(search) > rank_of(*best))) {
      best = &search;
    }
  }
  return best;
}

SeriesSelection::Score::value_type SeriesSelection::score_of(
    const std::string& name, const std::optional<python::Version>& version) const {
  if (!version) {
    return {};
  }
  return {with_.problem.is_preferred(name, *version), version->without_local()};
}

}  // namespace sw::resolve
