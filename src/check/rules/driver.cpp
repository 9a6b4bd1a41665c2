#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"

#include "check/gpu/cuda_release.hpp"
#include "check/gpu/driver_library.hpp"

namespace sw::check {
namespace {

const Code kDriver{"driver", Topic::Driver};

struct DriverTooOld {
  Release package;
  std::string file;
  python::Version cuda;
  std::optional<python::Version> needed;  // is unset if that CUDA is newer than the catalog
  python::Version driver;
  std::string assembler_variable;
  bool has_unusable_compat = false;

  std::string describe(const Finding& finding) const {
    Strings lines = {
        needed
            ? fmt::format("{} needs driver {} or later, and the target has {}", package.display(),
                          needed->text(), driver.text())
            : fmt::format("{} needs a driver that the catalog does not know yet; the target has {}",
                          package.display(), driver.text()),
        fmt::format("{} is built with CUDA {}", file,
                    cuda.major() < 11 ? cuda.text() : std::to_string(cuda.major()))};
    if (!finding.involved.empty()) {
      lines.push_back("the same goes for " + first_few(finding.involved));
    }
    if (!assembler_variable.empty()) {
      lines.push_back(
          fmt::format("alternatively, set {} to the ptxas of an older CUDA", assembler_variable));
    }
    if (has_unusable_compat) {
      lines.emplace_back(
          "cuda-compat is on the library path, but it does not work on GeForce cards");
    }
    return join(lines, "\n");
  }
};

struct ReportedDriverNeed {
  Release package;
  python::Version needed;
  python::Version driver;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format(
        "{} is reported to need driver {}, and the target has {}\nits binaries do not show this",
        package.display(), needed.text(), driver.text());
  }
};

struct CompatDriverInUse {
  python::Version compat;
  python::Version driver;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format("cuda-compat {} is on the library path, so it counts instead of driver {}",
                       compat.text(), driver.text());
  }
};

struct DriverNeed {
  const Package* package;
  std::string file;
  python::Version cuda;
  std::optional<python::Version> driver;  // unset if that CUDA is newer than the catalog
  std::string assembler_variable;         // can name another assembler, if the file is one
  Severity severity = Severity::Error;
};

// A package that holds builds for several CUDAs needs only its oldest.
bool is_needed(const Evidence& evidence, const GpuLibrary& library) {
  return std::ranges::none_of(evidence.gpu_libraries, [&](const GpuLibrary& other) {
    return other.user == library.user && other.cuda &&
           other.cuda->major() < library.cuda->major() &&
           (!library.required ||
            variant_family(other.binary->path) == variant_family(library.binary->path));
  });
}

// The cubins that a bundled assembler makes need the driver of that assembler's major.
void add_assembler_needs(const Installation& installation, const Package& package,
                         std::vector<DriverNeed>& needs) {
  const PackageLoading& loading = package.loading;
  if (loading.assemblers.empty() || installation.system.variable(loading.assembler_variable)) {
    return;
  }
  std::set<std::string> used;
  for (const auto& gpu : installation.target.gpus.value_or(std::vector<gpu::Gpu>(1))) {
    const auto chosen = std::ranges::find_if(loading.assemblers, [&](const Assembler& assembler) {
      return assembler.from <= gpu.capability &&
             installation.tree.is_file(path_in(package.site, assembler.file));
    });
    if (chosen != loading.assemblers.end()) {
      used.insert(path_in(package.site, chosen->file));
    }
  }
  // A compiler that came along with a framework serves only those who ask it to compile.
  const bool came_along =
      std::ranges::any_of(installation.inventory.packages(),
                          [&](const Package& each) { return each.requires_package(package.name); });
  for (const auto& path : used) {
    if (const auto cuda = python::Version::try_parse(
            binary::find_toolkit_banner(installation.binaries.open(path)->constants()))) {
      needs.push_back({&package, path, *cuda, installation.catalog.nvidia().min_driver(*cuda),
                       loading.assembler_variable,
                       came_along ? Severity::Warning : Severity::Error});
    }
  }
}

