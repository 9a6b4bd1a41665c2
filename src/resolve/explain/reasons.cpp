#include "resolve/explain/reasons.hpp"

#include <fmt/format.h>

namespace sw::resolve {
namespace {

std::string cuda_name(const python::Version& cuda) {
  return "CUDA " + (cuda.release().size() > 2 ? cuda.truncated(2) : cuda).text();
}

std::string name_and_versions(const python::Requirement& requirement) {
  return requirement.name + requirement.specifier.text();
}

struct CauseWording {
  std::string_view built_for = "is built for";

  std::string operator()(const cause::CpuOnly& /*why*/) const {
    return "is built for the CPU only";
  }
  std::string operator()(const cause::NoGpuCode& why) const {
    return fmt::format("has no code for {}: it supports {} to {}", why.gpu.display(),
                       why.oldest.sm(), why.newest.sm());
  }
  std::string operator()(const cause::GpuTooOld& why) const {
    return fmt::format("has no code for {}: it needs {} or later", why.gpu.display(),
                       why.needed.sm());
  }
  std::string operator()(const cause::GpuTooNew& why) const {
    return "is older than " + why.gpu.display();
  }
  std::string operator()(const cause::CudaDroppedGpu& why) const {
    return fmt::format("{} CUDA {}, which has no code for {}", built_for, why.cuda,
                       why.gpu.display());
  }
  std::string operator()(const cause::CudaPredatesGpu& why) const {
    return fmt::format("{} CUDA {}, which is older than {}", built_for, why.cuda,
                       why.gpu.display());
  }
  std::string operator()(const cause::DriverTooOld& why) const {
    std::string needs =
        fmt::format("needs driver {} or later, not {}", why.needed.text(), why.present.text());
    if (why.has_only_ptx) {
      return fmt::format("has only PTX for {}, which {}", why.has_only_ptx->display(), needs);
    }
    if (why.cuda) {
      return fmt::format("{} {}, which {}", built_for, cuda_name(*why.cuda), needs);
    }
    return needs;
  }
  std::string operator()(const cause::GlibcTooOld& why) const {
    return fmt::format("needs glibc {}, not {}", why.needed.text(), why.present.text());
  }
  std::string operator()(const cause::OtherArch& why) const {
    return fmt::format("is built for {}, not {}", why.built, why.wanted);
  }
  std::string operator()(const cause::OtherPython& why) const {
    return "needs Python " + why.requires_python;
  }
  std::string operator()(const cause::NoWheel& why) const {
    return fmt::format("has no wheel{} for Python {} on {} with glibc {}",
                       why.part.empty() ? "" : " of " + why.part, why.python.truncated(2).text(),
                       why.arch, why.glibc.text());
  }
  std::string operator()(const cause::OutsideRequest& why) const {
    return "is outside your request, " + why.request.display();
  }
  std::string operator()(const cause::OtherCuda& why) const {
    return fmt::format("{} {}, and the target asks for {}", built_for, cuda_name(why.built),
                       cuda_name(why.wanted));
  }
  std::string operator()(const cause::OtherCudnn& why) const {
    return fmt::format("{} cuDNN {}, and the target asks for cuDNN {}", built_for, why.built.text(),
                       why.wanted.text());
  }
  std::string operator()(const cause::OtherCudaOrCudnn& why) const {
    return fmt::format("is built for {}, and the target asks for {}", describe_support(why),
                       describe_pair(why.wanted_cuda, why.wanted_cudnn));
  }
  std::string operator()(const cause::OtherCxxAbi& why) const {
    return fmt::format("has cxx11-abi = {}, and the manifest asks for {}", why.has_cxx11_abi,
                       !why.has_cxx11_abi);
  }
  std::string operator()(const cause::HeldByPins& /*why*/) const {
    return "is held back by the existing pins; --upgrade lets them move";
  }
  std::string operator()(const cause::OtherCudaSeries& why) const {
    return fmt::format("is built for CUDA {}, and the other packages for CUDA {}", why.built,
                       why.stack);
  }
  std::string operator()(const cause::OtherCudnnSeries& why) const {
    return fmt::format("is built for cuDNN {}, and the other packages for cuDNN {}", why.built,
                       why.stack);
  }
  std::string operator()(const cause::NoBuildForCuda& why) const {
    return fmt::format("has no build for CUDA {}", why.cuda);
  }
  std::string operator()(const cause::NoBuildForSeries& why) const {
    return "has no build for " + why.series.display();
  }
  std::string operator()(const cause::RuledOutBy& why) const {
    return fmt::format("is ruled out by {}, which needs {}", why.dependent,
                       name_and_versions(why.demand));
  }
  std::string operator()(const cause::NeedsOtherVersion& why) const {
    return fmt::format("needs {}, but {} was chosen", name_and_versions(why.demand),
                       why.present.text());
  }
  std::string operator()(const cause::LacksLinkedLibraries& why) const {
    return fmt::format("lacks what {} links to", why.dependent);
  }
  std::string operator()(const cause::ClashesWithStack& /*why*/) const {
    return "conflicts with the other packages";
  }
  std::string operator()(const cause::UnloadableBy& why) const {
    return fmt::format("cannot be loaded by {}, which needs {}", why.loader,
                       name_and_versions(why.demand));
  }
  std::string operator()(const cause::NeedsOtherSdk& why) const {
    return fmt::format("needs {}, which conflicts with {} on this target",
                       name_and_versions(why.demand), why.sdk_request);
  }
  std::string operator()(const cause::OtherMajorThanWheel& why) const {
    return "has a different major version from the chosen wheel, " + why.wheel.text();
  }
  std::string operator()(const cause::OtherReleaseThanWheel& why) const {
    return "is not the same release as the chosen wheel, " + why.wheel.text();
  }
  std::string operator()(const cause::Yanked& /*why*/) const { return "was yanked"; }
  std::string operator()(const cause::NotOnVendorIndex& /*why*/) const {
    return "is not on its vendor's index";
  }
  std::string operator()(const cause::NoLibrariesOnVendorIndex& /*why*/) const {
    return "has no libraries for this target on the vendor's index";
  }
  std::string operator()(const cause::NeedsVendorIndex& why) const {
    return fmt::format(
        "needs {}, which only the vendor's index has, and vendor indexes are switched off",
        why.part);
  }
  std::string operator()(const cause::NeedsLogin& /*why*/) const {
    return "needs an NVIDIA login, and has not been downloaded";
  }
  std::string operator()(const cause::NoPrebuiltWheel& why) const {
    return fmt::format("has no wheel of {} from {}", why.package, why.publisher);
  }
  std::string operator()(const cause::FailedCheck& why) const {
    return fmt::format("fails the check [{}]: {}", why.code, why.headline);
  }
  std::string operator()(const cause::Recorded& why) const { return why.sentence; }
};

std::string supported_cuda(const cause::OtherCudaOrCudnn& sdk) {
  if (!sdk.cuda) {
    return "any";
  }
  if (sdk.supported.size() < 2) {
    return sdk.cuda->text();
  }
  if (sdk.supports_whole_major) {
    return fmt::format("{}.x", sdk.cuda->major());
  }
  return sdk.supported.front().text() + " to " + sdk.supported.back().text();
}

}  // namespace

std::string describe(const Reason& reason) {
  std::string text;
  for (const auto& release : reason.through) {
    text += fmt::format("needs {}, which ", describe(release));
  }
  return text + std::visit(CauseWording(), reason.cause);
}

std::string describe_for_series(const Reason& reason) {
  return std::visit(CauseWording{.built_for = "not"}, reason.cause);
}

std::string describe_support(const cause::OtherCudaOrCudnn& sdk) {
  return "CUDA " + supported_cuda(sdk) +
         (sdk.cudnn ? fmt::format(" with cuDNN {}", sdk.cudnn->major()) : "");
}

std::string describe_pair(const std::optional<python::Version>& cuda,
                          const std::optional<python::Version>& cudnn) {
  Strings parts = cuda ? Strings{"CUDA " + cuda->text()} : Strings();
  if (cudnn) {
    parts.push_back("cuDNN " + cudnn->text());
  }
  return join(parts, " with ");
}

std::string describe(const ReleaseId& release) {
  return release.name + " " + release.version.text();
}

std::vector<project::Rejection> describe(const std::vector<Rejection>& rejections) {
  std::vector<project::Rejection> entries;
  for (const auto& rejection : rejections) {
    const std::string sentence = describe(rejection.reason);
    if (entries.empty() || entries.back().package != rejection.package ||
        entries.back().reason != sentence) {
      entries.push_back({rejection.package, {}, sentence});
    }
    entries.back().versions.push_back(rejection.version.text());
  }
  return entries;
}

}  // namespace sw::resolve
