#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"

#include "check/cuda_release.hpp"

namespace sw {
namespace {

// The newest PTX that the driver compiles; 0 if it is older than the catalog.
Version newest_ptx_for(const Catalog& catalog, const Version& driver) {
  Version newest;
  for (const auto& release : catalog.cuda_releases()) {
    if (release.ptx_isa && driver_reaches(driver, release.driver_branch)) {
      newest = std::max(newest, *release.ptx_isa);
    }
  }
  return newest;
}

// How much it matters that the driver cannot compile some of the library's PTX.
Severity weigh_new_ptx(const Evidence& evidence, const GpuLibrary& library, const Gpu& gpu,
                       const Version& newest) {
  const Service left =
      judge_service(evidence.installation.catalog, library, gpu.capability, newest);
  if (left.coverage == Coverage::None) {
    return weigh_unserved(evidence, library, gpu.capability, newest);
  }
  return library.required && library.role == GpuCodeReading::Role::Plain ? Severity::Warning
                                                                         : Severity::Note;
}

}  // namespace

void find_new_ptx(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  const Catalog& catalog = installation.catalog;
  const auto driver = effective_driver(evidence);
  FindingGroups groups;
  for (const auto& gpu : installation.target.gpus.value_or(std::vector<Gpu>())) {
    for (const auto& library : evidence.gpu_libraries) {
      const Service service =
          library.has_code() ? judge_service(catalog, library, gpu.capability) : Service();
      const Version newest = driver ? newest_ptx_for(catalog, *driver) : Version();
      if (service.coverage == Coverage::None || !service.ptx_isa || *service.ptx_isa <= newest ||
          (!driver && (service.coverage != Coverage::PtxOnly || !library.required))) {
        continue;
      }
      const CudaRelease* release = release_of_ptx(catalog, *service.ptx_isa);
      const Severity severity =
          driver ? weigh_new_ptx(evidence, library, gpu, newest) : Severity::Note;
      const bool beyond_catalog =
          release == nullptr && driver &&
          driver->major() > catalog.cuda_releases().back().driver_branch.major();
      if (driver && severity == Severity::Note) {
        continue;
      }
      const std::string sm = gpu.capability.sm();
      Finding finding{
          .code = "ptx-driver",
          .severity = beyond_catalog ? Severity::Warning : severity,
          .package = library.owner->name,
          .file = library.binary->path,
          .message = fmt::format(
              "{}{} has only PTX for the {}, which takes {} to compile; the target's is {}\n{} has "
              "PTX {}{}",
              service.coverage == Coverage::PtxOnly ? "" : "a part of ", library.owner->display(),
              gpu.display(),
              release != nullptr ? fmt::format("driver {} or later", release->driver_branch.text())
                                 : "a driver newer than the catalog",
              driver ? driver->text() : "not known", evidence.show(library.binary->path),
              service.ptx_isa->text(),
              release != nullptr ? ", from CUDA " + release->version.text() : ""),
          .fix = fix_other_build(
              installation, {library.owner},
              fmt::format(
                  "upgrade the driver, or rebuild it with nvcc -gencode=arch=compute_{},code={}",
                  sm.substr(3), sm)),
          .uncertain = beyond_catalog};
      if (library.user != library.owner) {
        finding.involved = {library.user->name};
      }
      groups.add(std::move(finding));
    }
  }
  groups.move_to(findings);
}

}  // namespace sw
