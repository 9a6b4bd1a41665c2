#pragma once

#include <optional>

#include "check/installation.hpp"

namespace sw::check {

// The oldest CUDA that can have built this file, from the libraries that it names and the format
// of its GPU code. It may be a major alone.
std::optional<python::Version> cuda_of(const Installation& installation, const Binary& binary);
// The newest among the package's files.
std::optional<python::Version> cuda_of(const Installation& installation, const Package& package);

// The minor release that built one of PyTorch's packages, where its files tell.
std::optional<python::Version> exact_cuda_of(const Installation& installation,
                                             const Package& package);

}  // namespace sw::check
