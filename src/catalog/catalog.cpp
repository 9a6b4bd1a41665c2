#include "catalog/catalog.hpp"

#include <fmt/format.h>

#include "gpu/gpu_names.hpp"
#include "util/ranges.hpp"

namespace sw::catalog {
namespace {

bool describes(const BuildFacts& build, const python::Version& version, const std::string& arch) {
  return build.arch.value_or(arch) == arch && build.versions.admits(version.without_local());
}

}  // namespace

bool is_vendor_suffix(const std::string& suffix) {
  return matches_any_glob({"cu[0-9][0-9]", "cu[0-9][0-9][0-9]", "cpu"}, suffix);
}

std::string CudaSeries::display() const {
  return fmt::format("CUDA {} with cuDNN {}", cuda, cudnn);
}

bool PackageFacts::needs_same_cuda_minor(const python::Version& version) const {
  return same_cuda_minor && same_cuda_minor->admits(version.without_local());
}

bool PackageFacts::hides_variant(const python::Version& version, const std::string& arch) const {
  return version.local().empty() && unsuffixed.contains(arch) &&
         unsuffixed.at(arch).admits(version);
}

const BuildFacts* PackageFacts::find_build(const python::Version& version,
                                           const std::string& arch) const {
  return find_where(builds, [&](const BuildFacts& build) {
    return describes(build, version, arch) &&
           (version.local().empty() ? build.is_default : build.variant == version.local());
  });
}

std::vector<const BuildFacts*> PackageFacts::variants(const python::Version& release,
                                                      const std::string& arch) const {
  std::vector<const BuildFacts*> found;
  Strings seen = {""};
  for (const auto& build : builds) {
    if (describes(build, release, arch) && !contains(seen, build.variant)) {
      seen.push_back(build.variant);
      found.push_back(&build);
    }
  }
  return found;
}

gpu::Gpu Catalog::find_gpu(std::string_view typed) const {
  return gpu::match_gpu_name(typed, gpus_, gpu_noise_words_);
}

const PackageFacts* Catalog::package(const std::string& name) const {
  const auto found = packages_.find(name);
  return found != packages_.end() ? &found->second : nullptr;
}

const Vendor* Catalog::vendor_of(const std::string& package) const {
  for (const auto& [name, vendor] : vendors_) {
    if (matches_any_glob(vendor.packages, package)) {
      return &vendor;
    }
  }
  return nullptr;
}

}  // namespace sw::catalog
