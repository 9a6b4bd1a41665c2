#pragma once

#include <map>
#include <string>
#include <vector>

#include "build/toolchain/conda.hpp"
#include "build/toolchain/facts.hpp"
#include "build/toolchain/host_compiler.hpp"
#include "build/toolchain/redist_toolkits.hpp"
#include "build/toolchain/toolchain.hpp"
#include "cache/cache.hpp"
#include "catalog/catalog.hpp"

namespace sw::build {

// Chooses each tool of a build: the one that the lock pins, or else this machine's if it fits, or
// else one from conda-forge or, for an old CUDA, from NVIDIA. Choosing downloads no tool.
class Toolbox {
 public:
  Toolbox(const BuildContext& context, std::vector<project::ToolPin> locked);

  // Throws an incompatibility for what no toolchain can do.
  Toolchain choose(const ToolchainNeeds& needs);
  void install(const Toolchain& toolchain) const;
  // Those that choose() has used.
  const std::vector<project::ToolPin>& pins() const { return used_; }

 private:
  Tool choose_cuda(const ToolchainNeeds& needs);
  Strings conda_toolkit_request(std::vector<python::Version> releases,
                                const ToolchainNeeds& needs) const;
  Compiler choose_compiler(const ToolchainNeeds& needs, const std::optional<Tool>& cuda);
  Strings compiler_request(const ToolchainNeeds& needs, const CompilerLimits& limits) const;
  Compiler managed_compiler(const Strings& request, const std::string& why);
  Tool choose_tool(const std::string& name, const python::Specifier& versions,
                   const std::string& user, const std::optional<Compiler>& compiler);
  // Also if it lacks its headers, which `is_whole` then says.
  struct HostTool {
    Tool tool;
    bool is_whole = true;
  };
  std::optional<HostTool> find_host_tool(const std::string& name,
                                         const std::optional<Compiler>& compiler);
  // Throws, with how to install it, unless conda-forge can provide it.
  void require_providable(const std::string& name, const python::Specifier& versions,
                          const Strings& request, const std::string& why) const;

  std::optional<TomlValue> fact(const Strings& keys) const {
    return toolchain_fact(catalog_, keys);
  }
  // One of a tool's names: that of its program or of a package. By default it is the tool's own.
  std::string name_of_tool(const std::string& tool, const std::string& key) const;
  bool is_locked(const Strings& request) const;
  // `why` says what is wrong with this machine's.
  Tool managed_tool(const std::string& name, const Strings& request, const std::string& package,
                    const std::string& why);

  const BuildContext& context_;
  const catalog::Catalog& catalog_;
  std::vector<project::ToolPin> locked_;
  std::vector<project::ToolPin> used_;
  Conda conda_;
  RedistToolkits redist_;
  HostCompilers host_compilers_;
  std::map<std::string, std::string> answers_;  // of programs that were asked for their version
};

// The error for a package whose recipe accepts no CUDA that fits. `cuda` is one that fits.
Error unaccepted_cuda(const std::string& package, const python::Specifier& accepted,
                      const python::Version& cuda);

// Why this CUDA cannot build for the target, as in "cannot compile for V100 (sm_70)".
std::optional<std::string> cuda_incompatibility(const python::Version& cuda,
                                                const target::Target& target,
                                                const catalog::Catalog& catalog);

}  // namespace sw::build
