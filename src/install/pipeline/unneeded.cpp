#include "install/pipeline/unneeded.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "env/recovery/power_loss.hpp"
#include "util/ranges.hpp"

namespace sw::install {

std::optional<int> cuda_series_of(const std::string& name,
                                  const std::optional<python::Version>& version,
                                  const catalog::Catalog& catalog) {
  using enum catalog::PackageFacts::VersionedAs;
  if (const catalog::PackageFacts* facts = catalog.package(name)) {
    if (facts->cuda_major) {
      return facts->cuda_major;
    }
    if (version && (facts->versioned_as == Cuda || facts->versioned_as == CudaMajor)) {
      return version->major();
    }
  }
  for (const auto& table : catalog.tables("series")) {
    for (const auto& [major, patterns] : table.entries()) {
      if (matches_any_glob(table.texts_at(major), name)) {
        return parse_number(major);
      }
    }
  }
  return std::nullopt;
}

namespace {

const project::LockedPackage* find_wanted(const Plan& plan, const std::string& name) {
  return find_by(plan.wanted, name, &project::LockedPackage::name);
}

}  // namespace

void keep_unneeded(Plan& plan, const project::Lockfile& lock, const EnvironmentState& state,
                   const catalog::Catalog& catalog, const Strings& failing) {
  if (plan.remove.empty()) {
    return;
  }
  // A lock states its series only if the target has a GPU.
  std::set<std::optional<int>> in_use;
  for (const auto& package : plan.wanted) {
    in_use.insert(lock.cuda_series ? lock.cuda_series->cuda
                                   : cuda_series_of(package.name, package.version, catalog));
  }
  Strings candidates;
  for (const auto& package : plan.remove) {
    const std::string& name = package.metadata.name;
    if (!package.is_ours() || package.origin == env::kDamagedOrigin || contains(failing, name) ||
        find_wanted(plan, name) != nullptr) {
      continue;
    }
    const auto series = cuda_series_of(name, package.metadata.version, catalog);
    const bool is_left = series && !in_use.contains(series);
    (is_left ? candidates : plan.unneeded).push_back(name);
  }
  // What stays keeps the libraries that it needs. The list grows as it is read.
  for (std::size_t next = 0; next < plan.unneeded.size(); ++next) {
    for (const auto& requirement : state.find(plan.unneeded[next])->metadata.requirements) {
      if (std::erase(candidates, requirement.name) > 0) {
        plan.unneeded.push_back(requirement.name);
      }
    }
  }
  std::erase_if(plan.remove, [&](const env::InstalledPackage& package) {
    return contains(plan.unneeded, package.metadata.name);
  });
}

void warn_of_broken_requirements(const Plan& plan, const EnvironmentState& state,
                                 const python::WheelPlatform& platform, Reporter& reporter) {
  const auto markers = python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
  for (const auto& name : plan.unneeded) {
    for (const auto& requirement : state.find(name)->metadata.requirements_for(markers)) {
      for (const auto& [package, origin, requested] : plan.add) {
        if (package.name == requirement.name && package.version &&
            !requirement.specifier.admits(*package.version)) {
          reporter.warning(fmt::format(
              "{0} needs {1}, and now has {2}; nothing else needs {0}, so upgrade or uninstall it",
              name, requirement.display(), package.display()));
        }
      }
    }
  }
}

bool drop_unneeded_at_fault(const Plan& plan, const std::vector<check::Finding>& blocking,
                            Strings& failing, Reporter& reporter) {
  const std::size_t before = failing.size();
  for (const auto& finding : blocking) {
    const Strings parties = finding.packages();
    const auto culprit = std::ranges::find_first_of(parties, plan.unneeded);
    if (culprit != parties.end() && !contains(failing, *culprit)) {
      failing.push_back(*culprit);
      reporter.warning(
          fmt::format("removing {}, which nothing needs and which would fail the check: {}",
                      *culprit, finding.headline()));
    }
  }
  return failing.size() > before;
}

}  // namespace sw::install
