#include "resolve/summary.hpp"

#include <algorithm>

namespace sw::resolve {
namespace {

std::optional<Reason> reason_against(const Resolving& with, const SeriesSearch& search,
                                     const std::string& name, const python::Version& version) {
  const auto& withdrawn = search.build_candidates().withdrawn();
  if (const auto found = withdrawn.find({name, version}); found != withdrawn.end()) {
    return found->second;
  }
  // What rules it out on every CUDA series says more than what rules it out on this one.
  if (auto reason = with.fitness.judge(name, version, kAnySeries)) {
    return reason;
  }
  return with.fitness.judge(name, version, search.series());
}

void record_rejections(Resolution& resolution, const Resolving& with, const SeriesSearch& search,
                       const std::string& name, const python::Version& chosen) {
  std::vector<index::Release> newer = with.fitness.candidates(name);
  std::erase_if(newer, [&](const index::Release& each) {
    return each.version.without_local() < chosen.without_local() || each.version == chosen ||
           each.version.is_prerelease();
  });
  with.fitness.prefetch(name, newer);
  for (const auto& release : newer) {
    if (const auto reason = reason_against(with, search, name, release.version)) {
      resolution.passed_over.push_back({name, release.version, *reason});
    }
  }
}

void note_cuda(Resolution& resolution, const Resolving& with, const SeriesSearch& search,
               const std::string& name, const python::Version& chosen) {
  const target::Target& target = with.problem.target;
  const catalog::BuildFacts build = with.fitness.facts(name, chosen);
  if (target.is_cpu_only() && build.cuda && with.catalog.vendor_of(name) != nullptr &&
      layer_of(name, with.catalog) != Layer::Library) {
    resolution.notes.emplace_back(remark::CudaBuildOnCpu{{name, chosen}});
  }
  if (!target.wants_gpu()) {
    return;
  }
  project::Lockfile& lock = resolution.lock;
  if (build.cuda) {
    lock.cuda_series = search.series();
  }
  lock.driver_needed =
      std::max(lock.driver_needed, driver_needed_by(build, *target.gpus, with.catalog));
  if (build.reported_min_driver && target.driver &&
      !gpu::driver_reaches(*target.driver, *build.reported_min_driver)) {
    resolution.warnings.emplace_back(
        remark::ReportedDriver{{name, chosen}, *build.reported_min_driver});
  }
}

}  // namespace

Resolution summarise(const Resolving& with, const SeriesSearch& search, const Baseline& baseline) {
  const auto& [as_requested, unpinned] = baseline;
  const Problem& problem = with.problem;
  Resolution resolution;
  for (const auto& unknown : as_requested.unknown_extras) {
    if (problem.is_requested(unknown.release.name)) {
      resolution.warnings.emplace_back(unknown);
    }
  }
  for (const auto& [name, package] : search.plan().packages) {
    if (problem.find_external(name) != nullptr) {
      resolution.lock.external.push_back(name);
    }
    if (!package.version || problem.is_fixed(name)) {
      continue;
    }
    const python::Version& chosen = *package.version;
    const Layer layer = layer_of(name, with.catalog);
    const bool is_framework = layer != Layer::Plain && layer != Layer::Library;

    const bool was_rejected =
        std::ranges::any_of(search.build_candidates().withdrawn(),
                            [&](const auto& each) { return each.first.first == name; }) ||
        problem.has_rejected(name);
    const auto newest = layer == Layer::Plain
                            ? std::max(as_requested.version_of(name), unpinned.version_of(name))
                            : as_requested.version_of(name);
    const bool is_held_back = newest && *newest > chosen;
    const bool is_companion = is_framework && !with.catalog.package(name)->companion_of.empty();
    if (is_held_back && !is_companion &&
        (problem.is_requested(name) || was_rejected || is_framework)) {
      const Reason reason =
          reason_against(with, search, name, *newest).value_or(Reason{cause::ClashesWithStack()});
      resolution.notes.emplace_back(remark::HeldBack{chosen, {name, *newest, reason}});
    }
    if (is_framework || was_rejected) {
      record_rejections(resolution, with, search, name, chosen);
    }
    if (layer != Layer::Plain) {
      note_cuda(resolution, with, search, name, chosen);
    }
  }
  return resolution;
}

}  // namespace sw::resolve
