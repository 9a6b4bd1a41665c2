// As in uv, a project's extras and groups are resolved together, so that each package has one
// version whichever of them are installed. One that does not fit the target, or the others, must
// not keep the rest from being locked: it is left out, and gets a lock of its own when it is asked
// for.
//
// The solver's answer does not say who needs what under which extra. So the graph is walked once
// for each part, and a wheel's metadata settles the edges that two parts may see differently.

#include "install/locking/shared_lock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "util/ranges.hpp"

namespace sw::install {
namespace {

using Requirements = std::vector<python::Requirement>;
using PackageNames = std::set<std::string>;

class NeedsWalker {
 public:
  NeedsWalker(const project::Lockfile& lock, const project::DeclaredProject& declared,
              TargetSession& target)
      : lock_(lock),
        index_(*target.clients().index),
        markers_(python::MarkerEnvironment::of_cpython(*lock.target->python, *lock.target->arch)) {
    for (const auto& package : lock.packages) {
      if (package.directory && declared.lists_needs_of(package.directory->path)) {
        listed_.insert(package.name);
      }
    }
  }

  // From here on, walks follow only those edges of these packages that the extras call for.
  void read_metadata_of(const PackageNames& names) {
    std::vector<net::Artifact> wheels;
    for (const auto& package : lock_.packages) {
      const bool leads_there = std::ranges::any_of(
          package.dependencies, [&](const std::string& name) { return names.contains(name); });
      if (!package.wheels.empty() && !package.dependencies.empty() &&
          (names.contains(package.name) || leads_there)) {
        wheels.push_back(package.wheels.front());
        examined_.insert(package.name);
      }
    }
    index_.prefetch_metadata(wheels);
  }

  PackageNames needed_by(Requirements pending) const {
    std::map<std::string, Strings> extras;
    while (!pending.empty()) {
      const python::Requirement wanted = std::move(pending.back());
      pending.pop_back();
      const project::LockedPackage* package = lock_.find(wanted.name);
      if (package == nullptr || !python::marker_holds(wanted.marker, markers_)) {
        continue;
      }
      const auto [entry, is_new] = extras.try_emplace(wanted.name);
      const std::size_t before = entry->second.size();
      for (const auto& extra : wanted.extras) {
        add_once(entry->second, extra);
      }
      if (is_new || entry->second.size() > before) {
        std::ranges::move(needs_of(*package, entry->second), std::back_inserter(pending));
      }
    }
    PackageNames names;
    for (const auto& [name, wanted] : extras) {
      names.insert(name);
    }
    return names;
  }

 private:
  // It stands for the extras that a package without known metadata may ask of another.
  static constexpr const char* kAnyExtra = "*";

  Requirements needs_of(const project::LockedPackage& package, const Strings& extras) const {
    Requirements needs;
    if (const auto* build = lock_.find_build(package.name)) {
      needs.push_back({.name = build->extends});
    }
    if (listed_.contains(package.name)) {
      return needs;
    }
    const python::Metadata unknown;
    const auto* known =
        examined_.contains(package.name) ? &index_.metadata(package.wheels.front()) : nullptr;
    const python::Metadata& metadata = known != nullptr && *known ? **known : unknown;
    const Strings& chosen = contains(extras, kAnyExtra) ? metadata.extras : extras;
    for (auto& line : metadata.requirements_for(markers_.with_extras(chosen))) {
      if (line.name == package.name || contains(package.dependencies, line.name)) {
        line.marker.clear();
        needs.push_back(line);
      }
    }
    for (const auto& name : package.dependencies) {
      if (find_by(metadata.requirements, name, &python::Requirement::name) == nullptr) {
        needs.push_back({.name = name, .extras = {kAnyExtra}});
      }
    }
    return needs;
  }

