#include "check/fixes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/findings/wording.hpp"
#include "check/imports/roots.hpp"
#include "check/package_source.hpp"
#include "util/ranges.hpp"

namespace sw::check {
namespace {

bool can_install(const Installation& installation) {
  return !installation.options.standalone && !installation.layout.is_native;
}

// Returns nothing unless the source is known to be had. A framework has other builds to choose
// from.
std::optional<python::Requirement> source_to_build(const Installation& installation,
                                                   const Package& package) {
  if (!package.version || installation.catalog.package(package.name) != nullptr) {
    return std::nullopt;
  }
  if (const auto source = direct_source_of(installation, package)) {
    if (source->is_archive) {
      return std::nullopt;
    }
    return python::Requirement{.name = package.name, .url = source->url};
  }
  if (installation.catalog.recipes(package.name).empty()) {
    return std::nullopt;
  }
  return python::Requirement{
      .name = package.name,
      .specifier = python::Specifier::parse("==" + package.version->without_local().text())};
}

// The catalog's packages are known to be the real ones on an index, wherever this copy came from.
std::optional<python::Requirement> with_direct_url(const Installation& installation,
                                                   python::Requirement requirement) {
  const Package* package = installation.inventory.find(requirement.name);
  if (package == nullptr || installation.catalog.package(requirement.name) != nullptr) {
    return std::nullopt;
  }
  const auto source = direct_source_of(installation, *package);
  if (!source) {
    return std::nullopt;
  }
  requirement.url = source->url;
  return requirement;
}

Constrain replacing(const Installation& installation, const std::vector<const Package*>& packages) {
  Constrain fix;
  for (const Package* package : packages) {
    if (package->version && std::ranges::count(fix.unfit, package->name, &Release::name) == 0) {
      fix.unfit.push_back(release_of(*package));
      if (!fix.direct) {
        fix.direct = with_direct_url(installation, {.name = package->name});
      }
    }
  }
  return fix;
}

// A newer release most likely needs newer ones of what this release caps. An install frees exact
// pins by itself, and a framework is too large to move on a guess.
Strings held_dependencies(const Installation& installation, std::vector<const Package*> packages) {
  Strings held;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    for (const auto& need : needs_of(installation, *packages[i])) {
      const Package* other = installation.inventory.find(need.name);
      if (!is_met(need, other) || !need.specifier.has_upper_bound() ||
          std::ranges::count(packages, other) > 0 ||
          installation.catalog.package(need.name) != nullptr ||
          direct_source_of(installation, *other)) {
        continue;
      }
      packages.push_back(other);
      if (other->installer != "stackwright" && !python::has_patched_files(other->installer) &&
          !need.specifier.pin(true)) {
        held.push_back(other->name);
      }
    }
  }
  return held;
}

// Returns the installed packages that accept no release of `name` in `range`.
std::vector<const Package*> packages_against(const Installation& installation,
                                             const std::string& name,
                                             const python::Specifier& range) {
  std::vector<const Package*> against;
  for (const Package& package : installation.inventory.packages()) {
    if (std::ranges::any_of(needs_of(installation, package), [&](const auto& need) {
          return need.name == name && !range.intersection(need.specifier).can_be_met();
        })) {
      against.push_back(&package);
    }
  }
  return against;
}

}  // namespace

Release release_of(const Package& package) {
  return {package.name, package.version};
}

Place place_of(const Installation& installation) {
  const target::Machine& target = installation.target;
  const PrefixLayout& layout = installation.layout;
  Place place{
      .python = layout.python.empty() ? path_in(layout.prefix, "bin/python") : layout.python,
      .gpus = target.gpus,
      .driver = target.driver};
  if (can_install(installation)) {
    place.prefix = layout.prefix;
    place.manifest_entries = installation.options.settings.manifest_entries;
  }
  if (!target.runs_on_this_system()) {
    place.glibc = target.glibc;
  }
  if (installation.system.arch() != this_machine_arch()) {
    place.arch = installation.system.arch();
  }
  return place;
}

Fixes fix_ranges(const Installation& installation, std::vector<python::Requirement> ranges) {
  Constrain fix{.ranges = std::move(ranges)};
  for (const auto& range : fix.ranges) {
    if (!fix.direct) {
      fix.direct = with_direct_url(installation, range);
    }
  }
  return {std::move(fix)};
}

Fixes fix_other_release(const Installation& installation,
                        const std::vector<const Package*>& packages) {
  Constrain fix = replacing(installation, packages);
  fix.held = held_dependencies(installation, packages);
  return {std::move(fix)};
}

