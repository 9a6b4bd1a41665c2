// `check --fix` enters the pipeline with what is installed as its lock, and has the repair loop
// take on every error. A project's lock file follows the environment: it is resolved with the same
// lessons before the commit, and written after it.

#include "commands/fix.hpp"

#include <algorithm>

#include "install/locking/locked_project.hpp"
#include "install/repair/installed_resolution.hpp"
#include "install/repair/joint_fix.hpp"
#include "util/ranges.hpp"

namespace sw::commands {
namespace {

bool follows_manifest(const install::EnvironmentState& state, const project::Project& project) {
  const project::Lockfile& record = state.record.as_lock();
  const bool is_default =
      fs::weakly_canonical(state.prefix) == fs::weakly_canonical(project.default_environment());
  return project.check_settings(state.prefix, record).manifest_entries &&
         (is_default || !record.inputs.empty());
}

bool has_moved(const std::string& name, const project::Lockfile& lock,
               const install::EnvironmentState& state) {
  const env::InstalledPackage* before = state.find(name);
  const project::LockedPackage* after = lock.find(name);
  return after != nullptr && (before == nullptr || before->metadata.version != after->version);
}

// Nothing can tell whether such a finding is gone, so any change that is meant for it will do.
bool is_answered(const check::Finding& finding, const project::Lockfile& lock,
                 const install::EnvironmentState& state) {
  const auto moves = [&](const std::string& name) { return has_moved(name, lock, state); };
  return std::ranges::any_of(finding.packages(), moves) ||
         std::ranges::any_of(lock.learned, [&](const project::LearnedConstraint& each) {
           return each.reason == finding.headline() && moves(each.requirement.name);
         });
}

class EnvironmentFix {
 public:
  EnvironmentFix(const install::CheckedPath& checked, install::ChangeOptions options,
                 const install::Session& session)
      : checked_(checked),
        options_(std::move(options)),
        environment_(options_.environment, install::Environment::Access::Change, session),
        state_(environment_.state()) {
    if (follows_manifest(state_, session.project())) {
      file_.emplace(install::with_manifest_target(options_, session), session);
    }
    const target::TargetSpec spec =
        file_ ? file_->target()
              : session.choose_target(options_.target, state_.record.target_without_python());
    const auto stated = file_ ? file_->requirements() : std::vector<python::Requirement>();
    target_.emplace(session,
                    environment_.resolve_target(spec, {options_.target.python_executable}, session),
                    options_.build, stated, &state_);
    const install::FileFixes files =
        install::join_file_fixes(checked.report.findings, state_, session.catalog());
    options_.keep = {.reinstall_packages = files.reinstalled_names(), .named = Strings()};
    resolution_.emplace(stated, files, state_, *target_);
  }

  FixOutcome run() {
    install::ChangeOutcome change = change_what_helps();
    if (new_lock_) {
      file_->save(*new_lock_);
    }
    check::Report report = *change.report;
    for (const check::Finding& finding : checked_.diagnosis.unconfirmed) {
      if (!is_answered(finding, change.lock, state_)) {
        report.findings.push_back(finding);
      } else if (!options_.verify) {
        target_->session().reporter().note(
            "the check cannot tell whether this is fixed, so run your program again: " +
            finding.headline());
      }
    }
    report.sort_findings();
    return {std::move(change), std::move(report)};
  }

 private:
  // A failure that only running shows may have no cure, and must not cost the other repairs.
  install::ChangeOutcome change_what_helps() {
    install::RepairOptions repair{
        .resolve_again = [&](const install::Lessons& lessons) { return resolve(lessons); },
        .inspect = [&](const env::Transaction& /*staged*/,
                       const project::Lockfile& lock) { return inspect(lock, repair); },
        .repairs_everything = true};
    for (;;) {
      try {
        return install::Pipeline(options_, environment_, *target_).apply(resolve({}), repair);
      } catch (const Error& refusal) {
        const bool has_run = options_.verify || !checked_.diagnosis.unconfirmed.empty();
        if (refusal.attached<check::Findings>() == nullptr || !has_run ||
            std::exchange(repair.keeps_old_failures, true)) {
          throw;
        }
      }
    }
  }

  install::DesiredState resolve(const install::Lessons& lessons) {
    install::DesiredState desired = resolution_->resolve(lessons);
    lessons_ = lessons;
    return desired;
  }

  check::Findings inspect(const project::Lockfile& lock, const install::RepairOptions& repair) {
    check::Findings open = checked_.diagnosis.unconfirmed;
    std::erase_if(open, [&](const check::Finding& finding) {
      return repair.keeps_old_failures || !install::is_repairable(finding) ||
             is_answered(finding, lock, state_);
    });
    new_lock_.reset();
    if (open.empty() && file_ && !lessons_.empty()) {
      new_lock_ = lock_of_project(lock);
    }
    return open;
  }

  project::Lockfile lock_of_project(const project::Lockfile& repaired) {
    file_->require_replaceable();
    file_->set_python(target_->target().python, target::Origin::this_machine());
    resolve::Problem problem = file_->start(*target_);
    for (const auto& package : repaired.packages) {
      if (package.version && (!problem.preferences.contains(package.name) ||
                              has_moved(package.name, repaired, state_))) {
        problem.preferences[package.name] = *package.version;
      }
    }
    // What was learned about a package that the project does not have is not the project's.
    install::Lessons lessons = lessons_;
    std::erase_if(lessons.learned, [&](const project::LearnedConstraint& each) {
      return each.failed && file_->existing() &&
             file_->existing()->find(each.failed->name) == nullptr;
    });
    file_->set_lessons(lessons);
    return file_->resolve_whole(problem, *target_);
  }

  const install::CheckedPath& checked_;
  install::ChangeOptions options_;
  install::Environment environment_;
  const install::EnvironmentState& state_;
  std::optional<install::ProjectLock> file_;
  std::optional<install::TargetSession> target_;
  std::optional<install::InstalledResolution> resolution_;
  install::Lessons lessons_;  // of the last resolution
  std::optional<project::Lockfile> new_lock_;
};

}  // namespace

FixOutcome fix_environment(const install::CheckedPath& checked, install::ChangeOptions options,
                           const install::Session& session) {
  if (!options.verify && std::ranges::none_of(checked.report.findings, install::is_worth_fixing)) {
    session.reporter().status("Target: " + checked.target.describe());
    return {.report = checked.report};
  }
  project::Project project = session.project();
  append(project.imports, checked.diagnosis.imports);
  project.needs = checked.diagnosis.needs;
  if (!options.environment.system) {
    options.environment.root = checked.environment;
  }
  return EnvironmentFix(checked, std::move(options), session.with_project(std::move(project)))
      .run();
}

}  // namespace sw::commands