  const project::Lockfile& lock_;
  index::PackageIndex& index_;
  python::MarkerEnvironment markers_;
  PackageNames listed_;    // local projects whose needs are among the requests already
  PackageNames examined_;  // whose metadata counts
};

// The packages that more than one of these reaches, if extras are disregarded.
PackageNames reached_twice(const NeedsWalker& walker, const std::vector<Requirements>& starts) {
  PackageNames once;
  PackageNames twice;
  for (const auto& start : starts) {
    for (const auto& name : walker.needed_by(start)) {
      if (!once.insert(name).second) {
        twice.insert(name);
      }
    }
  }
  return twice;
}

bool has_request(const Requirements& requirements, const std::string& text) {
  return std::ranges::any_of(requirements, [&](const python::Requirement& each) {
    return python::Requirement{each.name, each.extras, each.specifier}.text() == text;
  });
}

void mark_requests(project::Lockfile& lock, const Requirements& always,
                   const std::vector<project::DeclaredProject::Part>& parts) {
  for (auto& text : lock.requests) {
    project::ProjectParts askers;
    for (const auto& part : parts) {
      askers = has_request(part.requirements, text) ? askers.with(part.name) : askers;
    }
    const project::LockedPackage* package = lock.find(python::Requirement::parse(text).name);
    std::string marker = has_request(always, text) ? "" : askers.marker();
    if (askers.empty() && package != nullptr) {
      marker = package->marker;
    }
    text += marker.empty() ? "" : " ; " + marker;
  }
}

void mark_parts(project::Lockfile& lock, const project::DeclaredProject& declared,
                TargetSession& target) {
  std::vector<project::DeclaredProject::Part> parts = declared.parts;
  std::erase_if(parts, [&](const auto& each) { return !lock.parts.includes(each.name); });
  std::vector<Requirements> starts =
      transformed(parts, &project::DeclaredProject::Part::requirements);
  Requirements always = declared.dependencies;
  starts.push_back(always);

  NeedsWalker walker(lock, declared, target);
  walker.read_metadata_of(reached_twice(walker, starts));
  // What no part leads to is there for another reason, such as the target's CUDA.
  const PackageNames explained = walker.needed_by(declared.requirements_with(lock.parts));
  for (const auto& package : lock.packages) {
    if (!explained.contains(package.name)) {
      always.push_back({.name = package.name});
    }
  }
  const PackageNames unmarked = walker.needed_by(always);
  std::map<std::string, project::ProjectParts> needers;
  for (const auto& part : parts) {
    for (const auto& name : walker.needed_by(part.requirements)) {
      needers[name] = needers[name].with(part.name);
    }
  }
  for (auto& package : lock.packages) {
    package.marker = unmarked.contains(package.name) ? "" : needers[package.name].marker();
  }
  mark_requests(lock, declared.dependencies, parts);
}

// Throws what the network or the machine is at fault for, since that says nothing of the parts.
std::optional<project::Lockfile> try_resolving(const ResolveRequests& resolve,
                                               Requirements requests) {
  try {
    return resolve(std::move(requests));
  } catch (const Error& cause) {
    if (cause.kind() == Error::Kind::Fault) {
      throw;
    }
    return std::nullopt;
  }
}

project::Lockfile resolve_what_fits(const project::DeclaredProject& declared,
                                    const ResolveRequests& resolve, Reporter& reporter) {
  const project::ProjectParts all = declared.shared();
  project::ProjectParts covered = declared.selected.with({.groups = declared.default_groups});
  if (auto whole = covered.includes(all)
                       ? std::nullopt
                       : try_resolving(resolve, declared.requirements_with(all))) {
    whole->parts = all;
    return std::move(*whole);
  }
  project::Lockfile lock = resolve(declared.requirements_with(covered));
  for (const auto& part : all.singly()) {
    if (covered.includes(part)) {
      continue;
    }
    if (auto wider = try_resolving(resolve, declared.requirements_with(covered.with(part)))) {
      lock = std::move(*wider);
      covered = covered.with(part);
    } else {
      reporter.warning(
          fmt::format("{} cannot be locked with the rest for this target; `stackwright lock {}` "
                      "locks it separately, or says why it cannot",
                      part.display(), command_text(part.options())));
    }
  }
  lock.parts = covered;
  return lock;
}

}  // namespace

project::Lockfile resolve_shared_lock(const project::DeclaredProject& declared,
                                      const ResolveRequests& resolve, TargetSession& target) {
  project::Lockfile lock = resolve_what_fits(declared, resolve, target.session().reporter());
  lock.default_groups = declared.default_groups;
  if (!lock.parts.empty()) {
    mark_parts(lock, declared, target);
  }
  return lock;
}

std::string lock_variant_of(const project::DeclaredProject& declared) {
  const project::ProjectParts& selected = declared.selected;
  Strings words;
  for (const auto& extra : selected.extras) {
    words.push_back("extra-" + extra);
  }
  for (const auto& group : selected.groups) {
    if (!contains(declared.default_groups, group)) {
      words.push_back("group-" + group);
    }
  }
  for (const auto& group : declared.default_groups) {
    if (!contains(selected.groups, group)) {
      words.push_back("no-" + group);
    }
  }
  return join(words, "-");
}

}  // namespace sw::install