std::vector<DriverNeed> find_driver_needs(const Evidence& evidence) {
  const Installation& installation = evidence.installation;
  std::vector<DriverNeed> needs;
  for (const auto& library : evidence.gpu_libraries) {
    if (library.cuda && is_needed(evidence, library)) {
      needs.push_back({library.user, library.binary->path, *library.cuda,
                       installation.catalog.nvidia().min_driver(*library.cuda)});
      needs.back().severity = library.required ? Severity::Error : Severity::Warning;
    }
    if (const catalog::BuildFacts* build = installation.predicted(*library.owner);
        build != nullptr && build->min_driver && library.cuda && library.required) {
      needs.push_back({library.owner, library.binary->path, *library.cuda, build->min_driver});
    }
  }
  for (const auto& package : installation.inventory.packages()) {
    add_assembler_needs(installation, package, needs);
    const catalog::PackageFacts* facts = installation.catalog.package(package.name);
    if (facts != nullptr && facts->cuda_major && package.has_modules() &&
        !package.loading.passive && !cuda_of(installation, package)) {
      const auto cuda = python::Version::of_major(*facts->cuda_major);
      needs.push_back({&package, package.natives.front().path, cuda,
                       installation.catalog.nvidia().min_driver(cuda)});
    }
  }
  std::ranges::stable_sort(needs, std::greater(), &DriverNeed::severity);
  return needs;
}

Finding unmet_needs_finding(const Evidence& evidence, const std::vector<DriverNeed>& needs,
                            const python::Version& driver, bool has_unusable_compat) {
  const DriverNeed& first = needs.front();
  Finding finding{.code = kDriver,
                  .severity = first.severity,
                  .package = first.package->name,
                  .file = first.file,
                  .subject = fmt::format("CUDA {}", first.cuda.major())};
  std::vector<const Package*> packages;
  std::optional<python::Version> needed;
  for (const auto& need : needs) {
    if (need.severity != first.severity) {
      continue;
    }
    needed = std::max(needed, need.driver);
    packages.push_back(need.package);
    if (need.package != first.package) {
      add_once(finding.involved, need.package->name);
    }
  }
  finding.details = DriverTooOld{.package = release_of(*first.package),
                                 .file = evidence.show(first.file),
                                 .cuda = first.cuda,
                                 .needed = needed,
                                 .driver = driver,
                                 .assembler_variable = first.assembler_variable,
                                 .has_unusable_compat = has_unusable_compat};
  finding.fixes = fix_other_build(evidence.installation, packages,
                                  "upgrade the driver, or rebuild it with an older CUDA");
  if (!needed &&
      gpu::driver_reaches(
          driver, evidence.installation.catalog.nvidia().cuda_releases().back().driver_branch)) {
    finding.severity = Severity::Warning;
    finding.uncertain = true;
  }
  return finding;
}

void add_reported_needs(const Evidence& evidence, const python::Version& driver,
                        Findings& findings) {
  std::set<const Package*> seen;
  for (const auto& library : evidence.gpu_libraries) {
    const catalog::BuildFacts* build = evidence.installation.predicted(*library.owner);
    if (build != nullptr && build->reported_min_driver && seen.insert(library.owner).second &&
        !gpu::driver_reaches(driver, *build->reported_min_driver)) {
      findings.push_back({.code = kDriver,
                          .severity = Severity::Warning,
                          .package = library.owner->name,
                          .file = library.binary->path,
                          .details = ReportedDriverNeed{release_of(*library.owner),
                                                        *build->reported_min_driver, driver},
                          .fixes = fix_other_build(evidence.installation, {library.owner}),
                          .subject = "reported"});
    }
  }
}

}  // namespace

std::optional<python::Version> oldest_usable_driver(const Evidence& evidence) {
  std::optional<python::Version> oldest;
  for (const auto& need : find_driver_needs(evidence)) {
    oldest = need.severity == Severity::Error ? std::max(oldest, need.driver) : oldest;
  }
  return oldest > python::Version() ? oldest : std::nullopt;
}

void find_old_driver(const Evidence& evidence, Findings& findings) {
  const target::Machine& target = evidence.installation.target;
  const auto driver = effective_driver(evidence);
  if (target.is_cpu_only() || !driver) {
    return;
  }
  std::map<int, std::vector<DriverNeed>> unmet;
  for (const auto& need : find_driver_needs(evidence)) {
    if (!need.driver || !gpu::driver_reaches(*driver, *need.driver)) {
      unmet[need.cuda.major()].push_back(need);
    }
  }
  const auto compat = compat_driver(evidence);
  const bool has_unusable_compat = compat && compat != driver;
  for (const auto& [major, needs] : unmet) {
    findings.push_back(unmet_needs_finding(evidence, needs, *driver, has_unusable_compat));
  }
  if (compat == driver && !evidence.gpu_libraries.empty()) {
    findings.push_back({.code = kDriver,
                        .severity = Severity::Note,
                        .package = evidence.gpu_libraries.front().user->name,
                        .file = find_driver_library(evidence)->path,
                        .details = CompatDriverInUse{*compat, *target.driver},
                        .blame = Blame::Machine,
                        .subject = "cuda-compat"});
  }
  if (unmet.empty()) {
    add_reported_needs(evidence, *driver, findings);
  }
}

}  // namespace sw::check
