#include "check/gpu/cuda_release.hpp"

#include <algorithm>

namespace sw::check {
namespace {

// Cubins of format 1.8 came with Blackwell. For older GPUs, only CUDA 13 and later write them.
constexpr std::pair kNewCubinFormat = {1, 8};
constexpr int kFirstBlackwell = 100;
constexpr std::uint64_t kNewCubinFormatEverywhere = 13;

std::optional<python::Version> cuda_of_entry(const catalog::Catalog& catalog,
                                             const binary::FatbinEntry& entry) {
  if (entry.ptx) {
    const auto isa = python::Version::of(
        {static_cast<unsigned>(entry.major), static_cast<unsigned>(entry.minor)});
    const gpu::CudaRelease* release = catalog.nvidia().release_of_ptx(isa);
    const gpu::CudaRelease& oldest = catalog.nvidia().cuda_releases().front();
    if (isa < oldest.ptx_isa) {
      return std::nullopt;
    }
    return (release != nullptr ? *release : catalog.nvidia().cuda_releases().back()).version;
  }
  if (std::pair(entry.major, entry.minor) >= kNewCubinFormat &&
      entry.architecture < kFirstBlackwell) {
    return python::Version::of({kNewCubinFormatEverywhere});
  }
  return catalog.nvidia().capability({entry.architecture / 10, entry.architecture % 10}).first_cuda;
}

// Even where the metadata has no suffix, version.py may. torch's also has a line `cuda = '12.4'`.
std::optional<python::Version> stated_cuda_of(const Installation& installation,
                                              const Package& package) {
  const std::string text =
      installation.tree.read(path_in(package.site, package.name + "/version.py")).value_or("") +
      "\n" + (package.version ? package.version->text() : "");
  for (const auto& line : split_lines(text)) {
    if (matches_glob("cuda[ :]*'*'", line)) {
      return python::Version::try_parse(split(line, '\'').at(1));
    }
  }
  const auto at = text.find("+cu");
  const std::string suffix = at != std::string::npos ? text.substr(at + 1, 5) : "";
  return matches_glob("cu[1-9][0-9][0-9]", suffix) ? std::optional(catalog::parse_cuda(suffix))
                                                   : std::nullopt;
}

}  // namespace

std::optional<python::Version> cuda_of(const Installation& installation, const Binary& binary) {
  if (!binary.elf) {
    return std::nullopt;
  }
  const binary::Fatbins& fatbins = installation.gpu_facts(binary).fatbins;
  std::optional<python::Version> cuda = python::Version::try_parse(fatbins.toolkit);
  for (const auto& [fatbin, count] : fatbins.loadable) {
    for (const auto& entry : fatbin) {
      cuda = std::max(cuda, cuda_of_entry(installation.catalog, entry));
    }
  }
  auto names = binary.elf->linkage().needed;
  names.push_back(binary.elf->linkage().soname);
  for (const auto each : names) {
    if (const std::string name(each);
        matches_any_glob(installation.hints.cuda_versioned_libraries, name)) {
      const auto named = python::Version::try_parse(soname_version(name));
      // It is the runtime that asks the driver for its version.
      if (named && (!cuda || cuda->major() != named->major() || cuda < named)) {
        cuda = named->release().size() > 2 ? named->truncated(2) : named;
      }
    }
  }
  return cuda;
}

std::optional<python::Version> cuda_of(const Installation& installation, const Package& package) {
  std::optional<python::Version> cuda;
  for (const auto& file : package.natives) {
    cuda = std::max(cuda, cuda_of(installation, *file.binary));
  }
  return cuda;
}

std::optional<python::Version> exact_cuda_of(const Installation& installation,
                                             const Package& package) {
  if (auto stated = stated_cuda_of(installation, package)) {
    return stated;
  }
  std::optional<python::Version> toolkit;
  for (const auto& file : package.natives) {
    if (file.binary->elf) {
      const binary::Fatbins& fatbins = installation.gpu_facts(*file.binary).fatbins;
      toolkit = std::max(toolkit, python::Version::try_parse(fatbins.toolkit));
    }
  }
  return toolkit;
}

}  // namespace sw::check
