#pragma once

// Why a release was passed over, as data. Logic asks which cause a reason has and reads its fields.
// explain/reasons.cpp has the sentence for each cause, and nothing depends on those words.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/catalog.hpp"
#include "gpu/gpu.hpp"
#include "python/requirement.hpp"
#include "python/version.hpp"

namespace sw::resolve {
namespace cause {

// The target's GPUs rule the build out.
struct CpuOnly {};
struct NoGpuCode {
  gpu::Gpu gpu;
  gpu::Capability oldest;  // of the code that it has
  gpu::Capability newest;
};
struct GpuTooOld {
  gpu::Gpu gpu;
  gpu::Capability needed;
};
struct GpuTooNew {
  gpu::Gpu gpu;
};
struct CudaDroppedGpu {
  int cuda = 0;
  gpu::Gpu gpu;
};
struct CudaPredatesGpu {
  int cuda = 0;
  gpu::Gpu gpu;
};

// The rest of the target's machine rules it out.
struct DriverTooOld {
  python::Version needed;
  python::Version present;
  std::optional<python::Version> cuda;   // that the build uses
  std::optional<gpu::Gpu> has_only_ptx;  // for this GPU, so that the driver has to compile it
};
struct GlibcTooOld {
  python::Version needed;
  python::Version present;
};
struct OtherArch {
  std::string built;
  std::string wanted;
};
struct OtherPython {
  std::string requires_python;
};
struct NoWheel {
  python::Version python;
  std::string arch;
  python::Version glibc;
  std::string part;  // set if the wheel that is missing is one that the release requires
};

// The user has asked for something else.
struct OutsideRequest {
  python::Requirement request;
};
struct OtherCuda {
  python::Version built;
  python::Version wanted;
};
struct OtherCudnn {
  python::Version built;
  python::Version wanted;
};
// An SDK runs with a range of CUDA releases, and with one major of cuDNN.
struct OtherCudaOrCudnn {
  std::optional<python::Version> cuda;
  std::vector<python::Version> supported;  // oldest first
  bool supports_whole_major = false;
  std::optional<python::Version> cudnn;
  std::optional<python::Version> wanted_cuda;
  std::optional<python::Version> wanted_cudnn;
};
struct OtherCxxAbi {
  bool has_cxx11_abi = false;
};
struct HeldByPins {};

// The rest of the stack rules it out.
struct OtherCudaSeries {
  int built = 0;
  int stack = 0;
};
struct OtherCudnnSeries {
  int built = 0;
  int stack = 0;
};
struct NoBuildForCuda {
  int cuda = 0;
};
struct NoBuildForSeries {
  catalog::CudaSeries series;
};
struct RuledOutBy {
  std::string dependent;  // with its version
  python::Requirement demand;
};
struct NeedsOtherVersion {
  python::Requirement demand;
  python::Version present;
};
struct LacksLinkedLibraries {
  std::string dependent;
};
struct ClashesWithStack {};

// An SDK and the packages that load it or have its libraries do not agree.
struct UnloadableBy {
  std::string loader;  // with its version
  python::Requirement demand;
};
struct NeedsOtherSdk {
  python::Requirement demand;
  std::string sdk_request;
};
struct OtherMajorThanWheel {
  python::Version wheel;
};
struct OtherReleaseThanWheel {
  python::Version wheel;
};

// It cannot be had.
struct Yanked {};
struct NotOnVendorIndex {};
struct NoLibrariesOnVendorIndex {};
struct NeedsVendorIndex {
  std::string part;
};
struct NeedsLogin {};
// An extension is to be prebuilt, and its publisher has no wheel for this torch.
struct NoPrebuiltWheel {
  std::string package;
  std::string publisher;
  python::Version newest_torch;
};

// A check of its files has found an error.
struct FailedCheck {
  std::string code;
  std::string headline;
};
// A lock or the cache has only the sentence that an earlier command wrote. It is only ever shown.
struct Recorded {
  std::string sentence;
};

using Any = std::variant<CpuOnly, NoGpuCode, GpuTooOld, GpuTooNew, CudaDroppedGpu, CudaPredatesGpu,
                         DriverTooOld, GlibcTooOld, OtherArch, OtherPython, NoWheel, OutsideRequest,
                         OtherCuda, OtherCudnn, OtherCudaOrCudnn, OtherCxxAbi, HeldByPins,
                         OtherCudaSeries, OtherCudnnSeries, NoBuildForCuda, NoBuildForSeries,
                         RuledOutBy, NeedsOtherVersion, LacksLinkedLibraries, ClashesWithStack,
                         UnloadableBy, NeedsOtherSdk, OtherMajorThanWheel, OtherReleaseThanWheel,
                         Yanked, NotOnVendorIndex, NoLibrariesOnVendorIndex, NeedsVendorIndex,
                         NeedsLogin, NoPrebuiltWheel, FailedCheck, Recorded>;

}  // namespace cause

struct ReleaseId {
  std::string name;
  python::Version version;
};

// A release of an extension, and a torch for which it is prebuilt.
struct PrebuiltPair {
  python::Version extension;
  python::Version torch;
};

struct Reason {
  cause::Any cause;
  // If the cause lies in something that the release requires, this leads there, nearest first.
  std::vector<ReleaseId> through;

  template <typename Cause>
  const Cause* as() const {
    return std::get_if<Cause>(&cause);
  }
  // Set if a newer driver is all that it takes.
  std::optional<python::Version> driver_needed() const {
    const auto* driver = as<cause::DriverTooOld>();
    return driver != nullptr ? std::optional(driver->needed) : std::nullopt;
  }
};

// A release that is not to be used.
struct Rejection {
  std::string package;
  python::Version version;
  Reason reason;

  bool covers(const std::string& name, const python::Version& other) const {
    return package == name && version == other;
  }
};

}  // namespace sw::resolve
