#include "workflow/apply.hpp"

#include <fmt/format.h>

#include "base/stopwatch.hpp"
#include "host/machine.hpp"
#include "workflow/sources.hpp"

namespace sw {

WheelPlatform Applier::platform() const {
  const Interpreter& python = destination_.python();
  return {python.version, python.free_threaded, *target_.arch, *target_.glibc};
}

void Applier::require_writable_here() const {
  if (const std::string here = *detect_system().arch; here != target_.arch) {
    throw bad_input(fmt::format("an environment for {} cannot be made on {}", *target_.arch, here),
                    "make a lock here, and run `stackwright sync` on the target");
  }
  if (destination_.python().externally_managed && !options_.break_system_packages) {
    throw bad_input(fmt::format("the Python in {} is managed by the system's package manager",
                                destination_.prefix().string()),
                    "install into a .venv, or pass --break-system-packages");
  }
}

EnvironmentChange Applier::fetch(ChangePlan& plan, Store& store) const {
  WheelSupplier supplier(remote_, store, options_.sources.cache_dir, platform(), reporter_);
  std::vector<Artifact> artifacts;
  artifacts.reserve(plan.add.size());
  for (const auto& addition : plan.add) {
    artifacts.push_back(supplier.wheel_for(addition.package, addition.origin));
  }
  EnvironmentChange change{.python = destination_.python(),
                           .create_venv = destination_.is_new(),
                           .remove = plan.remove,
                           .compile_bytecode = options_.compile_bytecode};
  std::vector<StoredWheel> wheels = store.fetch_wheels(artifacts);
  for (std::size_t i = 0; i < wheels.size(); ++i) {
    auto& [package, origin, requested] = plan.add[i];
    const auto wheel = WheelName::try_parse(wheels[i].file_name);
    if (!wheel || wheel->name != package.name) {
      throw bad_input(
          fmt::format("the lock's entry for {} gives {}", package.name, wheels[i].file_name),
          "make the lock again");
    }
    package.version = wheel->version;
    change.add.push_back({std::move(wheels[i]), origin, requested, direct_url_of(package)});
  }
  return change;
}

std::string Applier::record_text(const Lock& lock, const ChangePlan& plan) const {
  Lock record = lock;
  record.target = target_;
  record.packages = plan.wanted;
  record.inputs.clear();
  if (record.requests.empty()) {
    // Someone else's lock does not say what was asked for, so all of it has to stay.
    std::ranges::transform(plan.wanted, std::back_inserter(record.requests), &LockedPackage::name);
  }
  return record.to_toml(bookkeeping_folder(destination_.prefix()));
}

ChangeOutcome Applier::apply(Lock lock, const ResolveAgain& /*resolve_again*/) {
  ChangePlan plan = plan_change(lock, destination_, platform(), options_.keep, project_.catalog);
  for (const auto& note : plan.notes) {
    reporter_.note(note);
  }
  const std::string record = record_text(lock, plan);
  const auto old_record =
      try_read_file(bookkeeping_folder(destination_.prefix()) / kEnvironmentRecord);
  if (options_.dry_run || (plan.empty() && old_record == record)) {
    return {destination_.prefix(), lock, plan};
  }
  require_writable_here();
  const Stopwatch fetching;
  Store store(options_.sources.cache_dir, remote_.http, reporter_);
  EnvironmentChange change = fetch(plan, store);
  if (!plan.add.empty()) {
    reporter_.status(
        fmt::format("Prepared {} in {}", count_of(plan.add.size(), "package"), fetching.text()));
  }
  change.bookkeeping[kEnvironmentRecord] = record;
  Transaction transaction(std::move(change), reporter_);
  transaction.commit();
  return {destination_.prefix(), lock, plan};
}

Lock resolve_and_report(const Problem& problem, const Project& project, const Remote& remote,
                        const fs::path& cache_dir, Reporter& reporter) {
  const Stopwatch resolving;
  Resolution resolution =
      Resolver(problem, project.catalog, remote.uv, remote.http, cache_dir, reporter).resolve();
  const Lock& lock = resolution.lock;
  std::string line =
      fmt::format("Resolved {} in {}", count_of(lock.packages.size(), "package"), resolving.text());
  if (lock.line && lock.driver_needed) {
    line += fmt::format(": CUDA {}, which needs driver {} or later", lock.line->cuda,
                        lock.driver_needed->text());
  }
  reporter.status(line);
  for (const auto& note : resolution.notes) {
    reporter.note(note);
  }
  for (const auto& warning : resolution.warnings) {
    reporter.warning(warning);
  }
  return lock;
}

void release_pins(Problem& problem, bool all, const Strings& names) {
  if (all) {
    problem.preferences.clear();
  }
  for (const auto& name : names) {
    problem.preferences.erase(normalize_name(name));
  }
}

}  // namespace sw
