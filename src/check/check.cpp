#include "check/check.hpp"

#include <algorithm>
#include <array>

#include "check/findings/policy.hpp"
#include "check/fixes.hpp"
#include "check/gpu/cuda_release.hpp"
#include "check/rules.hpp"

namespace sw::check {
namespace {

constexpr std::array kRules = {
#define RULE(function, ...) function,
#include "check/rules/list.inc"
#undef RULE
};

// The rules that ask which GPUs the target has.
constexpr std::array kGpuRules = {find_cpu_only_builds, find_missing_gpu_code, find_old_driver,
                                  find_unusable_driver, find_new_ptx};

// A package is no better covered than the weakest of the libraries that it cannot do without.
gpu::Coverage package_coverage(const Evidence& evidence, const GpuLibrary& main,
                               gpu::Capability gpu) {
  const catalog::Catalog& catalog = evidence.installation.catalog;
  gpu::Coverage coverage = count_coverage(catalog, main, gpu).coverage;
  gpu::Coverage best = coverage;
  for (const auto& library : evidence.gpu_libraries) {
    if (library.owner == main.owner && library.has_code()) {
      const gpu::Coverage own = count_coverage(catalog, library, gpu).coverage;
      if (own == gpu::Coverage::None &&
          weigh_uncovered(evidence, library, gpu) == Severity::Error) {
        return gpu::Coverage::None;
      }
      best = std::max(best, own);
    }
  }
  return coverage != gpu::Coverage::None ? coverage : best;
}

void summarise_gpu_code(const Evidence& evidence, Report& report) {
  const Installation& installation = evidence.installation;
  report.gpus = installation.target.gpus.value_or(std::vector<gpu::Gpu>());
  for (const auto& package : installation.inventory.packages()) {
    const GpuLibrary* main = main_library(evidence.gpu_libraries, package);
    if (main == nullptr) {
      continue;
    }
    std::optional<python::Version> cuda = main->cuda;
    if (const catalog::PackageFacts* facts = installation.catalog.package(package.name);
        facts != nullptr && facts->cuda_major) {
      cuda = std::max(cuda, {python::Version::of_major(*facts->cuda_major)});
    }
    GpuRow row{package.name, package.version ? package.version->text() : "", cuda,
               covering_code(installation.catalog, *main)};
    for (const auto& gpu : report.gpus) {
      row.coverage.push_back(package_coverage(evidence, *main, gpu.capability));
    }
    report.table.push_back(std::move(row));
  }
  // The frameworks come before the libraries that they bring.
  std::ranges::stable_partition(report.table, [&](const GpuRow& row) {
    return !installation.inventory.find(row.package)->loading.passive;
  });
  for (const auto& [capability, facts] : installation.catalog.nvidia().capabilities()) {
    const bool on_this_arch = !facts.embedded || installation.system.arch() == "aarch64";
    if (!report.table.empty() && on_this_arch && runs_on_gpu(evidence, capability)) {
      report.supported_gpus.push_back(capability);
    }
  }
  report.min_driver = oldest_usable_driver(evidence);
}

// A package that has to run on only some of the GPUs is judged again, by those. `target` is the one
// that the evidence refers to.
void judge_by_own_gpus(const Evidence& evidence, target::Machine& target, Findings& findings) {
  const auto is_about_gpus = [](const Finding& finding) {
    return finding.code.topic == Topic::GpuCode || finding.code.topic == Topic::Driver;
  };
  const auto all_gpus = target.gpus;
  for (const auto& [name, gpus] : evidence.installation.options.settings.own_gpus) {
    const auto is_its = [&, &package = name](const Finding& finding) {
      return finding.package == package && is_about_gpus(finding);
    };
    if (std::erase_if(findings, is_its) == 0) {
      continue;
    }
    Findings again = findings;
    std::erase_if(again, is_about_gpus);
    target.gpus = gpus;
    for (const auto rule : kGpuRules) {
      rule(evidence, again);
    }
    for (auto& finding : again) {
      finding.place = place_of(evidence.installation);
    }
    target.gpus = all_gpus;
    std::ranges::copy_if(again, std::back_inserter(findings), is_its);
  }
}

Report run_rules(const FileTree& tree, const std::filesystem::path& prefix, target::Machine target,
                 const catalog::Catalog& catalog, const CheckOptions& options) {
  const Installation installation(tree, prefix, target, catalog, options);
  ModuleLoads imports(installation);
  Report report;
  if (options.only_python_code) {
    const Evidence evidence{installation, imports};
    find_failed_imports(evidence, report.findings);
    find_unmet_needs(evidence, report.findings);
    find_version_conflicts(evidence, report.findings);
    return report;
  }
  const Evidence evidence{installation, imports, weigh_failures(installation, imports),
                          find_gpu_libraries(installation, imports)};
  for (const auto rule : kRules) {
    rule(evidence, report.findings);
  }
  const Place place = place_of(installation);
  for (auto& finding : report.findings) {
    finding.place = place;
  }
  if (target.wants_gpu()) {
    judge_by_own_gpus(evidence, target, report.findings);
  }
  summarise_gpu_code(evidence, report);
  for (const auto& package : installation.inventory.packages()) {
    report.packages += package.is_conda_library() ? 0 : 1;
    report.binaries += package.natives.size();
  }
  return report;
}

}  // namespace

Report check_environment(const FileTree& tree, const std::filesystem::path& prefix,
                         const target::Machine& target, const catalog::Catalog& catalog,
                         const CheckOptions& options) {
  Report report = run_rules(tree, prefix, target, catalog, options);
  waive(report.findings, options.settings.allowed);
  report.sort_findings();
  return report;
}

}  // namespace sw::check
