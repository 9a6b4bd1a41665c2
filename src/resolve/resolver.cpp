// The resolver first solves with no regard to the GPU, which shows what the stack consists of. Then
// SeriesSelection searches the CUDA series that the target allows, the favoured major first. If
// none has a solution, diagnose() finds the cause, and the search is repeated without each pin in
// turn to find out what the pin would have to be.

#include "resolve/resolver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/lookahead.hpp"
#include "resolve/series_selection.hpp"
#include "resolve/summary.hpp"
#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::resolve {
namespace {

void describe_problem(project::Lockfile& lock, const Problem& problem) {
  const target::Target& target = problem.target;
  lock.target = target.spec();
  lock.requires_python = fmt::format("=={}.*", target.python.truncated(2).text());
  lock.environments = {
      fmt::format("sys_platform == 'linux' and platform_machine == '{}'", target.arch)};
  lock.requests = problem.request_texts();
}

// Drops the requests whose markers do not hold, and finds out the names behind bare paths and URLs.
void prepare_requests(Problem& problem, const index::Solver& solver) {
  for (auto* list : {&problem.requests, &problem.constraints}) {
    std::erase_if(*list, [&](const auto& each) {
      return !python::marker_holds(each.marker, problem.markers());
    });
  }
  for (auto& request : problem.requests) {
    if (request.name.empty()) {
      request.name = solver.name_of(request, problem.platform());
    }
  }
}

// Whether a pin on a GPU package may have pushed another package back. A companion package always
// follows its framework.
bool has_yielded_to_gpu_package(const index::Solution& solution, const catalog::Catalog& catalog) {
  const auto is_gpu_package = [&](const std::string& name) {
    return catalog.package(name) != nullptr;
  };
  return std::ranges::any_of(solution.abandoned, [&](const auto& entry) {
    const catalog::PackageFacts* facts = catalog.package(entry.first);
    return (facts == nullptr || facts->companion_of.empty()) &&
           std::ranges::any_of(entry.second, is_gpu_package);
  });
}

// The solver's account names every request that the conflict rests on. Other accounts do not.
bool may_cause(const python::Requirement& request, const Conflict& conflict) {
  return !std::holds_alternative<conflict::Unsatisfiable>(conflict.cause) ||
         contains(conflict.packages, request.name);
}

}  // namespace

void require_gpu_answer(const std::string& package, const target::Target& target) {
  if (!target.gpus) {
    throw bad_input(
        fmt::format("{} has builds for different GPUs, and no GPU was detected or declared",
                    package),
        "say where it will run: `--gpu NAME` (such as --gpu H100), or `--gpu none` for the CPU");
  }
}

Resolver::Resolver(Problem problem, const SolveServices& services)
    : problem_(std::move(problem)),
      services_(services),
      catalog_(services.catalog),
      index_(services.index, problem_.platform()),
      vendors_(catalog_, index_, services.reporter),
      memory_(services.cache, problem_.target, problem_.allowed),
      fitness_(problem_, catalog_, index_, memory_) {
  prepare_requests(problem_, services.solver);
}

Resolver::Outcome Resolver::search(Goal goal) {
  ProblemSolver solver(problem_, services_, index_, vendors_, fitness_);
  const Resolving with{problem_, catalog_, index_, vendors_, fitness_, solver};
  // A failure to fetch a page comes up again if the page is needed.
  const auto fetching =
      start_on_another_core([&] { prefetch_gpu_packages(problem_, catalog_, services_.index); });
  const index::Solution as_requested = solver.solve_as_requested();
  if (!as_requested.found()) {
    return {.attempts = {as_requested, as_requested, as_requested.conflict}};
  }
  for (const auto& [name, package] : as_requested.packages) {
    if (has_gpu_builds(name, problem_, catalog_) &&
        !(package.version && solver.is_installed(name, *package.version))) {
      require_gpu_answer(name, problem_.target);
    }
  }
  index_.prefetch_releases(gpu_packages_in(as_requested, with));
  const Baseline baseline{as_requested, has_yielded_to_gpu_package(as_requested, catalog_)
                                            ? solver.solve_without_gpu_pins(as_requested)
                                            : as_requested};
  Outcome outcome{.attempts = {as_requested, baseline.unpinned}};
  const auto choose_among = [&](const auto& group) -> std::optional<Resolution> {
    SeriesSelection selection(with, group, baseline, memory_);
    while (SeriesSearch* best = selection.best()) {
      if (const auto packages =
              goal == Goal::Plan ? std::vector<project::LockedPackage>() : best->settle()) {
        Resolution resolution = summarise(with, *best, baseline);
        resolution.lock.packages = *packages;
        describe_problem(resolution.lock, problem_);
        outcome.solution = best->plan();
        return resolution;
      }
    }
    if (!outcome.attempts.account) {
      outcome.attempts.account = selection.first_conflict();
    }
    return std::nullopt;
  };
  outcome.resolution =
      search_series(series_options(with, as_requested), problem_.target, catalog_, choose_among);
  return outcome;
}

