// Which C and C++ compiler: one that nvcc accepts, that emits the wanted ABI, and whose output
// needs nothing newer than the target has.

#include <fmt/format.h>

#include "build/toolchain/system_packages.hpp"
#include "build/toolchain/toolbox.hpp"
#include "util/hash.hpp"
#include "util/process/process.hpp"

namespace sw::build {
namespace {

python::Specifier up_to_major(const python::Specifier& versions,
                              const std::optional<python::Version>& newest) {
  if (!newest) {
    return versions;
  }
  return python::Specifier::parse(
      fmt::format("{}{}<{}", versions.text(), versions.empty() ? "" : ",", newest->major() + 1));
}

std::optional<std::string> compiler_incompatibility(const ProbedCompiler& probed,
                                                    const ToolchainNeeds& needs,
                                                    const CompilerLimits& limits) {
  const Tool& tool = probed.compiler.tool;
  const bool is_clang = probed.compiler.is_clang();
  if (!needs.compiler_kind.empty() && needs.compiler_kind != "host" &&
      needs.compiler_kind != tool.name) {
    return fmt::format("is not {}, which {} needs", needs.compiler_kind, needs.package);
  }
  if (const python::Specifier& own = is_clang ? needs.clang : needs.gcc;
      !own.admits(tool.version)) {
    return fmt::format("is not {}{}, which {} needs", tool.name, own.text(), needs.package);
  }
  if (!(is_clang ? limits.clang : limits.gcc).admits(tool.version)) {
    return "is too new for this nvcc";
  }
  if (needs.cxx11_abi && !(*needs.cxx11_abi ? probed.emits_new_abi : probed.emits_old_abi)) {
    return fmt::format("cannot emit the {} C++ ABI", *needs.cxx11_abi ? "new" : "old");
  }
  return std::nullopt;
}

// CC may name another compiler than the one that goes with CXX.
Compiler with_named_c(Compiler compiler, const Strings& named) {
  if (named.empty()) {
    return compiler;
  }
  const auto program = contains(named[0], "/") ? absolute_path(named[0]) : find_on_path(named[0]);
  if (!program || !fs::is_regular_file(*program)) {
    throw bad_input(fmt::format("there is no compiler {}, which CC names", named[0]),
                    "correct that variable, or unset it");
  }
  Strings command = named;
  command[0] = *program;
  if (command != compiler.c) {
    compiler.c = command;
    compiler.tool.identity +=
        fmt::format(" with CC [{:.16}]", sha256_hex(hash_file(*program) + join(named, " ")));
  }
  return compiler;
}

std::string conda_platform(const std::string& arch) {
  return arch == "x86_64" ? "linux-64" : "linux-" + arch;
}

}  // namespace

// GCC and its sysroot come first. Clang uses their libraries.
Strings Toolbox::compiler_request(const ToolchainNeeds& needs, const CompilerLimits& limits) const {
  const std::string platform = conda_platform(needs.target.arch);
  std::optional<python::Version> sysroot;
  for (const auto& [glibc, runtime] : fact({"sysroots"})->entries()) {
    if (python::Version::parse(glibc) <= needs.target.glibc) {
      sysroot = std::max(sysroot, std::optional(python::Version::parse(glibc)));
    }
  }
  if (!sysroot) {
    return {};
  }
  const bool wants_clang = needs.compiler_kind == "clang";
  const python::Version usual = fact({"default-gcc"})->parsed(python::Version::parse);
  const bool usual_will_do =
      wants_clang || limits.gcc.admits(python::Version::of({usual.part(0), 4}));
  const std::string gcc = replace_all(fact({"gcc-package"})->text(), "{platform}", platform);
  Strings request = {usual_will_do ? gcc + "=" + usual.text() : conda_request(gcc, limits.gcc),
                     fmt::format("sysroot_{}={}", platform, sysroot->text())};
  if (wants_clang) {
    request.push_back(conda_request("clangxx", limits.clang));
  }
  return request;
}

Compiler Toolbox::managed_compiler(const Strings& request, const std::string& why) {
  const auto package_of = [](const std::string& text) {
    return text.substr(0, text.find_first_of("=<>!~"));
  };
  const bool is_clang = request.size() > 2;
  Compiler compiler{.tool = managed_tool(is_clang ? "clang" : "gcc", request,
                                         package_of(request.at(is_clang ? 2 : 0)), why)};
  const fs::path& root = compiler.tool.root;
  const std::string triple =
      (contains(request[0], "aarch64") ? "aarch64" : "x86_64") + std::string("-conda-linux-gnu");
  compiler.c = {root / "bin" / (is_clang ? "clang" : triple + "-gcc")};
  compiler.cxx = {root / "bin" / (is_clang ? "clang++" : triple + "-g++")};
  compiler.tool.program = compiler.cxx[0];
  for (Strings* command : {&compiler.c, &compiler.cxx}) {
    if (is_clang) {
      append(*command, {"--target=" + triple, "--sysroot=" + (root / triple / "sysroot").string(),
                        "--gcc-toolchain=" + root.string()});
    }
  }
  const std::string targets_gcc = fact({"sysroots", split(request[1], '=').at(1)})->text();
  const python::Version own_gcc = *pinned_version(*compiler.tool.pin, package_of(request[0]));
  compiler.outruns_target =
      targets_gcc.empty() || own_gcc.major() > python::Version::parse(targets_gcc).major();
  if (compiler.outruns_target && !targets_gcc.empty()) {
    compiler.runtime =
        managed_tool("libstdc++", {"libstdcxx-ng=" + targets_gcc}, "libstdcxx-ng", "");
    compiler.tool.identity += " with " + compiler.runtime->identity;
  }
  return compiler;
}

Compiler Toolbox::choose_compiler(const ToolchainNeeds& needs, const std::optional<Tool>& cuda) {
  CompilerLimits limits{needs.gcc, needs.clang};
  if (const gpu::CudaRelease* release =
          cuda ? catalog_.nvidia().cuda_release(cuda->version) : nullptr) {
    limits = {up_to_major(needs.gcc, release->max_gcc),
              up_to_major(needs.clang, release->max_clang)};
  }
  const bool host_only = needs.compiler_kind == "host";
  const bool is_named = !needs.named_c.empty() || !needs.named_cxx.empty();
  const Strings request = host_only ? Strings() : compiler_request(needs, limits);
  if (is_locked(request) && !is_named) {
    return managed_compiler(request, "");
  }
  const bool can_fetch = !request.empty() && (is_locked(request) || conda_.can_solve(request));
  std::string why;
  for (const auto& command : HostCompilers::candidates(needs)) {
    const auto& probed = host_compilers_.probe(command);
    auto reason = probed ? compiler_incompatibility(*probed, needs, limits) : "cannot compile C++";
    if (!reason && probed->glibc > needs.target.glibc && !host_only) {
      reason = fmt::format("builds for glibc {}, and the target has {}", probed->glibc.text(),
                           needs.target.glibc.text());
      if (!can_fetch) {
        // What it makes may happen to need nothing new, and the check will tell.
        context_.note_once_about(
            *reason, fmt::format("{} {}; with micromamba on PATH, a fitting one is provided",
                                 command[0], *reason));
        reason.reset();
      }
    }
    if (!reason) {
      if (!why.empty()) {
        context_.note_once_about(command[0], fmt::format("{}; using {}", why, command[0]));
      }
      return with_named_c(probed->compiler, why.empty() ? needs.named_c : Strings());
    }
    if (why.empty()) {
      why = fmt::format("{} {}", command[0], *reason);
    }
  }
  if (why.empty()) {
    why = fmt::format("{} needs a C++ compiler, which this machine lacks", needs.package);
  }
  if (!can_fetch) {
    throw incompatible(why, host_only
                                ? "name a fitting one in CXX, or leave `compiler = \"host\"` out"
                                : lacking_tool_hint({{"apt", {"g++"}}, {"dnf", {"gcc-c++"}}}));
  }
  return managed_compiler(request, why);
}

}  // namespace sw::build
