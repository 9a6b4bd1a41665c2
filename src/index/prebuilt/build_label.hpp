#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "python/version.hpp"

namespace sw::index {

// The build of torch that an extension has to go with.
struct TorchBuild {
  python::Version version;
  std::optional<python::Version> cuda;  // unset for the CPU
  std::optional<bool> cxx11_abi;

  // "torch 2.8 with CUDA 12.8".
  std::string display() const;
  bool operator==(const TorchBuild&) const = default;
};

// What the local version of an extension's wheel says that it was built for.
struct BuildLabel {
  // Of two labels, the one with the greater rank is the better choice.
  using Rank = std::tuple<bool, int, bool>;

  python::Version torch;
  std::optional<python::Version> cuda;  // perhaps only its major; unset for the CPU
  std::optional<bool> cxx11_abi;

  // Reads forms such as cu12torch2.8cxx11abitrue, cu.13.0.torch.2.13, cu129torch2.8, pt213cu130 and
  // pt2.9.0cpu. It returns nothing for any other, and for a build that is for neither CUDA nor the
  // CPU.
  static std::optional<BuildLabel> try_parse(const std::string& local);

  // Returns nothing unless torch's minor release, the CUDA major and the C++ ABI agree.
  std::optional<Rank> rank_for(const TorchBuild& build) const;
};

}  // namespace sw::index
