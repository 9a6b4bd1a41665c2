// The resolver's reasons for passing over a build, turned into findings with the codes that the
// rules would give once the files are there. Only what those rules would call an error is reported.

#include "install/lock_check/quick_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/findings/policy.hpp"
#include "check/loader_hints.hpp"
#include "resolve/explain/reasons.hpp"
#include "resolve/fit.hpp"
#include "resolve/known_incompatibilities.hpp"
#include "util/process/process.hpp"
#include "util/ranges.hpp"
#include "util/secrets.hpp"
#include "util/url.hpp"

namespace sw::install {
namespace {

using LockedPackages = std::vector<project::LockedPackage>;

struct RuledOut {
  check::Release package;
  resolve::Reason reason;
  std::string evidence;

  std::string describe(const check::Finding& /*finding*/) const {
    return fmt::format("{} {}\n{}", package.display(), resolve::describe(reason), evidence);
  }
};

struct FoundEarlier {
  std::string headline;

  std::string describe(const check::Finding& /*finding*/) const {
    return headline + "\nan earlier check has found this in the same files";
  }
};

check::Finding ruled_out(const project::LockedPackage& package, check::Code code,
                         resolve::Reason reason, std::string evidence) {
  const check::Release release{package.name, package.version};
  return {.code = std::move(code),
          .package = package.name,
          .details = RuledOut{release, std::move(reason), std::move(evidence)},
          .fixes = {check::Constrain{.unfit = {release}}}};
}

check::Finding found_earlier(const project::LockedPackage& package, const std::string& code,
                             const std::string& headline) {
  const bool is_about_python =
      contains(Strings{"missing-module", "missing-name", "version-conflict"}, code);
  return {.code = {code, is_about_python ? check::Topic::PythonCode : check::Topic::Mismatch},
          .package = package.name,
          .details = FoundEarlier{headline},
          .fixes = {check::Constrain{.unfit = {{package.name, package.version}}}}};
}

// Whether the lock has again what a repair has once moved away from. A repair also starts from
// `numpy-abi` where that is only a warning.
bool is_violated(const project::LearnedConstraint& learned, const project::Lockfile& lock) {
  if (!learned.failed || learned.code == "numpy-abi" || !has_release(lock, *learned.failed) ||
      (learned.beside && !has_release(lock, *learned.beside))) {
    return false;
  }
  const project::LockedPackage* package = lock.find(learned.requirement.name);
  if (package == nullptr) {
    return learned.is_added;
  }
  return package->version && !learned.requirement.specifier.admits(*package->version);
}

// The package has wheels and no source, and none of the wheels is for this platform.
check::Finding explain_missing_wheel(const project::LockedPackage& package,
                                     const python::WheelPlatform& platform) {
  constexpr std::uint64_t kLastGlibc = 99;
  const std::string evidence = "the tags of its wheels show this, and it has no source to build";
  python::WheelPlatform other = platform;
  for (std::uint64_t minor = platform.glibc.minor() + 1; minor <= kLastGlibc; ++minor) {
    other.glibc = python::Version::of({2, minor});
    if (package.wheel_for(other) != nullptr) {
      return ruled_out(package, {"symbol-version", check::Topic::LibraryVersion},
                       {resolve::cause::GlibcTooOld{other.glibc, platform.glibc}}, evidence);
    }
  }
  const bool has_other_python =
      std::ranges::any_of(package.archive ? std::vector{*package.archive} : package.wheels,
                          [&](const net::Artifact& wheel) {
                            return wheel.file_name.ends_with("-any.whl") ||
                                   matches_glob("*linux*_" + platform.arch + ".*", wheel.file_name);
                          });
  return ruled_out(package, {has_other_python ? "python-abi" : "cpu-arch", check::Topic::Platform},
                   {resolve::cause::NoWheel{platform.python, platform.arch, platform.glibc}},
                   evidence);
}

std::optional<check::Code> code_for(const resolve::Reason& reason) {
  namespace cause = resolve::cause;
  if (reason.as<cause::NoGpuCode>() != nullptr || reason.as<cause::GpuTooOld>() != nullptr ||
      reason.as<cause::CudaDroppedGpu>() != nullptr) {
    return check::Code{"gpu-arch", check::Topic::GpuCode};
  }
  if (const auto* driver = reason.as<cause::DriverTooOld>()) {
    return check::Code{driver->has_only_ptx ? "ptx-driver" : "driver", check::Topic::Driver};
  }
  if (reason.as<cause::GlibcTooOld>() != nullptr) {
    return check::Code{"symbol-version", check::Topic::LibraryVersion};
  }
  if (reason.as<cause::CpuOnly>() != nullptr) {
    return check::Code{"cpu-only", check::Topic::GpuCode};
  }
  return std::nullopt;
}

// Only the files can tell what such a library, which stands in for the driver, makes possible.
bool may_have_cuda_compat(const target::Target& target) {
  if (target.system) {
    const auto& libraries = target.system->by_name;
    return contains(join(target.system->library_path, ":"), "compat") ||
           (libraries.contains("libcuda.so.1") &&
            contains(libraries.at("libcuda.so.1").path, "compat"));
  }
  return target.runs_on_this_system() &&
         contains(get_variable("LD_LIBRARY_PATH").value_or(""), "compat");
}

class CatalogJudge {
 public:
  CatalogJudge(const LockedPackages& packages, const TargetSession& session)
      : packages_(packages),
        session_(session),
        catalog_(session.session().catalog()),
        hints_(catalog_),
        own_gpus_(session.session().project().check_settings().own_gpus) {
    for (const auto& package : packages) {
      const catalog::PackageFacts* known = catalog_.package(package.name);
      if (known == nullptr || known->role != catalog::PackageFacts::Role::Library ||
          !package.version) {
        continue;
      }
      if (const auto cuda = resolve::known_facts(*known, *package.version, arch()).cuda) {
        cuda_of_libraries_.insert(cuda->major());
      }
    }
  }

