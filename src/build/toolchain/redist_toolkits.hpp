#pragma once

#include <vector>

#include "build/context.hpp"
#include "build/sdk/product.hpp"
#include "build/toolchain/toolchain.hpp"

namespace sw::build {

// CUDA toolkits that are older than conda-forge's, put together from NVIDIA's redist archives.
//
// A request is "cuda-sdk=LABEL", the platform, and then the components. Its pin adds the hash of
// the redist manifest, which in turn has the hash of each archive. So a lock names no address, and
// any mirror can serve it.
class RedistToolkits {
 public:
  static constexpr const char* kProduct = "cuda-sdk";

  explicit RedistToolkits(const BuildContext& context) : context_(context) {}

  static bool is_request(const Strings& request);
  // For the newest of `releases` that has a redist manifest. Empty if none has.
  Strings request_for(const std::vector<python::Version>& releases,
                      const ToolchainNeeds& needs) const;
  // Whether there is a mirror, or NVIDIA's own host may be asked.
  bool is_available() const;
  project::ToolPin solve(const Strings& request) const;
  void install(const project::ToolPin& pin, const fs::path& prefix) const;

 private:
  SdkProduct product() const;
  SdkRelease manifest_of(const Strings& request) const;

  const BuildContext& context_;
};

}  // namespace sw::build
