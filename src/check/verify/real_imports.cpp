#include "check/verify/real_imports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "check/fixes.hpp"
#include "check/imports/roots.hpp"
#include "check/traceback/symptoms.hpp"
#include "util/embedded.hpp"
#include "util/fs/files.hpp"
#include "util/json.hpp"
#include "util/workers.hpp"

namespace sw::check {
namespace {

// A framework takes a gigabyte to import.
constexpr unsigned kMostImportsAtOnce = 4;

// The log may hold other tracebacks, of exceptions that were handled.
Traceback describe_early_end(const ProcessResult& result, const std::string& log) {
  constexpr int kFirstSignalStatus = 128;
  const std::vector<Traceback> logged = read_tracebacks(log);
  if (result.status > kFirstSignalStatus) {
    const bool has_frames = !logged.empty() && contains(log, "Fatal Python error");
    return {{"Crash", ::strsignal(result.status - kFirstSignalStatus),
             has_frames ? logged.back().back().frames : std::vector<TracebackFrame>()}};
  }
  const Strings last_lines = last_of(split_words(log, "\r\n"), 1);
  return {
      {"Exit", fmt::format("Python ended with status {} {}", result.status, join(last_lines, ""))}};
}

std::optional<ObservedFailure> import_one(const RootImport& root, const ImportSettings& settings) {
  // It is the working directory too, so that no folder of the user's stands in for a package.
  const TempDir scratch;
  const fs::path outcome = scratch.path() / "outcome.json";
  const ProcessResult result =
      run_process({.arguments = {settings.python, "-c",
                                 std::string(embedded_text("src/check/verify/import_root.py")),
                                 outcome, root.name, root.folder, root.file},
                   .variables = settings.variables,
                   .directory = scratch.path(),
                   .time_limit = settings.time_limit,
                   .has_network = false});
  ObservedFailure failure{.root = root.name, .package = root.package.name};
  const Json written = try_parse_json(try_read_file(outcome).value_or(""));
  if (written.is_object()) {
    const std::string text = written.at("traceback");
    if (text.empty()) {
      return std::nullopt;
    }
    // The message of the exception may quote others.
    const std::vector<Traceback> read = read_tracebacks(text);
    failure.traceback =
        read.empty() ? Traceback{{last_of(split_words(text, "\n"), 1).front()}} : read.front();
  } else if (result.timed_out) {
    failure.timed_out = true;
    failure.traceback = {
        {"Timeout", fmt::format("it did not finish in {} s", settings.time_limit.count())}};
  } else {
    const std::string log = try_read_file(outcome.string() + ".log").value_or("");
    failure.traceback = describe_early_end(result, result.errors + log);
  }
  return failure;
}

}  // namespace

std::vector<RootImport> roots_to_import(const FileTree& tree, const std::filesystem::path& prefix,
                                        const target::Machine& target,
                                        const catalog::Catalog& catalog,
                                        const CheckOptions& options) {
  const Installation installation(tree, prefix, target, catalog, options);
  std::vector<RootImport> imports;
  for (const Root& root : find_roots(installation)) {
    if (!root.is_optional && std::ranges::count(imports, root.name, &RootImport::name) == 0) {
      imports.push_back({root.name, root.package != nullptr ? release_of(*root.package) : Release(),
                         root.folder, root.file});
    }
  }
  return imports;
}

std::vector<ObservedFailure> import_for_real(const std::vector<RootImport>& roots,
                                             const ImportSettings& settings) {
  // No bytecode is left beside the sources. Many roots share theirs, as they share their imports.
  const TempDir bytecode;
  ImportSettings own = settings;
  if (roots.size() > kMostImportsAtOnce) {
    own.variables["PYTHONPYCACHEPREFIX"] = bytecode.path();
    own.variables["PYTHONDONTWRITEBYTECODE"] = std::nullopt;
  } else {
    own.variables["PYTHONDONTWRITEBYTECODE"] = "1";
  }
  std::vector<std::optional<ObservedFailure>> outcomes(roots.size());
  parallel_for(
      roots.size(), [&](std::size_t index) { outcomes[index] = import_one(roots[index], own); },
      std::min(usable_cores(), kMostImportsAtOnce));
  std::vector<ObservedFailure> failures;
  for (auto& outcome : outcomes) {
    if (outcome) {
      failures.push_back(std::move(*outcome));
    }
  }
  return failures;
}

bool is_inconclusive(const ObservedFailure& failure, const catalog::Catalog& catalog) {
  const SymptomTable symptoms(catalog);
  return std::ranges::any_of(failure.traceback, [&](const RaisedException& exception) {
    const auto symptom = symptoms.find(exception);
    return symptom &&
           (symptom->kind == Symptom::Kind::Gpu || symptom->kind == Symptom::Kind::Network);
  });
}

}  // namespace sw::check
