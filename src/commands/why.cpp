#include "commands/why.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "build/plan/history.hpp"
#include "commands/why_sdk.hpp"
#include "install/locking/locked_project.hpp"
#include "resolve/explain/prebuilt.hpp"
#include "resolve/survey.hpp"
#include "util/ranges.hpp"

namespace sw::commands {
namespace {

struct FoundLock {
  project::Lockfile lock;
  std::string source;
};

bool describes_another_target(const install::TargetOptions& options,
                              const target::TargetSpec& target, const project::Lockfile& lock) {
  if (!lock.target) {
    return false;
  }
  const Json locked = lock.target->to_json();
  const Json wanted = (options.name_or_file.empty() ? options.flags : target).to_json();
  return std::ranges::any_of(Strings{"gpus", "driver", "glibc", "arch", "cuda", "cudnn"},
                             [&](const auto& key) {
                               return wanted.contains(key) &&
                                      wanted.at(key) != locked.value(key, Json());
                             }) ||
         (options.flags.python && lock.target->python &&
          !lock.target->python->starts_with(*options.flags.python));
}

// For a package in the environment that no resolution of ours chose.
std::optional<Explanation> explain_external(const std::string& name, const fs::path& prefix,
                                            const host::Host& host) {
  if (!fs::exists(prefix / "bin/python3")) {
    return std::nullopt;
  }
  const python::Interpreter python = host.python_at(prefix / "bin/python3");
  const std::vector<env::InstalledPackage> installed = env::list_installed(python);
  const auto package =
      std::ranges::find_if(installed, [&](const auto& each) { return each.metadata.name == name; });
  if (package == installed.end()) {
    return std::nullopt;
  }
  Explanation explanation{.package = {.name = name, .version = package->metadata.version},
                          .source = display_path(prefix),
                          .newer_are_known = false};
  explanation.wanted_because.push_back(
      fmt::format("{} installed it, and it is kept unless you name it in `install`",
                  package->installer.empty() ? "something else" : package->installer));
  const auto markers = python::MarkerEnvironment::of_cpython(
      python.version, target::Machine::of(host.system()).arch);
  for (const auto& other : installed) {
    for (const auto& requirement : other.metadata.requirements_for(markers)) {
      if (requirement.name == name) {
        explanation.wanted_because.push_back(fmt::format("{} {} needs {}{}", other.metadata.name,
                                                         other.metadata.version.text(), name,
                                                         requirement.specifier.text()));
      }
    }
  }
  return explanation;
}

Error not_in_lock(const std::string& name, const FoundLock& found) {
  const Strings names = transformed(found.lock.packages, &project::LockedPackage::name);
  const auto nearest = nearest_match(name, names);
  return bad_input(fmt::format("{} is not in {}", name, found.source),
                   nearest
                       ? fmt::format("did you mean `{}`?", *nearest)
                       : fmt::format("`stackwright compat {}` lists its releases that fit", name));
}

Explanation explain_from(const FoundLock& found, const std::string& name,
                         const resolve::Problem& problem, resolve::Survey& survey,
                         Reporter& reporter) {
  const project::Lockfile& lock = found.lock;
  Explanation explanation{*lock.find(name), found.source};
  for (const auto& request : problem.requests) {
    if (request.name == name) {
      explanation.wanted_because.push_back("you asked for " + request.display());
    }
  }
  for (const auto& learned : lock.learned) {
    if (learned.holds_for(name)) {
      explanation.wanted_because.push_back(
          fmt::format("a repair requires {}: {}", learned.demand(), learned.reason));
    }
  }
  const auto activity = reporter.begin_activity("Reading the releases of " + name);
  try {
    for (const auto& [package, demand] : survey.demands_on(lock, name)) {
      explanation.wanted_because.push_back(fmt::format("{} needs {}", package, demand.display()));
    }
    explanation.newer = survey.newer_releases(lock, name);
    explanation.newer_are_known = !explanation.package.is_direct();
  } catch (const Error& cause) {
    reporter.warning(fmt::format("showing only what was recorded: {}", cause.what()));
    explanation.newer_are_known = false;
    std::ranges::copy_if(lock.rejections, std::back_inserter(explanation.newer),
                         [&](const project::Rejection& each) { return each.package == name; });
  }
  return explanation;
}

// Returns the manifest's lock, or else the environment's record.
std::optional<FoundLock> find_lock(const install::ChangeOptions& options,
                                   const install::Session& session) {
  const project::Project& project = session.project();
  const fs::path prefix = options.environment.prefix(project);
  const auto record = install::EnvironmentRecord::read(prefix, project.catalog);
  if (!options.environment.root && !options.environment.system) {
    std::string name = options.target.name_or_file;
    if (name.empty() && project.target_names().size() > 1) {
      name = record.target()
                 ? record.target()->name
                 : install::choose_manifest_target(project, options.target.flags, session.host());
    }
    const auto* named = project.manifest ? project.manifest->find_target(name) : nullptr;
    const fs::path file =
        project.lock_file(named != nullptr ? named->target : target::TargetSpec());
    if (fs::exists(file) && (project.manifest || !record.exists())) {
      return FoundLock{project::Lockfile::read(file, project.catalog), display_path(file)};
    }
  }
  if (!record.exists()) {
    return std::nullopt;
  }
  return FoundLock{record.as_lock(), display_path(prefix)};
}

Explanation explain_version(const std::string& name, std::optional<FoundLock> found,
                            const install::TargetOptions& options,
                            const install::Session& session) {
  const project::Project& project = session.project();
  const auto recorded = found ? found->lock.target : std::nullopt;
  target::TargetSpec spec =
      session.choose_target(install::with_sole_target(options, project, recorded), recorded);
  const bool is_hypothetical = !found || describes_another_target(options, spec, found->lock);
  std::vector<python::Requirement> requests;
  if (!is_hypothetical) {
    spec = recorded.value_or(spec);
    std::ranges::transform(found->lock.requests, std::back_inserter(requests),
                           python::Requirement::parse);
  } else if (project.manifest) {
    requests = project.manifest->requirements;
  } else {
    requests = {{.name = name}};
  }
  install::TargetSession target(session, session.resolve_target(spec, {options.python_executable}),
                                {.only_looking = true}, requests);
  const resolve::Problem problem = target.problem({.requirements = requests}, target.target());
  if (found) {
    target.router().keep_indexes_of(found->lock);
  }
  if (is_hypothetical) {
    found = {target.resolve({problem}), "what would be chosen"};
  }
  if (auto sdk = explain_sdk(name, found->lock, found->source, project.catalog)) {
    return *sdk;
  }
  if (found->lock.find(name) == nullptr) {
    throw not_in_lock(name, *found);
  }
  resolve::Survey survey(problem, session.catalog(), *target.clients().index, session.cache());
  Explanation explanation = explain_from(*found, name, problem, survey, session.reporter());
  if (const project::LockedPackage& package = explanation.package; package.is_prebuilt()) {
    explanation.wanted_because.push_back(resolve::describe_prebuilt(
        package, catalog::find_publisher(name, package.publisher, project.catalog)));
  }
  return explanation;
}

BuildExplanation explain_build(const std::string& name, const project::Lockfile& lock,
                               const install::ChangeOptions& options,
                               const install::Session& session) {
  BuildExplanation explanation;
  const std::string target_name = lock.target ? lock.target->name : "";
  if (const auto last =
          build::BuildHistory::read(name, {session.cache(), session.project().root, target_name})) {
    explanation.last_causes = last->causes;
    explanation.last_was_built = last->was_built;
  }
  if (session.project().manifest) {
    install::ChangeOptions named = options;
    if (named.target.name_or_file.empty()) {
      named.target.name_or_file = target_name;
    }
    install::LockedProject locked(named, session);
    if (contains(locked.builds().use(locked.lock()), name)) {
      explanation.now = locked.builds().report({name}).back();
    }
  }
  return explanation;
}

}  // namespace

std::vector<project::LearnedConstraint> learned_constraints(const install::ChangeOptions& options,
                                                            const install::Session& session) {
  const auto found = find_lock(options, session);
  if (!found) {
    throw bad_input(
        "there is no lock here, and no environment that stackwright has changed",
        "run `stackwright install` or `stackwright sync` first, or name one with --env");
  }
  return found->lock.learned;
}

Explanation explain_package(const std::string& name, const install::ChangeOptions& options,
                            const install::Session& session) {
  const auto found = find_lock(options, session);
  const project::LockedPackage* entry = found ? found->lock.find(name) : nullptr;
  const project::LockedBuild* build = found ? found->lock.find_build(name) : nullptr;
  const bool has_build = build != nullptr && !build->sdk;
  const bool names_target = options.target.flags.gpus || !options.target.name_or_file.empty();

  std::optional<Explanation> explanation;
  if (has_build && build->package.is_direct()) {
    explanation = {.package = build->package, .source = found->source, .newer_are_known = false};
  } else if ((entry == nullptr || !entry->has_files()) && !names_target) {
    explanation =
        explain_external(name, options.environment.prefix(session.project()), session.host());
  }
  if (!explanation) {
    explanation = explain_version(name, found, options.target, session);
  }
  const bool is_sdist =
      entry != nullptr && entry->wheels.empty() && entry->source_archive() != nullptr;
  if (has_build || is_sdist) {
    explanation->build = explain_build(name, found->lock, options, session);
  }
  return *explanation;
}

}  // namespace sw::commands
