#include <fmt/format.h>

#include "check/cuda_release.hpp"
#include "check/rules.hpp"

namespace sw {
namespace {

// Each as the part of "is ..., but FILE ..." that is claimed, and the part that is found.
using Contradictions = std::vector<std::pair<std::string, std::string>>;

Contradictions contradictions_in(const Installation& installation, const SdkRecord& claims,
                                 const NativeFile& file) {
  Contradictions found;
  const auto for_cuda = [&] { return "for CUDA " + claims.cuda->text(); };
  for (const std::string_view each : file.binary->elf->linkage().needed) {
    const std::string name(each);
    const auto version = Version::try_parse(soname_version(name));
    const bool names_cuda = name.starts_with("libnvrtc.") ||
                            matches_any_glob(installation.knowledge.cuda_versioned_libraries, name);
    // Before CUDA 11, each minor release had a runtime of its own.
    constexpr int kFirstWithOneRuntime = 11;
    const bool is_other_runtime = version && claims.cuda && name.starts_with("libcudart.") &&
                                  version->major() < kFirstWithOneRuntime &&
                                  !version->starts_with(claims.cuda->truncated(std::min(
                                      version->release().size(), claims.cuda->release().size())));
    if (is_other_runtime ||
        (version && names_cuda && claims.cuda && version->major() != claims.cuda->major())) {
      found.emplace_back(for_cuda(), "needs " + name);
    } else if (version && name.starts_with("libcudnn") && claims.cudnn &&
               version->major() != claims.cudnn->major()) {
      found.emplace_back("for cuDNN " + claims.cudnn->text(), "needs " + name);
    }
  }
  // Newer releases link CUDA's runtime statically, which leaves only their GPU code to go by.
  if (const auto oldest = claims.cuda ? cuda_of(installation, *file.binary) : std::nullopt;
      found.empty() && oldest && oldest->major() > claims.cuda->major()) {
    found.emplace_back(for_cuda(), fmt::format("is built with CUDA {}", oldest->major()));
  }
  const std::string name = leaf_of(file.path);
  if (const auto own = Version::try_parse(soname_version(name));
      own && claims.version && soname_stem(name) == "lib" + claims.main_library &&
      !claims.version->starts_with(
          own->truncated(std::min<std::size_t>(2, own->release().size())))) {
    found.emplace_back("of that release", "is of release " + own->text());
  }
  return found;
}

}  // namespace

void find_sdk_mismatches(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  FindingGroups groups;
  for (const auto& package : installation.inventory.packages()) {
    for (const auto& file : package.natives) {
      if (!package.sdk || !file.binary->elf || !installation.is_judged(file.path)) {
        continue;
      }
      for (const auto& [claimed, found] : contradictions_in(installation, *package.sdk, file)) {
        groups.add(
            {.code = "sdk-mismatch",
             .package = package.name,
             .file = file.path,
             .message = fmt::format("the archive of {} is said to be {}, but {} {}",
                                    package.display(), claimed, evidence.show(file.path), found),
             .fix = "# get the archive that was meant, or correct its name or its row in `files`",
             .subject = claimed});
      }
    }
  }
  groups.move_to(findings);
}

}  // namespace sw