std::optional<python::Version> Resolver::version_within(std::size_t request,
                                                        const python::Specifier& instead) const {
  Problem loosened = problem_;
  loosened.requests[request].specifier = instead;
  try {
    const auto version = Resolver(loosened, services_)
                             .search(Goal::Plan)
                             .solution.version_of(loosened.requests[request].name);
    const catalog::PackageFacts* facts = catalog_.package(loosened.requests[request].name);
    return facts != nullptr && version < facts->min_version ? std::nullopt : version;
  } catch (const Error&) {
    return std::nullopt;  // The conflict matters more than a failure to advise on it.
  }
}

// Finds what each pin would have to be instead, by letting go of it.
std::vector<hint::Any> Resolver::suggest_versions(const Conflict& conflict) const {
  constexpr unsigned kMostTries = 4;
  std::vector<std::size_t> pinned;
  for (std::size_t i = 0; i < problem_.requests.size(); ++i) {
    const python::Requirement& request = problem_.requests[i];
    if (!request.specifier.empty() && may_cause(request, conflict)) {
      pinned.push_back(i);
    }
  }
  std::ranges::stable_sort(pinned, std::greater(), [&](std::size_t i) {
    return layer_of(problem_.requests[i].name, catalog_);
  });
  pinned.resize(std::min<std::size_t>(pinned.size(), kMostTries));
  std::vector<std::optional<python::Version>> versions(pinned.size());
  const auto try_without = [&](std::size_t i) {
    // Near the pin if possible: the same release without its suffix, or an older one.
    if (const auto pin = problem_.requests[pinned[i]].specifier.pin()) {
      versions[i] =
          version_within(pinned[i], python::Specifier::parse("<=" + pin->without_local().text()));
      if (versions[i] && versions[i]->is_prerelease() && !pin->is_prerelease()) {
        versions[i].reset();
      }
    }
    versions[i] = versions[i] ? versions[i] : version_within(pinned[i], {});
  };
  parallel_for(pinned.size(), try_without, kMostTries);
  std::vector<hint::Any> suggestions;
  for (std::size_t i = 0; i < pinned.size(); ++i) {
    if (versions[i]) {
      suggestions.emplace_back(hint::OtherPin{problem_.requests[pinned[i]], *versions[i]});
    }
  }
  return suggestions;
}

Resolution Resolver::resolve() {
  if (problem_.requests.empty() && problem_.fixed().empty()) {
    Resolution nothing;
    describe_problem(nothing.lock, problem_);
    return nothing;
  }
  for (const auto& request : problem_.requests) {
    const bool is_installed =
        std::ranges::find(problem_.installed, request.name, &python::Metadata::name) !=
        problem_.installed.end();
    if (has_gpu_builds(request.name, problem_, catalog_) && !is_installed) {
      require_gpu_answer(request.name, problem_.target);
    }
  }
  const Outcome outcome = search(Goal::Files);
  vendors_.require_reached();
  if (outcome.resolution) {
    return *outcome.resolution;
  }
  throw ConflictError(find_conflict(outcome.attempts), problem_.target);
}

Conflict Resolver::find_conflict(const Attempts& attempts) {
  Conflict found = diagnose(problem_, catalog_, index_, fitness_, attempts);
  if (!found.has_hint<hint::NearestRelease>()) {
    const std::vector<hint::Any> suggestions = suggest_versions(found);
    found.hints.insert(found.hints.begin(), suggestions.begin(), suggestions.end());
  }
  const auto vendor_may_have_it = [&](const python::Requirement& each) {
    return may_cause(each, found) && !fitness_.vendor_variants(each).empty();
  };
  if (!problem_.vendor_indexes && !found.has_hint<hint::VendorHasBuild>() &&
      std::ranges::any_of(problem_.requests, vendor_may_have_it)) {
    found.hints.emplace_back(hint::Plain::VendorIndexesOff);
  }
  return found;
}

}  // namespace sw::resolve
