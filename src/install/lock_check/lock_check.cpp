// A lock is judged in two steps. The quick one needs no wheel, and an error there ends the check,
// so that a lock which cannot work costs no download. The second lays the wheels out as a venv that
// exists only in memory, and runs the same rules on that as on an installed environment.

#include "install/lock_check/lock_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "check/check.hpp"
#include "check/findings/codes.hpp"
#include "check/findings/policy.hpp"
#include "check/tree/planned_tree.hpp"
#include "check/tree/wheel_outline.hpp"
#include "env/bookkeeping.hpp"
#include "env/environment.hpp"
#include "install/lock_check/locked_needs.hpp"
#include "install/lock_check/quick_check.hpp"
#include "install/lock_check/unbuilt_source.hpp"
#include "install/pipeline/origins.hpp"
#include "install/policy.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

// By the packages' names.
using UnbuiltSources = std::map<std::string, UnbuiltSource>;

struct LockNotForTarget {
  std::string problem;

  std::string describe(const check::Finding& /*finding*/) const { return problem; }
};

struct WheelsNotRead {
  std::size_t packages = 0;

  std::string describe(const check::Finding& /*finding*/) const {
    return fmt::format("the files of {} were not read", count_of(packages, "package"));
  }
};

struct SourceNotBuilt {
  std::string package;
  UnbuiltSource::State state = UnbuiltSource::State::Remote;

  std::string describe(const check::Finding& /*finding*/) const {
    using enum UnbuiltSource::State;
    if (state == Read) {
      return package + " was read from its source, and its build was not run";
    }
    static const std::map<UnbuiltSource::State, std::string> kCauses = {
        {Compiled, "its build compiles code"},
        {NoModules, "its modules are not known until it is built"},
        {Remote, "its files come from a build, or from outside the lock"}};
    return fmt::format(
        "{} has no wheel for the target, and was not read\n{}\ncode that imports it is checked "
        "only up to that import",
        package, kCauses.at(state));
  }
};

check::Finding unchecked(const std::string& package, check::Details details, std::string advice) {
  return {.code = {check::kUncheckedCode, check::Topic::Files},
          .severity = check::Severity::Warning,
          .package = package,
          .details = std::move(details),
          .fixes = {check::Manual{std::move(advice)}},
          .uncertain = true};
}

// Whether it may be only for want of the files that a build would make.
bool may_be_cured_by_builds(const check::Finding& finding, const UnbuiltSources& sources) {
  const check::Add* add = finding.fix<check::Add>();
  const bool lacks_unknown_file =
      add != nullptr && add->requirements.empty() && add->system_packages.empty();
  return std::ranges::any_of(sources, [&](const auto& each) {
    const auto& [name, source] = each;
    if (source.state == UnbuiltSource::State::Read) {
      // A backend may write a module of its own, as with the version.
      return finding.code.name == "missing-module" &&
             contains(source.modules, split(finding.subject, '.').front());
    }
    return lacks_unknown_file || contains(finding.packages(), name) ||
           (add != nullptr && find_by(add->requirements, name, &python::Requirement::name));
  });
}

void allow_for_builds(check::Findings& findings, const UnbuiltSources& sources,
                      const project::Lockfile& contents) {
  const bool has_unread = std::ranges::any_of(
      sources, [](const auto& each) { return each.second.state != UnbuiltSource::State::Read; });
  if (has_unread) {
    std::erase_if(findings,
                  [&](const auto& each) { return may_be_cured_by_builds(each, sources); });
  }
  for (check::Finding& finding : findings) {
    if (finding.severity == check::Severity::Error && may_be_cured_by_builds(finding, sources)) {
      finding.severity = check::Severity::Warning;
      finding.uncertain = true;
    }
  }
  for (const auto& [name, source] : sources) {
    const project::LockedPackage* package = contents.find(name);
    check::Finding& finding = findings.emplace_back(unchecked(
        name, SourceNotBuilt{package != nullptr ? package->display() : name, source.state},
        "install the lock, and check the environment"));
    if (source.state == UnbuiltSource::State::Read) {
      finding.severity = check::Severity::Note;
      finding.uncertain = false;
    }
  }
}

// This machine's Python stands for the target's only if the target is this system. The path is the
// same on every run, so that what the check remembers of the same wheels is found again.
python::Interpreter python_of_planned_venv(const TargetSession& target) {
  python::Interpreter base = target.resolved().python;
  if (!target.target().runs_on_this_system()) {
    base.base_executable.clear();
  }
  return env::plan_venv(fs::canonical(target.session().cache().scratch_space()) / "lock/.venv",
                        base);
}

