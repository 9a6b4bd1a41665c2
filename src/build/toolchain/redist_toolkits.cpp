#include "build/toolchain/redist_toolkits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/sdk/redist.hpp"
#include "build/sdk/sdk_cache.hpp"
#include "build/toolchain/conda.hpp"
#include "build/toolchain/facts.hpp"

namespace sw::build {
namespace {

// Recipes name what they need as conda-forge does: `libcublas-dev` is the component `libcublas`.
Strings redist_components_of(const std::string& request, const catalog::Catalog& catalog) {
  std::string package = request.substr(0, request.find_first_of("=<>!~ "));
  if (Strings listed = toolchain_texts(catalog, {"redist", "packages", package}); !listed.empty()) {
    return listed;
  }
  if (package.ends_with("-dev")) {
    package.erase(package.rfind('-'));
  }
  return {replace_all(package, "-", "_")};
}

}  // namespace

bool RedistToolkits::is_request(const Strings& request) {
  return !request.empty() && request[0].starts_with(fmt::format("{}=", kProduct));
}

SdkProduct RedistToolkits::product() const {
  return SdkCatalog(context_.catalog).at(kProduct);
}

Strings RedistToolkits::request_for(const std::vector<python::Version>& releases,
                                    const ToolchainNeeds& needs) const {
  std::optional<python::Version> label;
  for (const SdkProduct cuda = product(); const SdkRelease& each : cuda.releases) {
    if (each.is_manifest() && std::ranges::count(releases, each.version.truncated(2)) != 0) {
      label = std::max(label, std::optional(each.version));
    }
  }
  if (!label) {
    return {};
  }
  Strings request = {
      fmt::format("{}={}", kProduct, label->text()),
      context_.catalog.nvidia().redist_platform(
          needs.target.arch, needs.target.gpus.value_or(std::vector<gpu::Gpu>()), label->major())};
  append(request, toolchain_texts(context_.catalog, {"redist", "components"}));
  for (const auto& package : needs.cuda_packages) {
    for (const auto& component : redist_components_of(package, context_.catalog)) {
      add_once(request, component);
    }
  }
  return request;
}

bool RedistToolkits::is_available() const {
  return context_.vendor_indexes || product().mirror;
}

SdkRelease RedistToolkits::manifest_of(const Strings& request) const {
  const SdkProduct cuda = product();
  SdkRelease manifest =
      cuda.manifest_release(python::Version::parse(split(request.at(0), '=').at(1)), std::nullopt);
  if (cuda.mirror) {
    manifest.url = project::url_in_folder(*cuda.mirror, manifest.file);
  }
  return manifest;
}

project::ToolPin RedistToolkits::solve(const Strings& request) const {
  project::ToolPin pin{request, request};
  SdkCache sdks(context_.catalog, context_.cache, context_.http, context_.reporter);
  pin.packages.at(0) += "=" + sdks.hash_manifest(manifest_of(request));
  return pin;
}

void RedistToolkits::install(const project::ToolPin& pin, const fs::path& prefix) const {
  make_tool_prefix(prefix, context_.reporter, [&] {
    SdkRelease manifest = manifest_of(pin.request);
    const std::string what = "nvcc " + manifest.version.text();
    context_.reporter.status(fmt::format("Fetching {} from NVIDIA's redist archives", what));
    // A release has only some of the components, and which ones differs.
    SdkProduct cuda = product();
    cuda.components.assign(pin.request.begin() + 2, pin.request.end());
    SdkCache sdks(context_.catalog, context_.cache, context_.http, context_.reporter);
    try {
      manifest.sha256 =
          project::parse_sha256(pin.packages.empty() ? "" : split(pin.packages[0], '=').back());
      const RedistChoice choice =
          choose_from_redist(sdks.read_manifest(manifest), manifest, cuda, {}, pin.request.at(1),
                             manifest.version.major());
      sdks.unpack_into(prefix, cuda, choice.archives);
    } catch (const Error& cause) {
      throw cause.within("cannot provide " + what);
    }
    // The archives have `lib`, and nvcc looks in `lib64`.
    fs::create_symlink("lib", prefix / "lib64");
  });
}

}  // namespace sw::build
