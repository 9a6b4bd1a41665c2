#include "env/transaction/bytecode.hpp"

#include <fmt/format.h>

#include <span>

#include "util/embedded.hpp"
#include "util/error.hpp"
#include "util/fs/files.hpp"
#include "util/fs/relative_path.hpp"
#include "util/process/process.hpp"
#include "util/workers.hpp"

namespace sw::env {
namespace {

// What a process has compiled before can change the bytes of its next result, so the shares do not
// depend on the number of cores.
constexpr std::size_t kModulesPerProcess = 100;
constexpr std::string_view kNullByte("\0", 1);

// `python -I` would ignore the hash seed, which orders the sets in older Pythons' bytecode.
VariableChanges compiler_variables(BytecodeJob::Invalidation invalidation) {
  VariableChanges variables;
  for (const auto& [name, value] : all_variables()) {
    if (name.starts_with("PYTHON")) {
      variables[name] = std::nullopt;
    }
  }
  variables["PYTHONHASHSEED"] = "0";
  variables["PYTHONUTF8"] = "1";
  if (invalidation == BytecodeJob::Invalidation::CheckedHash) {
    variables["SOURCE_DATE_EPOCH"] = "0";  // py_compile then takes hashes, in any Python that can.
  }
  return variables;
}

std::string compile_share(const BytecodeJob& job, std::size_t share) {
  const auto rest = std::span(job.modules).subspan(share * kModulesPerProcess);
  std::string listing;
  for (const auto& [path, source] : rest.first(std::min(rest.size(), kModulesPerProcess))) {
    listing.append(path).append(kNullByte).append(source).append(kNullByte);
  }
  const std::string listing_path = fmt::format("{}.modules-{}", job.output, share);
  write_file(listing_path, listing);
  // The working folder comes off the search path before anything is imported.
  const std::string script = fmt::format("import sys; del sys.path[0]\n{}",
                                         embedded_text("src/env/transaction/compile_bytecode.py"));
  ProcessResult result = run_process(
      {{job.python, "-s", "-S", "-B", "-c", script, job.output, job.prefix, listing_path},
       compiler_variables(job.invalidation)});
  if (!result.succeeded()) {
    throw fault(fmt::format("cannot compile bytecode: {}", trim(result.errors)),
                "run the command again without --compile-bytecode, or for an image with "
                "--no-compile-bytecode");
  }
  return std::move(result.output);
}

}  // namespace

Strings BytecodeJob::run() const {
  Strings written((modules.size() + kModulesPerProcess - 1) / kModulesPerProcess);
  parallel_for(written.size(),
               [&](std::size_t share) { written[share] = compile_share(*this, share); });
  return split_words(join(written, ""), kNullByte);
}

void compile_bytecode(PlannedFiles& files, const std::string& root,
                      const python::Interpreter& python, const Layout& layout) {
  BytecodeJob job{.python = python.base_executable, .prefix = layout.prefix, .output = root};
  for (const auto& [path, file] : files) {
    if (path.ends_with(".py") && layout.is_in_site_packages(path)) {
      job.modules.push_back({path, child_of(root, path)});
    }
  }
  for (const auto& path : job.run()) {
    files.emplace(RelativePath::parse(path).text(), PlannedFile{PlannedFile::Kind::Compiled});
  }
}

}  // namespace sw::env
