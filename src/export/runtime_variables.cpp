#include "export/runtime_variables.hpp"

namespace sw {

// https://docs.nvidia.com/datacenter/cloud-native/container-toolkit/latest/docker-specialized.html
std::map<std::string, std::string> nvidia_runtime_variables(const std::optional<Version>& driver,
                                                            const Catalog& catalog) {
  std::map<std::string, std::string> variables = {
      {"NVIDIA_VISIBLE_DEVICES", "all"}, {"NVIDIA_DRIVER_CAPABILITIES", "compute,utility"}};
  // The runtime takes the CUDA that a driver offers, which a cuda-compat in the base can raise.
  // That is the one that came with the driver's branch, not the one that the stack was built with.
  const CudaRelease* first = nullptr;
  for (const auto& release : catalog.cuda_releases()) {
    if (driver && release.driver_branch.major() >= driver->major() &&
        (first == nullptr || release.version < first->version)) {
      first = &release;
    }
  }
  if (first != nullptr) {
    variables["NVIDIA_REQUIRE_CUDA"] = "cuda>=" + first->version.truncated(2).text();
  }
  return variables;
}

}  // namespace sw