check::CheckOptions options_for_lock(const LockToCheck& subject, const project::Lockfile& contents,
                                     const Session& session) {
  const project::Project& project = session.project();
  const bool is_projects_own = absolute_path(subject.file).parent_path() == project.root;
  check::CheckOptions options{.facts = session.cache().facts(),
                              .settings = project.check_settings(
                                  is_projects_own ? project.default_environment() : "/", contents),
                              .import_folders = import_folders_of(project)};
  options.settings.manifest_entries.reset();
  if (!subject.direct.empty()) {
    options.settings.requested =
        project::requested_packages({.packages = contents.packages, .requests = subject.direct});
  }
  return options;
}

void check_files_of_lock(const LockToCheck& subject, const project::Lockfile& contents,
                         TargetSession& target, LockReport& checked) {
  const Session& session = target.session();
  const python::WheelPlatform platform = target.platform();
  // The requests of our own locks decide the roots, as they do in an environment of ours.
  check::PlannedVenv venv{.python = python_of_planned_venv(target),
                          .installer = contents.requests.empty() ? "uv" : env::kInstallerName};
  std::vector<cache::StoredWheel> wheels =
      target.store().fetch_outlines(wheels_of(contents.packages, platform), check::write_outline);
  checked.scratch = std::make_unique<TempDir>(session.cache().scratch_space());
  const fs::path& scratch = checked.scratch->path();
  UnbuiltSources sources;
  for (const auto& name : concatenated(project::native_builds_in(contents), contents.external)) {
    sources[name];
  }
  auto next_wheel = wheels.begin();
  for (const auto& package : contents.packages) {
    if (package.wheel_for(platform) != nullptr) {
      venv.wheels.push_back(
          {.wheel = std::move(*next_wheel++), .direct_url = direct_url_of(package)});
    } else {
      UnbuiltSource& source = sources[package.name] =
          read_unbuilt_source(package, target.store(), scratch / package.name);
      venv.wheels.push_back(
          {.wheel = std::move(source.wheel), .direct_url = direct_url_of(package)});
    }
  }
  StagedCheck& staged = checked.staged.emplace();
  staged.prefix = venv.python.prefix;
  staged.options = options_for_lock(subject, contents, session);
  staged.options.site_folders = {venv.python.purelib};
  staged.files = std::make_shared<check::PlannedTree>(std::move(venv), scratch);
  staged.report = check::check_environment(*staged.files, staged.prefix, target.target(),
                                           session.catalog(), staged.options);
  staged.report.leave_out_folder(staged.prefix.parent_path());
  checked.report = staged.report;
  allow_for_builds(checked.report.findings, sources, contents);
  // No error keeps the others from being repaired.
  staged.decision = check::decide(checked.report, {.enforce = false, .repairs_everything = true});
}

}  // namespace

LockReport check_lock(const LockToCheck& subject, LockCheckDepth depth, TargetSession& target) {
  const std::string file_name = subject.file.filename();
  project::Lockfile contents = subject.lock;
  LockReport checked;
  check::Report& report = checked.report;
  try {
    contents.packages = project::applicable_packages(subject.lock, target.platform());
  } catch (const Error& cause) {
    if (cause.kind() != Error::Kind::Incompatible) {
      throw;
    }
    report.findings.push_back({.code = {"python-abi", check::Topic::Platform},
                               .package = file_name,
                               .details = LockNotForTarget{cause.what()},
                               .fixes = {check::Manual{"make a lock for this target"}},
                               .blame = check::Blame::Machine});
    return checked;
  }
  checked.packages = contents.packages;
  report.packages = contents.packages.size();
  report.findings = check_quickly(contents.packages, target);
  if (report.verdict() != check::Verdict::Fails) {
    project::Lockfile with_roots = contents;
    append(with_roots.requests, subject.direct);
    const check::Findings recalled = recall_findings(std::move(with_roots), target);
    // Wheels that are in the cache say more than what was remembered of them.
    if (!recalled.empty() &&
        (depth == LockCheckDepth::Quick ||
         !target.store().has_outlines(wheels_of(contents.packages, target.platform())))) {
      std::ranges::copy(recalled, std::back_inserter(report.findings));
    }
  }
  const bool has_failed = report.verdict() == check::Verdict::Fails;
  if (depth == LockCheckDepth::Full && !has_failed) {
    check_files_of_lock(subject, contents, target, checked);
  } else if (!contents.packages.empty()) {
    report.findings.push_back(
        unchecked(file_name, WheelsNotRead{report.packages},
                  has_failed ? "check again once the errors are gone" : "check without --quick"));
    report.findings.back().uncertain = !has_failed;
  }
  check::waive(report.findings, target.session().project().check_settings().allowed);
  report.sort_findings();
  return checked;
}

}  // namespace sw::install