  // NVIDIA's libraries count only through the packages that load them. What a URL names may be
  // anyone's build of that release.
  std::optional<check::Finding> judge(const project::LockedPackage& package,
                                      const net::Artifact& wheel) const {
    const catalog::PackageFacts* known = catalog_.package(package.name);
    if (known == nullptr || known->role == catalog::PackageFacts::Role::Library ||
        !known->companion_of.empty() || !package.version ||
        (package.is_direct() && package.version->local().empty())) {
      return std::nullopt;
    }
    const auto reason = resolve::judge_build(facts_of(*known, *package.version, wheel),
                                             target_for(package), resolve::kAnySeries, catalog_);
    const auto code = reason ? code_for(*reason) : std::nullopt;
    if (!code || (reason->as<resolve::cause::CpuOnly>() != nullptr && may_use_cpu(package))) {
      return std::nullopt;
    }
    check::Finding finding =
        ruled_out(package, *code, *reason, "this was read from its metadata and the catalog");
    if (const std::string index = index_of_fitting_variant(*known, package); !index.empty()) {
      finding.fixes.emplace_back(check::Manual{"take this release from " + index});
    }
    return finding;
  }

 private:
  const std::string& arch() const { return session_.target().arch; }

  // No rule holds an installed package to the CUDA that a target asks for.
  target::Target target_for(const project::LockedPackage& package) const {
    target::Target target = session_.target();
    target.cuda = target.cudnn = std::nullopt;
    if (may_have_cuda_compat(target)) {
      target.driver.reset();
    }
    if (own_gpus_.contains(package.name) && target.wants_gpu()) {
      target.gpus = own_gpus_.at(package.name);
    }
    return target;
  }

  // Its metadata is fetched only if the libraries in the lock do not bear the catalog out.
  catalog::BuildFacts facts_of(const catalog::PackageFacts& known, const python::Version& version,
                               const net::Artifact& wheel) const {
    catalog::BuildFacts facts = resolve::known_facts(known, version, arch());
    if (cuda_of_libraries_.empty() ||
        (facts.cuda && cuda_of_libraries_.contains(facts.cuda->major()))) {
      return facts;
    }
    try {
      const auto& metadata = session_.clients().index->metadata(wheel);
      const auto markers =
          python::MarkerEnvironment::of_cpython(session_.platform().python, arch());
      return metadata ? resolve::with_stated_facts(
                            std::move(facts), metadata->requirements_for(markers), catalog_, arch())
                      : catalog::BuildFacts();
    } catch (const Error&) {
      return {};  // Whatever needs the wheel itself will say why its host gives nothing.
    }
  }

