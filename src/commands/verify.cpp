#include "commands/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "check/smoke_test.hpp"
#include "check/verify/real_imports.hpp"
#include "host/nvidia.hpp"
#include "install/policy.hpp"
#include "util/fs/files.hpp"
#include "util/process/process.hpp"
#include "util/ranges.hpp"

namespace sw::commands {
namespace {

struct PresentGpu {
  std::string id;  // as CUDA_VISIBLE_DEVICES takes it
  std::string label;
};

// A job scheduler grants GPUs through CUDA_VISIBLE_DEVICES, and the others are not ours to use.
std::vector<PresentGpu> find_usable_gpus(const gpu::NvidiaDevices& devices) {
  Strings ids;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    ids = split_words(visible, ", ");
  } else {
    for (std::size_t i = 0; i < devices.gpus.size(); ++i) {
      ids.push_back(std::to_string(i));
    }
  }
  std::vector<PresentGpu> usable;
  for (const auto& id : ids) {
    const auto index = parse_number(id);
    if (devices.gpus.empty() || id.starts_with('-') || (index && *index >= devices.gpus.size())) {
      break;  // CUDA, too, stops at the first that is not valid.
    }
    usable.push_back(
        {id, index ? fmt::format("GPU {}: {}", id, devices.gpus[*index].display()) : id});
  }
  return usable;
}

// The kinds of GPU in the target that no smoke test here can stand for.
Strings untried_gpus(const target::TargetSpec& target, const gpu::NvidiaDevices& devices,
                     bool any_usable) {
  Strings names;
  for (const auto& gpu : target.gpus.value_or(std::vector<gpu::Gpu>())) {
    if (!any_usable ||
        std::ranges::count(devices.gpus, gpu.capability, &gpu::Gpu::capability) == 0) {
      names.push_back(gpu.display());
    }
  }
  return names;
}

// A venv may see the packages of its base Python, and any other Python those of its user.
std::vector<env::InstalledPackage> importable_packages(const install::EnvironmentState& state,
                                                       std::chrono::seconds time_limit) {
  const ProcessResult search_path = run_process(
      {.arguments = {state.python.executable, "-Bc", "import sys; print(*sys.path, sep='\\n')"},
       .time_limit = time_limit});
  std::vector<env::InstalledPackage> packages = state.installed;
  for (const auto& folder : split_words(search_path.output, "\n")) {
    for (auto& package : env::list_installed({.purelib = folder, .platlib = folder})) {
      const auto has_its_name = [&](const env::InstalledPackage& other) {
        return other.metadata.name == package.metadata.name;
      };
      if (std::ranges::none_of(packages, has_its_name)) {
        packages.push_back(std::move(package));
      }
    }
  }
  return packages;
}

class Verifier {
 public:
  Verifier(const install::EnvironmentState& state, const target::TargetSpec& target,
           std::chrono::seconds time_limit, const install::Session& session)
      : state_(state),
        target_(target),
        time_limit_(time_limit),
        session_(session),
        devices_(target.is_cpu_only() ? gpu::NvidiaDevices()
                                      : host::probe_nvidia(session.catalog())),
        gpus_(find_usable_gpus(devices_)) {}

  std::vector<SmokeTestResult> run() && {
    for (const auto& installed : importable_packages(state_, time_limit_)) {
      if (const auto test = check::find_smoke_test(session_.catalog(), installed.metadata.name)) {
        try_package(installed.metadata, *test);
      }
    }
    import_other_roots();
    return std::move(results_);
  }

 private:
  check::Verdict verdict_on(const check::ObservedFailure& failure) const {
    return gpus_.empty() && check::is_inconclusive(failure, session_.catalog())
               ? check::Verdict::Unknown
               : check::Verdict::Fails;
  }

  void try_package(const python::Metadata& package, const check::SmokeTest& test) {
    const auto add = [&](const std::string& device, check::Verdict verdict,
                         const std::string& problem) {
      results_.push_back({package.name, package.version.text(), device, verdict, problem});
    };
    const auto run_on = [&](const std::string& device, const std::optional<std::string>& gpu) {
      session_.reporter().status(fmt::format("Trying {} ({})", package.name, device));
      const auto problem = check::run_smoke_test(test, state_.python.executable, gpu, time_limit_);
      add(device, problem ? verdict_on({{{.message = *problem}}}) : check::Verdict::Ok,
          problem.value_or(""));
      return !problem;
    };
    tried_modules_.push_back(test.module);
    if (!run_on(test.on_cpu && !test.code.empty() ? "CPU" : "import", std::nullopt) ||
        !test.on_gpu) {
      return;
    }
    for (const auto& gpu : gpus_) {
      run_on(gpu.label, gpu.id);
    }
    if (!devices_.problem.empty()) {
      add("GPU", check::Verdict::Fails, "an NVIDIA driver is installed, but " + devices_.problem);
      return;
    }
    for (const auto& name : untried_gpus(target_, devices_, !gpus_.empty())) {
      add(name, check::Verdict::Unknown, "no such GPU can be used here");
    }
  }

  void import_other_roots() {
    auto roots = check::roots_to_import(
        FolderTree(), state_.prefix, target::Machine::of(target_), session_.catalog(),
        install::check_options_for(state_, state_.record.as_lock(), session_));
    std::erase_if(roots, [&](const auto& root) { return contains(tried_modules_, root.name); });
    if (roots.empty()) {
      return;
    }
    session_.reporter().status("Importing " + count_of(roots.size(), "module"));
    const auto failures = check::import_for_real(roots, {state_.python.executable, time_limit_});
    for (const check::RootImport& root : roots) {
      const auto& [name, version] = root.package;
      SmokeTestResult& result = results_.emplace_back(SmokeTestResult{
          name.empty() ? display_path(root.name) : name, version ? version->text() : "", "import"});
      if (const auto* failure = find_by(failures, root.name, &check::ObservedFailure::root)) {
        const bool is_unknown = check::is_inconclusive(*failure, session_.catalog());
        result.verdict = is_unknown ? check::Verdict::Unknown : check::Verdict::Fails;
        result.problem = fmt::format("importing {} failed with {}", display_path(root.name),
                                     failure->traceback.back().headline());
      }
    }
  }

  const install::EnvironmentState& state_;
  const target::TargetSpec& target_;
  std::chrono::seconds time_limit_;
  const install::Session& session_;
  gpu::NvidiaDevices devices_;
  std::vector<PresentGpu> gpus_;
  Strings tried_modules_;
  std::vector<SmokeTestResult> results_;
};

}  // namespace

Verification verify(const install::EnvironmentOptions& environment,
                    const install::TargetOptions& options, std::chrono::seconds time_limit,
                    const install::Session& session) {
  const install::Environment opened(environment, install::Environment::Access::Read, session);
  const install::EnvironmentState& state = opened.state();
  if (state.is_new) {
    throw bad_input(fmt::format("there is no environment at {}", display_path(state.prefix)),
                    "name one with --env DIR, or make one with `stackwright sync`");
  }
  const target::TargetSpec target =
      session.choose_target(options, state.record.target_without_python());
  session.reporter().status("Target: " + target.describe());

  Verification verification{.results = Verifier(state, target, time_limit, session).run()};
  const auto has = [&](check::Verdict verdict) {
    return std::ranges::count(verification.results, verdict, &SmokeTestResult::verdict) != 0;
  };
  if (has(check::Verdict::Fails)) {
    verification.verdict = check::Verdict::Fails;
  } else if (verification.results.empty() || has(check::Verdict::Unknown)) {
    verification.verdict = check::Verdict::Unknown;
  }
  return verification;
}

}  // namespace sw::commands
