#include "build/artifact/artifact_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binary/elf.hpp"
#include "binary/fatbin.hpp"
#include "binary/mapped_file.hpp"
#include "binary/symbol_names.hpp"
#include "check/check.hpp"
#include "check/findings/policy.hpp"
#include "check/gpu/gpu_code.hpp"
#include "check/loader_hints.hpp"
#include "check/tree/staged_tree.hpp"

namespace sw::build {
namespace {

bool shows_abi(std::string_view symbol, bool is_new) {
  if (is_new) {
    return binary::uses_new_abi(symbol);
  }
  const std::string name =
      contains(symbol, "Ss") || contains(symbol, "SbI") ? binary::demangle(symbol) : "";
  return contains(name, "std::basic_string<") ||
         contains(replace_all(name, "std::string_", ""), "std::string");
}

struct NoGpuCodeBuilt {
  static std::string describe(const check::Finding& /*finding*/) {
    return "it has CUDA sources and the target has GPUs, but the build compiled no GPU code";
  }
};

struct OtherGpuCodeBuilt {
  gpu::Gpu gpu;
  std::vector<gpu::GpuCode> code;

  std::string describe(const check::Finding& /*finding*/) const {
    return fmt::format("it has no code for {}, only {}", gpu.display(), check::code_text(code));
  }
};

struct OtherAbiBuilt {
  std::string file;
  std::string symbol;
  bool wants_new = false;

  std::string describe(const check::Finding& /*finding*/) const {
    return fmt::format("{} has the {} C++ ABI, and the {} one was asked for\nas in {}", file,
                       wants_new ? "old" : "new", wants_new ? "new" : "old", symbol);
  }
};

// What the artifact's own binaries hold, whether or not anything is seen to load them.
class OwnBinaries {
 public:
  explicit OwnBinaries(const PlannedBuild& build) : build_(build) {}

  void add(const fs::path& file, const std::string& name) {
    const binary::MappedFile mapped(file);
    const std::string_view bytes = mapped.bytes();
    if (binary::elf_arch(bytes) != build_.target.arch) {
      return;
    }
    try {
      const binary::ElfFile elf(bytes);
      ++count_;
      look_for_other_abi(elf, name);
      const auto read = [&](std::uint64_t offset, std::size_t size) {
        return std::string(bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size));
      };
      for (const auto& [code, containers] :
           check::count_code(binary::read_fatbins(elf.sections(), read))) {
        code_.insert(code);
      }
    } catch (const Error&) {
      return;  // An object file, or damaged, which the general check says.
    }
  }

  std::vector<check::Finding> findings(const catalog::Catalog& catalog) const {
    std::vector<check::Finding> found = wrong_abi_;
    const std::vector<gpu::GpuCode> code(code_.begin(), code_.end());
    const bool must_have_code = !build_.locked.is_native &&
                                !build_.source->traits.only_calls_cuda() &&
                                (!build_.locked.extends.empty() || build_.locked.cuda);
    if (build_.with_cuda && code.empty() && count_ > 0 && must_have_code) {
      found.push_back(
          {.code = {"cpu-only", check::Topic::GpuCode},
           .package = build_.name(),
           .details = NoGpuCodeBuilt{},
           .fixes = {check::Manual{fmt::format(
               "under [packages.{}], set its switch for CUDA in `options`, or cuda = false",
               build_.name())}}});
    }
    if (!build_.with_cuda || code.empty()) {
      return found;
    }
    for (const auto& gpu : *build_.target.gpus) {
      if (catalog.nvidia().coverage(code, gpu.capability) == gpu::Coverage::None) {
        found.push_back(
            {.code = {"gpu-arch", check::Topic::GpuCode},
             .package = build_.name(),
             .details = OtherGpuCodeBuilt{gpu, code},
             .fixes = {check::Manual{
                 "its build files choose the architectures themselves: change or patch them"}}});
      }
    }
    return found;
  }

