// A failure counts only if the user's imports reach it. So each fact also names the requested
// releases that led to the failing file, and is recalled only where they are requested again.

#include "install/repair/memory.hpp"

#include <algorithm>

#include "util/fs/files.hpp"
#include "util/hash.hpp"
#include "util/ranges.hpp"
#include "util/toml_writer.hpp"

namespace sw::install {
namespace {

// Another release of stackwright may judge differently, and so may other settings of the check.
std::string circumstances_digest(target::Target target, const project::CheckSettings& settings) {
  target.python = target.python.truncated(2);
  return sha256_hex(join({"learned", STACKWRIGHT_VERSION, target.spec().to_json().dump(),
                          settings.to_json().dump(), join(settings.imports, " ")},
                         "\n"));
}

// The hash is an index's word, so it is not fit for a path as it stands.
std::string folder_name_of(const project::LockedPackage& package) {
  const net::Artifact* file = package.only_file();
  return file != nullptr && !file->sha256().empty() ? sha256_hex(file->sha256()) : "";
}

bool depends_on(const project::LockedPackage& package, const std::string& name,
                const project::Lockfile& lock) {
  Strings all = package.dependencies;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (const project::LockedPackage* dependency = lock.find(all[i])) {
      for (const auto& more : dependency->dependencies) {
        add_once(all, more);
      }
    }
  }
  return contains(all, name);
}

Strings requesters_of(const std::string& name, const project::Lockfile& lock) {
  Strings requesters;
  for (const auto& request : lock.requests) {
    const project::LockedPackage* requested = lock.find(python::Requirement::parse(request).name);
    if (requested == nullptr) {
      continue;
    }
    if (requested->name == name) {
      return {requested->display()};
    }
    if (depends_on(*requested, name, lock)) {
      add_once(requesters, requested->display());
    }
  }
  return requesters;
}

}  // namespace

RepairMemory::RepairMemory(const cache::Cache& cache, const target::Target& target,
                           const project::CheckSettings& settings)
    : folder_(cache.folder(cache::Folder::Incompatibilities) /
              circumstances_digest(target, settings)),
      builds_(cache, target, settings.allowed),
      with_own_gpus_(transformed(settings.own_gpus, [](const auto& each) { return each.first; })) {}

void RepairMemory::remember(const resolve::Rejection& rejection, const check::Finding& finding,
                            const project::Lockfile& failing) const {
  // What is missing here, a stack with one more package might supply.
  if ((finding.involved.empty() && !finding.is_about_target()) ||
      contains(with_own_gpus_, rejection.package)) {
    return;
  }
  std::string own;
  Strings neighbours;
  for (const auto& name : finding.packages()) {
    const project::LockedPackage* package = failing.find(name);
    if (package == nullptr || (package->wheels.empty() && !package->is_prebuilt())) {
      return;
    }
    (name == rejection.package ? own : neighbours.emplace_back()) = package->only_file()->sha256();
  }
  builds_.remember(own, neighbours, rejection.reason);
}

void RepairMemory::remember(const project::LearnedConstraint& learned,
                            const project::Lockfile& failing) const {
  const std::string name = folder_name_of(*failing.find(learned.failed->name));
  if (name.empty()) {
    return;
  }
  Json fact = learned.to_json();
  fact["requesters"] = requesters_of(learned.failed->name, failing);
  const std::string text = format_toml(fact);
  try {
    replace_file(folder_ / name / (sha256_hex(text) + ".toml"), text);
  } catch (const Error&) {
    return;  // A cache that cannot be written to still serves.
  }
}

LearnedConstraints RepairMemory::recall(const project::Lockfile& lock) const {
  LearnedConstraints recalled;
  if (list_folder(folder_).empty()) {
    return recalled;
  }
  for (const auto& package : lock.packages) {
    const std::string name = folder_name_of(package);
    for (const auto& file : name.empty() ? std::vector<fs::path>() : list_folder(folder_ / name)) {
      try {
        const TomlValue fact = TomlValue::read(file);
        const Strings present = requesters_of(package.name, lock);
        if (std::ranges::all_of(fact.texts_at("requesters"),
                                [&](const auto& each) { return contains(present, each); })) {
          recalled.push_back(project::LearnedConstraint::from_toml(fact));
        }
      } catch (const Error&) {
        continue;  // The check finds again what a damaged file said.
      }
    }
  }
  return recalled;
}

}  // namespace sw::install
