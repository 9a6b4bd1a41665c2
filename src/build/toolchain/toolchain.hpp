#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/lockfile.hpp"
#include "python/specifier.hpp"
#include "util/fs/files.hpp"
#include "util/process/logged_process.hpp"

namespace sw::build {

// A program or library of this machine, or a managed one: it has a pin, and is fetched into the
// cache.
struct Tool {
  std::string name;
  python::Version version;
  fs::path program;  // empty for a library
  fs::path root;     // of its installation
  std::optional<project::ToolPin> pin;
  std::string identity;  // differs between any two that may give different output
  Variables variables;   // that it needs
  bool is_keyed = true;
  bool is_linked = true;  // whether a build may use the headers and libraries beside it

  std::string display() const {
    const std::string place = program.empty() ? root : program;
    return name + " " + version.text() + " (" + (pin ? "managed" : place) + ")";
  }
};

struct Compiler {
  Tool tool;
  Strings c;  // the command
  Strings cxx;
  bool default_abi = true;
  // A managed compiler's libstdc++ may be newer than the target's. Binaries then link to
  // `runtime`, which is as old as the target's, and carry what that lacks within themselves.
  bool outruns_target = false;
  std::optional<Tool> runtime;

  bool is_clang() const { return tool.name == "clang"; }
};

struct Toolchain {
  std::optional<Compiler> compiler;
  std::optional<Tool> cuda;
  std::map<std::string, Tool> tools;
  std::optional<fs::path> compiler_cache;  // ccache or sccache

  std::vector<const Tool*> all() const;
  // The toolkit's `include` or `lib`.
  fs::path cuda_folder(const std::string& name) const;
};

// What one build asks of its tools.
struct ToolchainNeeds {
  std::string package;
  target::Target target;  // with the GPUs to compile for

  bool compiler = false;
  std::string compiler_kind;  // "host", "gcc", "clang" or empty
  python::Specifier gcc;
  python::Specifier clang;
  std::optional<bool> cxx11_abi;
  Strings named_c;  // from CC and CXX
  Strings named_cxx;

  bool cuda = false;
  python::Specifier nvcc;
  std::optional<python::Version> stack_cuda;  // of what the build has to work with
  Strings cuda_packages;                      // besides the compiler and the runtime

  std::map<std::string, python::Specifier> tools;
};

}  // namespace sw::build