  // Where its vendor has the build of this release with the newest CUDA that fits.
  std::string index_of_fitting_variant(const catalog::PackageFacts& known,
                                       const project::LockedPackage& package) const {
    const catalog::Vendor* vendor = catalog_.vendor_of(package.name);
    auto builds = known.variants(package.version->without_local(), arch());
    std::ranges::stable_sort(builds, std::greater(), &catalog::BuildFacts::cuda);
    for (const catalog::BuildFacts* build : builds) {
      if (vendor != nullptr &&
          !resolve::judge_build(*build, target_for(package), resolve::kAnySeries, catalog_)) {
        return redact_credentials(replace_all(vendor->index, "{variant}", build->variant));
      }
    }
    return {};
  }

  // Its name says so, or another package in the lock may be the one that uses the GPU.
  bool may_use_cpu(const project::LockedPackage& package) const {
    const check::PackageLoading own = hints_.package(package.name);
    return own.cpu_by_name || own.gpu_from.empty() ||
           std::ranges::any_of(packages_, [&](const project::LockedPackage& other) {
             return other.name != package.name && (matches_any_glob(own.gpu_from, other.name) ||
                                                   !hints_.package(other.name).gpu_from.empty());
           });
  }

  const LockedPackages& packages_;
  const TargetSession& session_;
  const catalog::Catalog& catalog_;
  check::LoaderHints hints_;
  std::map<std::string, std::vector<gpu::Gpu>> own_gpus_;
  std::set<int> cuda_of_libraries_;
};

}  // namespace

check::Findings check_quickly(const LockedPackages& packages, const TargetSession& target) {
  const python::WheelPlatform platform = target.platform();
  const CatalogJudge catalog(packages, target);
  check::Findings findings;
  for (const auto& package : packages) {
    if (const net::Artifact* wheel = package.wheel_for(platform)) {
      if (auto finding = catalog.judge(package, *wheel)) {
        findings.push_back(std::move(*finding));
      }
    } else if (package.has_files() && !package.is_built_on(platform)) {
      findings.push_back(explain_missing_wheel(package, platform));
    }
  }
  check::waive(findings, target.session().project().check_settings().allowed);
  return findings;
}

check::Findings recall_findings(project::Lockfile lock, const TargetSession& target) {
  Strings hashes;
  for (project::LockedPackage& package : lock.packages) {
    if (const net::Artifact* wheel = package.wheel_for(target.platform())) {
      hashes.push_back(wheel->sha256());
      package.wheels = {net::Artifact(*wheel)};
    }
  }
  const Session& session = target.session();
  const resolve::KnownIncompatibilities builds(session.cache(), target.target(),
                                               session.project().check_settings().allowed);
  check::Findings findings;
  for (const project::LockedPackage& package : lock.packages) {
    const auto reason =
        package.wheels.empty() ? std::nullopt : builds.recall(package.wheels[0].sha256(), hashes);
    if (const auto* failed = reason ? reason->as<resolve::cause::FailedCheck>() : nullptr) {
      findings.push_back(found_earlier(package, failed->code, failed->headline));
    }
  }
  for (const project::LearnedConstraint& learned : target.memory().recall(lock)) {
    if (is_violated(learned, lock) &&
        find_by(findings, learned.failed->name, &check::Finding::package) == nullptr) {
      findings.push_back(
          found_earlier(*lock.find(learned.failed->name), learned.code, learned.reason));
      findings.back().fixes = {learned.is_added
                                   ? check::Fix(check::Add{.requirements = {learned.requirement}})
                                   : check::Constrain{.ranges = {learned.requirement}}};
    }
  }
  return findings;
}

void refuse_what_is_ruled_out(const Plan& plan, const project::Lockfile& lock,
                              const check::Policy& policy, const TargetSession& target) {
  if (plan.add.empty()) {
    return;
  }
  check::Report report{.findings = check_quickly(plan.wanted, target)};
  if (report.findings.empty()) {
    report.findings = recall_findings({.packages = plan.wanted, .requests = lock.requests}, target);
  }
  // An old error in a package that stays does not block a change.
  std::erase_if(report.findings, [&](const check::Finding& finding) {
    return std::ranges::none_of(
        plan.add, [&](const auto& addition) { return addition.package.name == finding.package; });
  });
  for (check::Finding& finding : report.findings) {
    if (finding.fix<check::Constrain>() != nullptr) {
      finding.fixes.front() = check::Manual{"lock another release of " + finding.package};
    }
  }
  if (check::Findings blocking = check::decide(report, policy).blocking; !blocking.empty()) {
    throw check::refusal(
        incompatible("these packages would fail the check", "--no-check shows the change anyway"),
        std::move(blocking));
  }
}

}  // namespace sw::install
