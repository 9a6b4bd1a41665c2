#include "commands/check_lock.hpp"

#include <fmt/format.h>

#include <deque>

#include "project/lock_parts.hpp"
#include "project/pyproject.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::commands {
namespace {

using LockFormat = install::LockToCheck::Format;

// The packages of a requirements file depend on the target, and are looked up for each.
install::LockToCheck read_lock_to_check(const LockCheckRequest& request,
                                        const install::Session& session) {
  const install::WorkspaceChoice& choice = request.choice;
  if (request.format == LockFormat::UvLock) {
    return install::read_uv_lock(request.file, choice, session);
  }
  if (choice.all_packages || !choice.packages.empty()) {
    throw bad_input("--package and --all-packages apply only to a uv.lock");
  }
  install::LockToCheck subject{.file = request.file, .format = request.format};
  if (request.format == LockFormat::Pylock) {
    subject.lock = project::Lockfile::read(request.file, session.catalog());
    subject.declared = transformed(subject.lock.requests, python::Requirement::parse);
  } else if (!choice.parts.is_default()) {
    throw bad_input("a requirements file has no extras or groups to choose from");
  }
  return subject;
}

std::vector<install::TargetOptions> targets_of_lock(const install::TargetOptions& given,
                                                    const project::Lockfile& lock,
                                                    const project::Project& project) {
  const Strings names = project.target_names();
  if (!given.name_or_file.empty() || given.flags.gpus || lock.target || names.empty()) {
    return {given};
  }
  return transformed(names, [&](const std::string& name) {
    install::TargetOptions named = given;
    named.name_or_file = name;
    return named;
  });
}

// The oldest release that the lock admits, of the given minor version or else of any.
std::optional<python::Version> oldest_python_of(const project::Lockfile& lock,
                                                std::optional<int> only_minor = std::nullopt) {
  constexpr unsigned kOldestMinor = 8;
  constexpr unsigned kMostReleases = 40;
  const python::Specifier admitted = python::Specifier::parse(lock.requires_python);
  for (unsigned minor = kOldestMinor; minor < kMostReleases; ++minor) {
    for (unsigned micro = 0; micro < kMostReleases; ++micro) {
      python::Version version = python::Version::of({3, minor, micro});
      if (admitted.admits(version) && only_minor.value_or(version.minor()) == version.minor()) {
        return version;
      }
    }
  }
  return std::nullopt;
}

install::ResolvedTarget resolve_target_of_lock(const install::TargetOptions& options,
                                               const install::LockToCheck& subject,
                                               const install::Session& session) {
  const project::Lockfile& lock = subject.lock;
  target::TargetSpec spec = session.choose_target(options, lock.target);
  const bool has_default_python =
      !spec.python || spec.origins[target::Field::Python].label ==
                          install::default_target().origins.at(target::Field::Python).label;
  const python::Specifier admitted = python::Specifier::parse(lock.requires_python);
  const auto pinned = subject.format == LockFormat::UvLock
                          ? project::pinned_python(absolute_path(subject.file).parent_path())
                          : std::nullopt;
  if (has_default_python && (pinned || (spec.python && !admitted.admits(*spec.python)))) {
    spec.python.reset();
    spec.fill_from(
        target::TargetSpec{.python = pinned}.from(target::Origin::declared(".python-version")));
  }
  install::PythonRequest python{
      options.python_executable,
      install::PythonPreference::of_lock(lock, subject.file, target::Machine::of(spec))};
  const auto usual = session.host().find_python(std::nullopt);
  if (!python.preference.fallback && (!usual || !admitted.admits(usual->version))) {
    python.preference.fallback = oldest_python_of(lock);
  }
  install::ResolvedTarget resolved = session.resolve_target(spec, python);
  // "3.11" stands for whichever of its releases the lock is for.
  if (resolved.target.python.release().size() == 2 && !admitted.admits(resolved.python.version)) {
    resolved.python.version =
        oldest_python_of(lock, resolved.target.python.minor()).value_or(resolved.python.version);
  }
  return resolved;
}

install::LockToCheck lock_for_target(install::LockToCheck subject, const LockCheckRequest& request,
                                     install::TargetSession& target) {
  project::Lockfile& lock = subject.lock;
  if (subject.format == LockFormat::PinnedRequirements) {
    try {
      lock = install::lock_of_pins(request.requests, request.unlisted, target);
    } catch (const Error& cause) {
      throw cause.within(display_path(subject.file));
    }
  } else if (subject.format == LockFormat::Pylock) {
    const project::ProjectParts parts =
        request.choice.parts.among(lock.parts, lock.default_groups, display_path(subject.file));
    lock = project::select_parts(
        lock, parts,
        python::MarkerEnvironment::of_cpython(target.platform().python, target.target().arch));
  }
  return subject;
}

}  // namespace

std::optional<LockFormat> lock_format_of(const fs::path& file) {
  if (fs::is_directory(file)) {
    return std::nullopt;
  }
  const std::string name = to_lower(file.filename().string());
  if (name == "uv.lock") {
    return LockFormat::UvLock;
  }
  if (name.ends_with(".toml")) {
    return LockFormat::Pylock;
  }
  if (matches_any_glob({"*.txt", "*.in", "*.lock"}, name)) {
    return LockFormat::PinnedRequirements;
  }
  return std::nullopt;
}

install::LockAdvice check_lock_file(const LockCheckRequest& request,
                                    const install::Session& session,
                                    const std::function<void(const CheckedLock&)>& on_checked) {
  const install::LockToCheck whole = read_lock_to_check(request, session);
  install::LockAdvice advice;
  std::deque<install::TargetSession> targets;
  std::vector<install::LockToCheck> subjects;
  for (const auto& options : targets_of_lock(request.target, whole.lock, session.project())) {
    install::TargetSession& target =
        targets.emplace_back(session, resolve_target_of_lock(options, whole, session),
                             build::BuildOptions(), request.requests.requirements);
    install::LockToCheck& subject = subjects.emplace_back(lock_for_target(whole, request, target));
    const install::LockReport checked = install::check_lock(subject, request.depth, target);
    on_checked({target.target().spec(), checked.report});
    subject.lock.packages = checked.packages;
    if (request.wants_advice && checked.report.verdict() == check::Verdict::Fails) {
      install::advise_on_lock(subject, checked, request.requests.constraints, target, advice);
    }
  }
  // One lock serves them all, and what helps one target may break another.
  if (targets.size() > 1 && !advice.empty()) {
    advice.changes.clear();
    advice.unsolved.clear();
    for (std::size_t index = 0; index < targets.size(); ++index) {
      install::try_advice(subjects[index], request.requests.constraints, targets[index], advice);
    }
  }
  return advice;
}

}  // namespace sw::commands