 private:
  void look_for_other_abi(const binary::ElfFile& elf, const std::string& name) {
    if (!build_.cxx11_abi || !wrong_abi_.empty()) {
      return;
    }
    std::vector<std::string_view> symbols = elf.exports();
    // The parts of a newer libstdc++ that are linked into it use both ABIs of the older one.
    const bool carries_runtime =
        build_.toolchain.compiler && build_.toolchain.compiler->outruns_target;
    for (const auto& import : elf.imports()) {
      if (!carries_runtime || !import.version.starts_with("GLIBCXX")) {
        symbols.push_back(import.name);
      }
    }
    const bool wants_new = *build_.cxx11_abi;
    const auto other =
        std::ranges::find_if(symbols, [&](auto symbol) { return shows_abi(symbol, !wants_new); });
    if (other != symbols.end()) {
      wrong_abi_.push_back(
          {.code = {"cxx-abi", check::Topic::Mismatch},
           .package = build_.name(),
           .details = OtherAbiBuilt{name, binary::demangle(*other), wants_new},
           .fixes = {check::Manual{
               "its build files set _GLIBCXX_USE_CXX11_ABI themselves: change or patch them"}}});
    }
  }

  const PlannedBuild& build_;
  std::size_t count_ = 0;
  std::set<gpu::GpuCode> code_;
  std::vector<check::Finding> wrong_abi_;
};

}  // namespace

std::vector<check::Finding> check_artifact(const PlannedBuild& build, const BuildContext& context,
                                           const fs::path& root, const fs::path& installed_at) {
  const BuildPaths paths(build, context);
  const check::LoaderHints hints(context.catalog);
  OwnBinaries own(build);
  check::StagedTree staged;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const fs::path name = entry.path().lexically_relative(root);
    if (entry.is_symlink() || !entry.is_directory()) {
      staged.add((installed_at / name).native(), entry.path().native());
    }
    // One of NVIDIA's libraries has been bundled, unless it is the very thing that was built.
    const bool is_vendors = hints.is_cuda_library(name.filename()) &&
                            !name.filename().string().starts_with("lib" + build.name() + ".");
    if (!entry.is_symlink() && entry.is_regular_file() && !is_vendors &&
        !matches_any_glob(hints.system_libraries, name.filename())) {
      own.add(entry.path(), name);
    }
  }
  // What it needs at run time is not all here; the environment's own check has that.
  const bool is_apart =
      !build.locked.is_native || build.needs_python() || build.recipe.bundle_libraries == false;
  using Destination = check::Policy::Destination;
  const auto blocking_in = [&](check::Report report) {
    // Whatever is wrong with these files is the build's fault, and goes by its name.
    for (auto& finding : report.findings) {
      if (staged.adds(finding.file)) {
        finding.package = build.name();
      }
    }
    check::waive(report.findings, context.options.allowed);
    const auto is_own = [&](const check::Finding& finding) {
      return finding.package == build.name();
    };
    return check::decide(report,
                         {.destination = is_apart ? Destination::BuildAlone : Destination::Build,
                          .is_own = is_own})
        .blocking;
  };
  // A fault in how it was compiled would show again, less clearly, in the general check.
  if (check::Findings errors = blocking_in({.findings = own.findings(context.catalog)});
      !errors.empty()) {
    return errors;
  }
  const check::Report report = check::check_environment(
      staged, build.locked.is_native ? paths.prefix : paths.python_environment, build.target,
      context.catalog, {.facts = context.cache.facts(), .standalone = is_apart});
  check::Findings errors = blocking_in(report);
  // Another package may supply a symbol at run time, so only an environment's check can refuse it.
  for (const check::Finding& finding : report.findings) {
    if (errors.empty() && is_apart && finding.severity == check::Severity::Error &&
        finding.code.topic == check::Topic::MissingSymbol && staged.adds(finding.file)) {
      context.reporter.warning(
          fmt::format("{} was built, but may not import:\n  {}", build.name(),
                      replace_all(finding.details.describe(finding), "\n", "\n  ")));
    }
  }
  return errors;
}

}  // namespace sw::build
