#include "resolve/fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/conflict.hpp"

namespace sw::resolve {
namespace {

bool runs_by_ptx_alone(const catalog::BuildFacts& build, const gpu::Gpu& gpu,
                       const catalog::Catalog& catalog) {
  return catalog.nvidia().coverage(build.code, gpu.capability) == gpu::Coverage::PtxOnly;
}

std::optional<Reason> judge_gpu(const catalog::BuildFacts& build, const gpu::Gpu& gpu,
                                const catalog::Catalog& catalog) {
  if (build.cpu_only) {
    return Reason{cause::CpuOnly{}};
  }
  if (!build.code.empty() &&
      catalog.nvidia().coverage(build.code, gpu.capability) == gpu::Coverage::None) {
    const auto [oldest, newest] = std::ranges::minmax(build.code);
    return Reason{cause::NoGpuCode{gpu, oldest.capability, newest.capability}};
  }
  if (build.min_capability && gpu.capability < *build.min_capability) {
    return Reason{cause::GpuTooOld{gpu, *build.min_capability}};
  }
  if (build.cuda && catalog.nvidia().cuda_has_dropped(*build.cuda, gpu.capability)) {
    return Reason{cause::CudaDroppedGpu{build.cuda->major(), gpu}};
  }
  return std::nullopt;
}

std::optional<Reason> judge_driver(const catalog::BuildFacts& build, const target::Target& target,
                                   const catalog::Catalog& catalog) {
  const auto needed = driver_needed_by(build, *target.gpus, catalog);
  if (needed && !gpu::driver_reaches(*target.driver, *needed)) {
    cause::DriverTooOld too_old{.needed = *needed, .present = *target.driver, .cuda = build.cuda};
    for (const auto& gpu : *target.gpus) {
      if (runs_by_ptx_alone(build, gpu, catalog)) {
        too_old.has_only_ptx = gpu;
      }
    }
    return Reason{too_old};
  }
  return std::nullopt;
}

std::optional<Reason> judge_sdk_requests(const catalog::BuildFacts& build,
                                         const target::Target& target) {
  if (build.cuda && target.cuda) {
    // A build that brings its own CUDA has to bring the one asked for; others take any later one.
    const bool by_major = target.cuda->release().size() == 1 || build.cuda->release().size() == 1;
    const bool fits = build.cuda->major() == target.cuda->major() &&
                      (by_major || build.cuda->starts_with(*target.cuda) ||
                       (!build.fixes_cuda && *build.cuda < *target.cuda));
    if (!fits) {
      return Reason{cause::OtherCuda{*build.cuda, *target.cuda}};
    }
  }
  if (build.cudnn && target.cudnn &&
      !build.cudnn->starts_with(build.fixes_cudnn ? *target.cudnn : target.cudnn->truncated(1))) {
    return Reason{cause::OtherCudnn{*build.cudnn, *target.cudnn}};
  }
  return std::nullopt;
}

std::optional<Reason> judge_series(const catalog::BuildFacts& build,
                                   const catalog::CudaSeries& series) {
  if (build.cuda && build.cuda->major() != series.cuda) {
    return Reason{cause::OtherCudaSeries{build.cuda->major(), series.cuda}};
  }
  if (build.cudnn && build.cudnn->major() != series.cudnn) {
    return Reason{cause::OtherCudnnSeries{build.cudnn->major(), series.cudnn}};
  }
  return std::nullopt;
}

void require_driver_supports(const gpu::Gpu& gpu, const python::Version& driver,
                             const catalog::Catalog& catalog) {
  const auto limit = catalog.nvidia().exceeded_limit(driver, gpu.capability);
  if (limit && limit->kind == gpu::DriverLimit::Kind::First) {
    throw incompatible(fmt::format("driver {} is too old for {}", driver.text(), gpu.display()),
                       fmt::format("that GPU needs driver {} or later", limit->branch.text()));
  }
  if (limit) {
    throw incompatible(fmt::format("driver {} no longer supports {}", driver.text(), gpu.display()),
                       fmt::format("that GPU needs driver {} or earlier", limit->branch.text()));
  }
}

std::optional<Reason> judge_series_for_target(const catalog::CudaSeries& series,
                                              const target::Target& target,
                                              const catalog::Catalog& catalog) {
  for (const auto& gpu : *target.gpus) {
    if (!catalog.nvidia().cuda_knows_gpu(python::Version::of_major(series.cuda), gpu.capability)) {
      return Reason{cause::CudaPredatesGpu{series.cuda, gpu}};
    }
  }
  const catalog::BuildFacts any_build{.cuda = python::Version::of_major(series.cuda),
                                      .cudnn = python::Version::of_major(series.cudnn)};
  return judge_build(any_build, target, kAnySeries, catalog);
}

hint::Any hint_without_series(const target::Target& target,
                              const std::optional<python::Version>& driver_needed) {
  if (driver_needed) {
    return hint::NewerDriver{*driver_needed};
  }
  return target.cuda || target.cudnn ? hint::Plain::DropCudaRequest : hint::Plain::TargetForEachGpu;
}

// What a requirement on one of NVIDIA's libraries gives away about the build that has it.
catalog::BuildFacts stated_by(const python::Requirement& requirement,
                              const catalog::PackageFacts& library, const std::string& arch) {
  if (const auto pin = requirement.specifier.pin(true)) {
    return known_facts(library, *pin, arch);
  }
  catalog::BuildFacts stated;
  if (library.cuda_major) {
    stated.cuda = python::Version::of_major(*library.cuda_major);
  }
  return stated;
}

}  // namespace

catalog::BuildFacts known_facts(const catalog::PackageFacts& package,
                                const python::Version& version, const std::string& arch) {
  const catalog::BuildFacts* row = package.find_build(version, arch);
  catalog::BuildFacts build = row != nullptr ? *row : catalog::BuildFacts();
  const std::string& suffix = version.local();
  if (!build.cuda && matches_glob("cu[1-9][0-9][0-9]", suffix)) {
    build.cuda = catalog::parse_cuda(suffix);
  }
  build.cpu_only |= suffix.starts_with("cpu");
  build.fixes_cuda = !build.variant.empty() || !suffix.empty();
  if (package.versioned_as == catalog::PackageFacts::VersionedAs::Cuda) {
    build.cuda = version.release().size() > 2 ? version.truncated(2) : version;
    build.fixes_cuda = true;
  } else if (package.versioned_as == catalog::PackageFacts::VersionedAs::CudaMajor) {
    build.cuda = version.truncated(1);
  } else if (package.versioned_as == catalog::PackageFacts::VersionedAs::Cudnn) {
    build.cudnn = version;
    build.fixes_cudnn = true;
  }
  if (!build.cuda && package.cuda_major) {
    build.cuda = python::Version::of_major(*package.cuda_major);
  }
  return build;
}

catalog::BuildFacts with_stated_facts(catalog::BuildFacts build,
                                      const std::vector<python::Requirement>& requirements,
                                      const catalog::Catalog& catalog, const std::string& arch) {
  for (const auto& requirement : requirements) {
    const catalog::PackageFacts* library = catalog.package(requirement.name);
    if (library == nullptr || library->role != catalog::PackageFacts::Role::Library) {
      continue;
    }
    const catalog::BuildFacts stated = stated_by(requirement, *library, arch);
    if (stated.cuda &&
        (build.cpu_only || (build.cuda && build.cuda->major() != stated.cuda->major()))) {
      build = {};  // the catalog describes some other build
    }
    if (stated.cuda && (!build.cuda || stated.fixes_cuda)) {
      build.cuda = stated.cuda;
      build.fixes_cuda = stated.fixes_cuda;
    }
    build.cudnn = stated.cudnn ? stated.cudnn : build.cudnn;
  }
  return build;
}

std::optional<python::Version> driver_needed_by(const catalog::BuildFacts& build,
                                                const std::vector<gpu::Gpu>& gpus,
                                                const catalog::Catalog& catalog) {
  std::optional<python::Version> needed = build.min_driver;
  if (const gpu::CudaRelease* release =
          build.cuda ? catalog.nvidia().cuda_release(*build.cuda) : nullptr) {
    needed = std::max(needed, std::optional(release->min_driver));
    for (const auto& gpu : gpus) {
      needed = std::max(needed, catalog.nvidia().first_driver(gpu.capability));
      if (runs_by_ptx_alone(build, gpu, catalog)) {
        needed = std::max(needed, std::optional(release->driver_branch));
      }
    }
  }
  return needed;
}

std::optional<Reason> judge_build(const catalog::BuildFacts& build, const target::Target& target,
                                  const SeriesFilter& series, const catalog::Catalog& catalog) {
  if (build.glibc && *build.glibc > target.glibc) {
    return Reason{cause::GlibcTooOld{*build.glibc, target.glibc}};
  }
  if (!target.wants_gpu()) {
    return std::nullopt;
  }
  for (const auto& gpu : *target.gpus) {
    if (auto reason = judge_gpu(build, gpu, catalog)) {
      return reason;
    }
  }
  auto reason = judge_sdk_requests(build, target);
  if (!reason && target.driver) {
    reason = judge_driver(build, target, catalog);
  }
  return !reason && series ? judge_series(build, *series) : reason;
}

std::vector<catalog::CudaSeries> possible_series(const target::Target& target,
                                                 const catalog::Catalog& catalog) {
  if (target.driver) {
    for (const auto& gpu : *target.gpus) {
      require_driver_supports(gpu, *target.driver, catalog);
    }
  }
  std::vector<catalog::CudaSeries> possible;
  conflict::NoSeries none;
  std::optional<python::Version> driver_needed;
  for (const auto& series : catalog.cuda_series()) {
    const auto reason = judge_series_for_target(series, target, catalog);
    if (!reason) {
      possible.push_back(series);
      continue;
    }
    if (!target.cuda || target.cuda->major() == series.cuda) {
      none.reasons.push_back(*reason);
    }
    if (const auto driver = reason->driver_needed()) {
      driver_needed = driver;
    }
  }
  if (possible.empty()) {
    throw ConflictError({none, {hint_without_series(target, driver_needed)}}, target);
  }
  return possible;
}

}  // namespace sw::resolve
