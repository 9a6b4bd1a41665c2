#include "workflow/locking.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "workflow/python_choice.hpp"
#include "workflow/sources.hpp"

namespace sw {
namespace {

// The values of a target that bear on which files are chosen.
Json resolved_values(Target target) {
  target.system.reset();
  target.cpu.reset();
  if (target.python) {
    target.python = target.python->truncated(2);
  }
  return target.to_json();
}

}  // namespace

ProjectLock::ProjectLock(const Project& project, const TargetOptions& options) : project_(project) {
  const Manifest& manifest = project.require_manifest();
  const auto* named = manifest.find_target(options.name_or_file);
  file_ = project.lock_file(named != nullptr ? named->target : Target());
  if (fs::exists(file_)) {
    existing_ = Lock::read(file_, project.catalog);
  }
  std::optional<Target> recorded;
  if (existing_ && existing_->target && existing_->target->name.empty()) {
    recorded = existing_->target;
    if (manifest.python) {
      recorded->python.reset();
    }
  }
  target_ = choose_target(options, project, recorded);
  Target from_manifest{.python = manifest.python};
  from_manifest.credit(std::string(Manifest::kFileName));
  target_.fill_from(from_manifest);
  if (options.python_executable) {
    target_.python.reset();
  }
}

std::vector<Requirement> ProjectLock::requirements() const {
  std::vector<Requirement> all = project_.manifest->requirements;
  if (const auto* named = project_.manifest->find_target(target_.name)) {
    all.insert(all.end(), named->requirements.begin(), named->requirements.end());
  }
  return all;
}

std::string ProjectLock::inputs_digest() const {
  const Manifest& manifest = *project_.manifest;
  Strings inputs = {fmt::format("vendor-indexes {}", manifest.vendor_indexes)};
  for (const auto& requirement : requirements()) {
    std::string input = requirement.display();
    if (const auto path = requirement.url.starts_with("file:")
                              ? Url::parse(requirement.url).local_path()
                              : std::nullopt) {
      // The same wherever the project lies, and different once the package's own needs change.
      input = replace_all(input, requirement.url, path->lexically_relative(project_.root).string());
      input += fs::is_directory(*path) ? digest_project_metadata(*path) : to_hex(hash_file(*path));
    }
    inputs.push_back(input);
  }
  for (const auto& [name, settings] : manifest.packages) {
    inputs.push_back(
        Json({name, settings.skip, settings.cxx11_abi ? Json(*settings.cxx11_abi) : Json(),
              Target{.gpus = settings.gpus}.to_json()})
            .dump());
  }
  std::ranges::sort(inputs);
  return sha256_hex(join(inputs, "\n"));
}

Problem ProjectLock::problem(const SourceOptions& sources) const {
  Problem problem{
      .requests = requirements(), .target = target_, .vendor_indexes = sources.vendor_indexes};
  problem.take_settings(project_.manifest);
  for (const auto& package : existing_ ? existing_->packages : std::vector<LockedPackage>()) {
    if (package.version && !package.is_direct()) {
      problem.preferences[package.name] = *package.version;
    }
  }
  return problem;
}

std::optional<std::string> ProjectLock::staleness(bool declared_only) const {
  if (!existing_) {
    return "does not exist";
  }
  if (!existing_->target || existing_->inputs != inputs_digest()) {
    return fmt::format("does not match {} or its local projects as they are now",
                       Manifest::kFileName);
  }
  const Json then = resolved_values(*existing_->target);
  const Json then_declared = resolved_values(existing_->target->declared_part());
  const Json now = resolved_values(declared_only ? target_.declared_part() : target_);
  for (const auto& side : {now, then_declared}) {
    for (const auto& [key, value] : side.items()) {
      if (then.value(key, Json()) != now.value(key, Json())) {
        return fmt::format("was made for another target ({} differs)", key);
      }
    }
  }
  return std::nullopt;
}

Lock ProjectLock::stamp(Lock lock) const {
  lock.inputs = inputs_digest();
  lock.target->system.reset();
  return lock;
}

bool ProjectLock::write(const Lock& lock, bool dry_run) const {
  const std::string text = lock.to_toml(project_.root);
  const bool changes = try_read_file(file_) != text;
  if (changes && !dry_run) {
    replace_file(file_, text);
  }
  return changes;
}

Error stale_lock(const ProjectLock& lock, const std::string& cause) {
  return misfit(
      fmt::format("{} {}, and --locked forbids changing it", display_path(lock.file()), cause),
      "run `stackwright lock`");
}

std::vector<LockOutcome> lock_project(const ChangeOptions& options, bool locked,
                                      const Project& project, Reporter& reporter) {
  Strings names = {options.target.name_or_file};
  if (names[0].empty() && !project.require_manifest().targets.empty()) {
    names = project.target_names();
  }
  std::vector<LockOutcome> outcomes;
  std::vector<ProjectLock> locks;
  for (const auto& name : names) {
    TargetOptions target_options = options.target;
    target_options.name_or_file = name;
    ProjectLock& lock = locks.emplace_back(project, target_options);
    const Interpreter python = settle_python_without_environment(lock.target(), target_options);
    announce_target(lock.target(), reporter);
    const auto staleness = lock.staleness(locked);
    if (staleness && locked) {
      throw stale_lock(lock, *staleness);
    }
    if (!staleness && !options.upgrade && options.upgrade_packages.empty()) {
      outcomes.push_back({lock.file(), lock.existing(), *lock.existing()});
      continue;
    }
    Problem problem = lock.problem(options.sources);
    problem.free_threaded = python.free_threaded;
    release_pins(problem, options.upgrade, options.upgrade_packages);
    if (std::ranges::any_of(problem.settings, [](const auto& each) { return each.second.skip; })) {
      keep_skipped(problem, Destination(options.environment, project, true, reporter));
    }
    const Remote remote = Remote::open(options.sources, python.base_executable, problem.requests);
    outcomes.push_back({lock.file(), lock.existing(),
                        lock.stamp(resolve_and_report(problem, project, remote,
                                                      options.sources.cache_dir, reporter)),
                        true});
  }
  if (const fs::path single = project.lock_file(Target());
      project.target_names().size() > 1 && fs::exists(single)) {
    reporter.warning(fmt::format(
        "{} is no longer kept up to date, since each target has its own lock; delete it",
        display_path(single)));
  }
  // Only now, so that a target that fails leaves every lock as it was.
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    outcomes[i].changed = outcomes[i].changed && locks[i].write(outcomes[i].after, options.dry_run);
  }
  return outcomes;
}

}  // namespace sw
