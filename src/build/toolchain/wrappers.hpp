#pragma once

#include <optional>
#include <vector>

#include "build/toolchain/toolchain.hpp"
#include "gpu/gpu.hpp"

namespace sw::build {

// Builds reach their compilers through small scripts, so that our flags and the compiler cache
// apply whatever the build system does with CFLAGS and its like.
struct WrapperSettings {
  std::string package;
  std::optional<bool> cxx11_abi;
  std::optional<std::string> cpu;
  bool optimises = false;    // unless the build names a level
  bool hides_folder = true;  // from the binaries, unless a debugger will want it
  Strings c_flags;
  Strings cxx_flags;
  Strings link_flags;
  Strings nvcc_flags;
  std::vector<fs::path> prefixes;       // whose headers and libraries are to be found
  std::vector<gpu::GpuCode> gpu_code;   // replaces what the build asks nvcc for, unless it is empty
  std::vector<fs::path> cuda_prefixes;  // folders with more of NVIDIA's `include` and `lib`
  Strings copied_into_toolkits;         // libraries that are no part of a toolkit, but may be in it
  bool use_compiler_cache = true;
};

// What write_wrappers() makes below a build's folder.
struct WrapperPaths {
  WrapperPaths(const fs::path& folder, const Toolchain& toolchain);

  fs::path programs;
  fs::path c;
  fs::path cxx;
  fs::path cuda_home;  // the toolkit, with the stack's own libraries among its files
  fs::path reads;      // where they note what the compilers read
};

void write_wrappers(const fs::path& folder, const Toolchain& toolchain,
                    const WrapperSettings& settings);

// By program, what the wrappers add for the target and the recipe.
std::map<std::string, Strings> added_flags(const Toolchain& toolchain,
                                           const WrapperSettings& settings);

// What makes this compiler use the instructions of a level such as "x86-64-v3".
std::string march_flag(const std::string& cpu, const Compiler& compiler);

}  // namespace sw::build