Fixes fix_needed_ranges(const Installation& installation, std::vector<python::Requirement> ranges,
                        const std::vector<const Package*>& consumers) {
  python::Requirement needed{.name = ranges.front().name};
  for (const auto& range : ranges) {
    needed.specifier = needed.specifier.intersection(range.specifier);
  }
  const Package* provider = installation.inventory.find(needed.name);
  const auto against = packages_against(installation, needed.name, needed.specifier);
  if (against.empty() || provider == nullptr || !provider->version) {
    return fix_ranges(installation, std::move(ranges));
  }
  const auto newer = python::Specifier::parse(">" + provider->version->without_local().text());
  if (needed.specifier.intersection(newer).can_be_met()) {
    Fixes fixes = fix_other_release(installation, against);
    auto& fix = std::get<Constrain>(fixes.front());
    fix.direct = fix.direct ? fix.direct : with_direct_url(installation, needed);
    fix.ranges = std::move(ranges);
    fix.contesting = transformed(against, &Package::name);
    std::erase(fix.held, needed.name);
    return fixes;
  }
  Fixes fixes = {Manual{"correct the code"}};
  if (std::ranges::any_of(consumers, [](const auto* each) { return each->version.has_value(); })) {
    fixes = fix_other_release(installation, consumers);
    auto& fix = std::get<Constrain>(fixes.front());
    fix.contested_ranges = {needed};
    fix.contesting = transformed(against, &Package::name);
  }
  if (needed.specifier.can_be_met()) {
    Strings names;
    std::ranges::transform(against, std::back_inserter(names), &Package::name);
    fixes.emplace_back(Manual{
        fmt::format("install {} with older releases of {}", needed.text(), first_few(names))});
  }
  return fixes;
}

Fixes fix_other_build(const Installation& installation, const std::vector<const Package*>& packages,
                      const std::string& otherwise) {
  Constrain fix = replacing(installation, packages);
  if (fix.unfit.empty() || !can_install(installation)) {
    return {Manual{otherwise.empty() ? "rebuild it for this target" : otherwise}};
  }
  const Package& first = *packages.front();
  fix.owned_by_conda = first.installer == "conda";
  fix.source = source_to_build(installation, first);
  const bool has_way_out =
      fix.owned_by_conda || fix.source || installation.catalog.package(first.name) != nullptr;
  if (has_way_out || otherwise.empty()) {
    return {std::move(fix)};
  }
  return {std::move(fix), Manual{otherwise}};
}

Fixes fix_cuda_major(const Installation& installation, const Package& package,
                     const Strings& others, int cuda_major) {
  Constrain fix{.cuda_major = cuda_major};
  for (const auto& name : others) {
    const catalog::PackageFacts* facts = installation.catalog.package(name);
    if (facts != nullptr && facts->role == catalog::PackageFacts::Role::Framework) {
      fix.unfit.push_back(release_of(*installation.inventory.find(name)));
    }
  }
  if (fix.unfit.empty() || !can_install(installation) || package.installer == "conda" ||
      installation.catalog.package(package.name) != nullptr) {
    return {};
  }
  return {std::move(fix)};
}

std::map<std::string, Strings> system_packages_for(const catalog::Catalog& catalog,
                                                   const Strings& sonames) {
  std::map<std::string, Strings> packages;
  const auto tables = catalog.tables("system-packages");
  for (const auto& soname : sonames) {
    std::map<std::string, std::string> names;
    for (const auto& table : tables) {
      for (const auto& [pattern, row] : table.entries()) {
        row.allow_only({"apt", "dnf", "conda", "source"});
        for (const char* manager : {"apt", "dnf", "conda"}) {
          if (matches_glob(pattern, soname) && row.find(manager)) {
            names[manager] = row.text_at(manager);
          }
        }
      }
    }
    for (const auto& [manager, name] : names) {
      add_once(packages[manager], name);
    }
  }
  return packages;
}

Fixes fix_reinstall(const Installation& installation, const Package& package) {
  if (package.sdk) {
    return {Manual{"delete the file, and install or sync again"}};
  }
  if (!package.version || !can_install(installation)) {
    return {Manual{"download, copy or build it again"}};
  }
  return {reinstall_from_origin(installation, package)};
}

Fixes fix_drop_library_path(const Installation& installation, const std::string& folder) {
  Strings rest = installation.system.library_path();
  std::erase(rest, folder);
  return {SetEnv{"LD_LIBRARY_PATH", std::move(rest)}};
}

}  // namespace sw::check
