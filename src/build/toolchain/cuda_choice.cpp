// Which nvcc: one that knows the target's GPUs, and whose output runs with the rest of the stack.

#include <fmt/format.h>

#include <algorithm>

#include "build/toolchain/toolbox.hpp"
#include "host/toolchains.hpp"
#include "util/hash.hpp"

namespace sw::build {
namespace {

std::optional<std::string> toolkit_incompatibility(const python::Version& cuda,
                                                   const ToolchainNeeds& needs,
                                                   const catalog::Catalog& catalog) {
  if (needs.stack_cuda && needs.stack_cuda->major() != cuda.major()) {
    return fmt::format("is not for CUDA {}, which the packages use", needs.stack_cuda->major());
  }
  if (auto reason = cuda_incompatibility(cuda, needs.target, catalog)) {
    return reason;
  }
  if (!needs.nvcc.admits(cuda.truncated(2))) {
    return fmt::format("is not nvcc{}, which {} needs", needs.nvcc.text(), needs.package);
  }
  return std::nullopt;
}

// Oldest first. Where there is a choice, none is newer than the runtime that the stack has.
std::vector<python::Version> fitting_toolkits(const ToolchainNeeds& needs,
                                              const catalog::Catalog& catalog) {
  std::vector<python::Version> fitting;
  for (const auto& release : catalog.nvidia().cuda_releases()) {
    if (!toolkit_incompatibility(release.version, needs, catalog)) {
      fitting.push_back(release.version);
    }
  }
  const auto prefer = [&](const auto& is_better) {
    if (std::ranges::any_of(fitting, is_better)) {
      std::erase_if(fitting, std::not_fn(is_better));
    }
  };
  prefer([&](const python::Version& each) { return each.major() == catalog.default_cuda_major(); });
  prefer([newest = fitting.empty() ? 0 : fitting.back().major()](const python::Version& each) {
    return each.major() == newest;
  });
  if (needs.stack_cuda && needs.stack_cuda->release().size() > 1) {
    prefer([&](const python::Version& each) { return each <= *needs.stack_cuda; });
  }
  return fitting;
}

Error no_fitting_toolkit(const ToolchainNeeds& needs, const catalog::Catalog& catalog) {
  ToolchainNeeds unlimited = needs;
  unlimited.nvcc = {};
  if (const auto others = fitting_toolkits(unlimited, catalog); !others.empty()) {
    return unaccepted_cuda(needs.package, needs.nvcc, others.back());
  }
  std::map<int, std::string> by_major;
  for (const auto& release : catalog.nvidia().cuda_releases()) {
    const int major = release.version.major();
    if (needs.stack_cuda ? needs.stack_cuda->major() == major
                         : major + 1 >= catalog.default_cuda_major()) {
      by_major[major] =
          fmt::format("\n  CUDA {} {}", release.version.text(),
                      toolkit_incompatibility(release.version, needs, catalog).value_or(""));
    }
  }
  std::string message = fmt::format("no CUDA toolkit can build {} for this target", needs.package);
  for (const auto& [major, reason] : by_major) {
    message += reason;
  }
  return incompatible(message,
                      fmt::format("hold it to part of the fleet with `gpus` under [packages.{}], "
                                  "or make a target for each kind of GPU",
                                  needs.package));
}

}  // namespace

Error unaccepted_cuda(const std::string& package, const python::Specifier& accepted,
                      const python::Version& cuda) {
  return incompatible(
      fmt::format("{} builds with CUDA {}, and this target and stack need CUDA {}", package,
                  accepted.text(), cuda.text()),
      fmt::format("choose another release of it, or try anyway with --cuda {}", cuda.text()));
}

std::optional<std::string> cuda_incompatibility(const python::Version& cuda,
                                                const target::Target& target,
                                                const catalog::Catalog& catalog) {
  const python::Version release = cuda.truncated(2);
  if (target.cuda && !cuda.starts_with(*target.cuda)) {
    return fmt::format("is not the target's CUDA {}", target.cuda->text());
  }
  for (const auto& gpu : target.gpus.value_or(std::vector<gpu::Gpu>())) {
    const gpu::CapabilityFacts& facts = catalog.nvidia().capability(gpu.capability);
    if (facts.first_cuda > release || (facts.last_cuda && *facts.last_cuda < release)) {
      return "cannot compile for " + gpu.display();
    }
  }
  const gpu::CudaRelease* known = catalog.nvidia().cuda_release(cuda);
  if (known != nullptr && target.driver &&
      !gpu::driver_reaches(*target.driver, known->min_driver)) {
    return fmt::format("needs driver {}, and the target has {}", known->min_driver.text(),
                       target.driver->text());
  }
  return std::nullopt;
}

// Empty if conda-forge has none of these releases.
Strings Toolbox::conda_toolkit_request(std::vector<python::Version> releases,
                                       const ToolchainNeeds& needs) const {
  const python::Version oldest = fact({"oldest-cuda"})->parsed(python::Version::parse);
  std::erase_if(releases, [&](const python::Version& each) { return each < oldest; });
  if (releases.empty()) {
    return {};
  }
  const std::string range = fmt::format(">={},<{}.{}", releases.front().text(),
                                        releases.back().major(), releases.back().minor() + 1);
  Strings request = toolchain_texts(catalog_, {"cuda-packages"});
  request.at(0) += range;
  request.push_back("cuda-version" + range);
  return concatenated(request, needs.cuda_packages);
}

Tool Toolbox::choose_cuda(const ToolchainNeeds& needs) {
  const std::vector<python::Version> fitting = fitting_toolkits(needs, catalog_);
  Strings request = conda_toolkit_request(fitting, needs);
  const bool is_redist = request.empty();
  if (is_redist) {
    request = redist_.request_for(fitting, needs);
  }
  std::string why = fmt::format("{} needs nvcc, which this machine lacks", needs.package);
  // A toolkit that the lock pins comes before any of this machine's.
  std::vector<host::FoundTool> installed;
  if (!is_locked(request)) {
    installed = host::find_cuda_toolkits();
  }
  for (const auto& found : installed) {
    const python::Version version = python::Version::parse(found.version);
    const fs::path nvcc = found.path / "bin/nvcc";
    if (const auto reason = toolkit_incompatibility(version, needs, catalog_)) {
      why = fmt::format("this machine's nvcc {} {}", found.version, *reason);
      continue;
    }
    return {"nvcc",       version,
            nvcc,         found.path,
            std::nullopt, fmt::format("nvcc {} [{:.16}]", found.version, to_hex(hash_file(nvcc)))};
  }
  if (fitting.empty()) {
    throw no_fitting_toolkit(needs, catalog_);
  }
  const std::string needed =
      fmt::format("{}\n  {} needs CUDA {}, which", why, needs.package, fitting.back().text());
  const std::string advice =
      fmt::format("install the CUDA {} toolkit and name it in CUDA_HOME", fitting.back().text());
  if (request.empty()) {
    throw incompatible(needed + " neither conda-forge nor NVIDIA's redist archives have", advice);
  }
  if (is_redist && !is_locked(request) && !redist_.is_available()) {
    throw incompatible(
        needed + " comes from NVIDIA, and vendor indexes are switched off",
        advice + "\nor name a mirror of its redist archives: `sdks.cuda-sdk.mirror` in a catalog");
  }
  const std::string package =
      is_redist ? RedistToolkits::kProduct : toolchain_texts(catalog_, {"cuda-packages"}).at(0);
  Tool tool = managed_tool("nvcc", request, package, why);
  tool.program = tool.root / "bin/nvcc";
  return tool;
}

}  // namespace sw::build
