#include <fmt/format.h>

#include <algorithm>

#include "check/fixes.hpp"
#include "check/rules.hpp"

#include "check/gpu/cuda_release.hpp"
#include "util/error.hpp"

namespace sw::check {
namespace {

const Code kFrameworkMismatch{"framework-mismatch", Topic::Mismatch};

struct OtherCuda {
  Release companion;
  python::Version companion_cuda;
  Release framework;
  python::Version framework_cuda;

  std::string describe(const Finding& /*finding*/) const {
    return fmt::format("{} is built for CUDA {} and {} for CUDA {}, which its import refuses",
                       companion.display(), companion_cuda.text(), framework.display(),
                       framework_cuda.text());
  }
};

struct ViolatedPins {
  Release package;
  std::vector<python::Requirement> pins;
  std::vector<Release> installed;

  std::string describe(const Finding& /*finding*/) const {
    Strings wanted;
    Strings present;
    std::ranges::transform(pins, std::back_inserter(wanted), &python::Requirement::text);
    std::ranges::transform(installed, std::back_inserter(present), &Release::display);
    return fmt::format(
        "{} requires {}, and the environment has {}\nno missing symbol was found, so it may still "
        "work",
        package.display(), first_few(wanted), first_few(present));
  }
};

bool is_explained(const Findings& findings, const Package& package, const Package& other) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.severity == Severity::Error && finding.package == package.name &&
           contains(finding.involved, other.name);
  });
}

bool requirement_applies(const Installation& installation, const python::Requirement& requirement) {
  try {
    const python::Version python =
        installation.layout.python_version.value_or(python::Version::of({3, 12}));
    return python::marker_holds(requirement.marker, python::MarkerEnvironment::of_cpython(
                                                        python, installation.system.arch()));
  } catch (const Error&) {
    return false;
  }
}

// Such packages compare their CUDA with their framework's when they are imported.
void compare_cuda(const Installation& installation, const Package& package, Findings& findings) {
  const Package* framework = installation.inventory.find(package.loading.same_cuda_as);
  if (framework == nullptr || package.natives.empty() ||
      is_explained(findings, package, *framework)) {
    return;
  }
  const catalog::PackageFacts* facts = installation.catalog.package(package.name);
  std::optional<python::Version> own;
  std::optional<python::Version> theirs;
  if (facts != nullptr && package.version && facts->needs_same_cuda_minor(*package.version)) {
    own = exact_cuda_of(installation, package);
    theirs = exact_cuda_of(installation, *framework);
  }
  const bool by_minor = own && theirs;
  if (!by_minor) {
    own = cuda_of(installation, package);
    theirs = cuda_of(installation, *framework);
  }
  const std::size_t parts = by_minor ? 2 : 1;
  if (own && theirs && own->truncated(parts) != theirs->truncated(parts)) {
    findings.push_back({.code = kFrameworkMismatch,
                        .package = package.name,
                        .file = package.natives.front().path,
                        .details = OtherCuda{release_of(package), own->truncated(parts),
                                             release_of(*framework), theirs->truncated(parts)},
                        .fixes = fix_other_build(installation, {&package, framework}),
                        .involved = {framework->name},
                        .subject = framework->name});
  }
}

}  // namespace

void find_framework_mismatches(const Evidence& evidence, Findings& findings) {
  const Installation& installation = evidence.installation;
  const auto is_compiled = [&](const Package& package) {
    return !package.natives.empty() || installation.catalog.package(package.name) != nullptr;
  };
  for (const auto& package : installation.inventory.packages()) {
    if (!is_compiled(package) || !installation.options.only_file.empty()) {
      continue;
    }
    compare_cuda(installation, package, findings);
    ViolatedPins violated{release_of(package)};
    Strings names;
    for (const auto& requirement : package.requirements) {
      const Package* other = installation.inventory.find(requirement.name);
      if (other != nullptr && other->version && is_compiled(*other) &&
          !requirement.specifier.admits(*other->version) &&
          requirement_applies(installation, requirement) &&
          !is_explained(findings, package, *other)) {
        violated.pins.push_back({.name = requirement.name, .specifier = requirement.specifier});
        violated.installed.push_back(release_of(*other));
        names.push_back(other->name);
      }
    }
    if (!names.empty()) {
      findings.push_back({.code = kFrameworkMismatch,
                          .severity = Severity::Warning,
                          .package = package.name,
                          .file = path_in(package.info_folder, "METADATA"),
                          .details = violated,
                          .fixes = fix_ranges(installation, violated.pins),
                          .involved = names,
                          .subject = names.front()});
    }
  }
}

}  // namespace sw::check
