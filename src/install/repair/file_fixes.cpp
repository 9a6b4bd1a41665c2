#include "install/repair/file_fixes.hpp"

#include <algorithm>

#include "check/inventory.hpp"
#include "env/conda_meta.hpp"
#include "install/environment/external_packages.hpp"
#include "python/record.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

// A need that comes only with an extra does not count.
bool is_required_by_others(const std::string& name, const EnvironmentState& state) {
  const auto is_it = [&](const python::Requirement& each) {
    return each.name == name && !contains(each.marker, "extra");
  };
  return std::ranges::any_of(state.installed, [&](const env::InstalledPackage& other) {
    return other.metadata.name != name && std::ranges::any_of(other.metadata.requirements, is_it);
  });
}

bool can_be_built_again(const std::string& name, const EnvironmentState& state) {
  const env::InstalledPackage* package = state.find(name);
  const project::LockedBuild* build = state.record.as_lock().find_build(name);
  return package != nullptr && package->is_ours() && build != nullptr &&
         (!build->package.directory || fs::exists(build->package.directory->path));
}

Strings faulty_builds(const check::Findings& findings, const EnvironmentState& state) {
  Strings names;
  for (const check::Finding& finding : findings) {
    if (finding.severity == check::Severity::Error && finding.may_pass_with_other_build() &&
        can_be_built_again(finding.package, state)) {
      add_once(names, finding.package);
    }
  }
  return names;
}

}  // namespace

const python::Requirement* FileFixes::find(const std::string& name) const {
  return find_by(reinstall, name, &python::Requirement::name);
}

Strings FileFixes::reinstalled_names() const {
  return transformed(reinstall, &python::Requirement::name);
}

Strings packages_of_others(const EnvironmentState& state, const catalog::Catalog& catalog) {
  // Many of conda's packages name the pip that built them as their installer.
  const std::set<std::string> of_conda = env::metadata_folders_of_conda(state.prefix);
  Strings names;
  for (const auto& package : state.installed) {
    if (python::has_patched_files(package.installer) || is_vendor_build(package, catalog) ||
        of_conda.contains(package.info_path.filename())) {
      names.push_back(package.metadata.name);
    }
  }
  return names;
}

bool is_cured_by_reinstalling(const check::Finding& finding) {
  const auto* fix = finding.fix<check::Reinstall>();
  // Two builds of one binary never both work, whereas a lesser change of files may be the user's.
  const bool mixes_binaries = finding.fix<check::Remove>() != nullptr && !finding.allowed &&
                              check::is_shared_object_name(leaf_of(finding.file));
  return fix != nullptr && !python::has_patched_files(fix->installer) &&
         (finding.severity == check::Severity::Error || mixes_binaries);
}

FileFixes join_file_fixes(const check::Findings& findings, const EnvironmentState& state,
                          const catalog::Catalog& catalog) {
  FileFixes fixes{.rebuild = faulty_builds(findings, state)};
  if (std::ranges::none_of(findings, is_cured_by_reinstalling)) {
    return fixes;
  }
  const Strings of_others = packages_of_others(state, catalog);
  const auto is_out_of_reach = [&](const std::string& name) {
    return state.find(name) == nullptr || contains(of_others, name);
  };
  for (const check::Finding& finding : findings) {
    if (!is_cured_by_reinstalling(finding)) {
      continue;
    }
    const auto& fix = *finding.fix<check::Reinstall>();
    const std::string& name = fix.package.name;
    const auto* removal = finding.fix<check::Remove>();
    Strings rivals = removal != nullptr ? removal->packages : Strings();
    std::erase(rivals, name);
    const auto must_stay = [&](const std::string& rival) {
      return is_out_of_reach(rival) || fixes.find(rival) != nullptr ||
             (finding.severity != check::Severity::Error && is_required_by_others(rival, state));
    };
    if (is_out_of_reach(name) || contains(fixes.remove, name) ||
        std::ranges::any_of(rivals, must_stay)) {
      continue;
    }
    append(fixes.remove, rivals);
    if (fixes.find(name) == nullptr) {
      fixes.reinstall.push_back(fix.same_files);
    }
  }
  return fixes;
}

}  // namespace sw::install
