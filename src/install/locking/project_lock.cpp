#include "install/locking/project_lock.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "index/uv/uv_settings.hpp"
#include "install/locking/lock_files.hpp"
#include "install/locking/lock_inputs.hpp"
#include "install/locking/shared_lock.hpp"
#include "install/locking/staleness.hpp"
#include "install/upgrade_names.hpp"
#include "project/lock_parts.hpp"
#include "project/pyproject/uv_lock_versions.hpp"
#include "project/pyproject/uv_workspace.hpp"
#include "util/fs/durability.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

// The values of a target that bear on which files are chosen.
Json resolved_values(target::TargetSpec target) {
  target.system.reset();
  target.cpu.reset();
  if (target.python) {
    target.python = target.python->truncated(2);
  }
  return target.to_json();
}

std::vector<Url> urls_asked_by(const project::IndexChoice& choice) {
  std::vector<Url> urls = choice.find_links;
  if (!choice.no_index) {
    std::ranges::copy(choice.extra_indexes, std::back_inserter(urls));
    if (choice.default_index) {
      urls.push_back(*choice.default_index);
    }
  }
  return urls;
}

project::Lockfile with_parts(const project::Lockfile& lock, const project::ProjectParts& parts) {
  if (!lock.target || !lock.target->python || !lock.target->arch) {
    return lock;
  }
  return project::select_parts(
      lock, parts, python::MarkerEnvironment::of_cpython(*lock.target->python, *lock.target->arch));
}

// With --force, even a file that a merge has left unreadable is replaced.
std::optional<project::Lockfile> read_unless_forced(const fs::path& file,
                                                    const catalog::Catalog& catalog,
                                                    const TargetOptions& options) {
  try {
    return project::Lockfile::read(file, catalog);
  } catch (const Error& cause) {
    if (!options.force || cause.kind() != Error::Kind::BadInput) {
      throw;
    }
    return std::nullopt;
  }
}

// A team that comes from uv goes on with the versions that it has tested.
void start_from_uv_lock(resolve::Problem& problem, const Session& session) {
  try {
    auto versions = project::versions_in_uv_lock(session.project().root, problem.markers());
    if (!versions.empty()) {
      session.reporter().status("Starting from the versions in uv.lock");
    }
    problem.preferences.merge(versions);
  } catch (const Error& cause) {
    throw bad_input(cause.what(), "repair uv.lock, or pass --upgrade to lock without its versions");
  }
}

// Only the members that a pyproject.toml names are requested from their folders. On an index, the
// name of any other may be a stranger's.
void refuse_namesakes_of_members(const project::Lockfile& lock, const fs::path& root) {
  const auto workspace = project::UvWorkspace::of(root).value_or(project::UvWorkspace());
  for (const auto& [name, folder] : workspace.members) {
    const project::LockedPackage* package = lock.find(name);
    if (folder != root && package != nullptr && !package->is_direct()) {
      throw bad_input(
          fmt::format("{} is a member of the workspace, and would come from an index, since only "
                      "a build backend or another package asks for it",
                      name),
          fmt::format("`stackwright add {}` takes it from {}", name, display_path(folder)));
    }
  }
}

}  // namespace

ProjectLock::ProjectLock(const ChangeOptions& options, const Session& session)
    : options_(options),
      session_(session),
      project_(session_.project()),
      uv_input_(index::UvSettings::read().project_input) {
  const std::string& variant = options.target.lock_variant;
  is_shared_ = project_.require_manifest().declared && variant.empty();
  open(variant);
  if (is_shared_ && needs_lock_apart()) {
    is_shared_ = false;
    project::Lockfile usual = std::move(earlier_);
    open(lock_variant_of(*project_.manifest->declared));
    if (!existing_) {
      earlier_ = std::move(usual);
    }
  }
}

fs::path ProjectLock::file_of(const std::string& variant) const {
  const auto* named = project_.manifest->find_target(options_.target.name_or_file);
  return project_.lock_file(named != nullptr ? named->target : target::TargetSpec(), variant);
}

bool ProjectLock::needs_lock_apart() const {
  const project::DeclaredProject& declared = *project_.manifest->declared;
  const std::string variant = lock_variant_of(declared);
  const bool was_left_out =
      existing_ && !existing_->parts.includes(declared.selected) && has_same_inputs(*existing_);
  return !variant.empty() && (!declared.shared().includes(declared.selected) || was_left_out ||
                              fs::exists(file_of(variant)));
}

void ProjectLock::open(const std::string& variant) {
  const project::Manifest& manifest = *project_.manifest;
  const TargetOptions& chosen = options_.target;
  // The lock that parts have to themselves is for the target that the usual one has recorded.
  std::optional<target::TargetSpec> recorded = existing_ ? existing_->target : std::nullopt;
  file_ = file_of(variant);
  existing_.reset();
  former_file_.reset();
  if (fs::exists(file_)) {
    existing_ = read_unless_forced(file_, project_.catalog, chosen);
  }
  if (existing_) {
    recorded = existing_->target;
  }
  if (recorded && !recorded->name.empty()) {
    recorded.reset();
  } else if (recorded && manifest.python) {
    recorded->python.reset();
  }
  target_ = session_.choose_target(chosen, recorded);
  if (manifest.python) {
    set_python(*manifest.python, target::Origin::declared(manifest.file.name()));
  }
  if (chosen.python_executable) {
    target_.python.reset();
  }
  earlier_ = existing_.value_or(project::Lockfile());
  if (!existing_ || (existing_->target && existing_->target->name != target_.name)) {
    find_earlier(variant);
  }
}

// A lock's name changes with the number of targets and with their names.
void ProjectLock::find_earlier(const std::string& variant) {
  const Json values = resolved_values(target_.declared_part());
  std::optional<std::tuple<bool, bool, bool, bool>> best;
  for (auto& [file, lock] : project_locks_in(project_.root, project_.catalog)) {
    const std::string& name = lock.target->name;
    const std::string suffix = variant.empty() ? "" : "-" + variant;
    const bool same_variant =
        contains(Strings{fmt::format("pylock.{}{}.toml", name, suffix),
                         variant.empty() ? "pylock.toml" : fmt::format("pylock.{}.toml", variant)},
                 file.filename().string());
    const bool same_values = resolved_values(lock.target->declared_part()) == values;
    const bool same_inputs = has_same_inputs(lock);
    // Each entry of a matrix is meant to have the newest that fits it.
    if (!same_variant && !(same_values && same_inputs)) {
      continue;
    }
    const bool is_former = same_variant && name == target_.name;
    const std::tuple rank(is_former, file == file_, same_values, same_inputs);
    if (best && rank <= *best) {
      continue;
    }
    best = rank;
    former_file_ = is_former && !name.empty() && file != project_.lock_file(*lock.target, variant)
                       ? std::optional(file)
                       : std::nullopt;
    earlier_ = std::move(lock);
    if (earlier_.target->arch != target_.arch) {
      earlier_.tools.clear();
    }
  }
}

void ProjectLock::set_python(const python::Version& version, const target::Origin& origin) {
  target_.fill_from(target::TargetSpec{.python = version}.from(origin));
}

PythonRequest ProjectLock::python_request() const {
  return {options_.target.python_executable,
          PythonPreference::of_project(project_.manifest->requires_python)};
}

std::vector<python::Requirement> ProjectLock::requirements() const {
  const auto& declared = project_.manifest->declared;
  return with_targets_own(is_shared_ ? declared->requirements_with(declared->shared())
                                     : project_.manifest->requirements);
}

std::vector<python::Requirement> ProjectLock::with_targets_own(
    std::vector<python::Requirement> all) const {
  if (const auto* named = project_.manifest->find_target(target_.name)) {
    all.insert(all.end(), named->requirements.begin(), named->requirements.end());
  }
  return all;
}

bool ProjectLock::has_same_inputs(const project::Lockfile& lock) const {
  // A released lock, which names no indexes, was made under uv's settings but has no trace of them.
  return lock.inputs == digest_lock_inputs(project_, requirements(), uv_input_) ||
         (lock.indexes.empty() && lock.inputs == digest_lock_inputs(project_, requirements(), ""));
}

resolve::Problem ProjectLock::start(TargetSession& target) const {
  const python::Specifier& admitted = project_.manifest->requires_python;
  require_python(admitted, target.target().python);
  target::Target locked_for = target::Target::of(target_);
  locked_for.python = first_admitted_patch(admitted, locked_for.python);
  resolve::Problem problem = target.problem(
      {.requirements = with_targets_own(project_.manifest->requirements)}, locked_for);
  if (project_.manifest->declared && !earlier_.target && !options_.upgrade && !options_.locked) {
    start_from_uv_lock(problem, session_);
  }
  resolve::prefer_locked_versions(problem.preferences, earlier_);
  resolve::release_pins(problem, options_.upgrade, options_.upgrade_packages);

  const index::MoveOptions moves{.named = options_.upgrade_packages,
                                 .upgraded = options_.upgrade_packages,
                                 .upgrade_all = options_.upgrade,
                                 .switch_index = options_.switch_index};
  const fs::path environment = options_.environment.root.value_or(project_.default_environment());
  target.router().keep_indexes_of(earlier_, moves, [session = session_, environment] {
    return locks_and_record(session.project(), environment);
  });
  return problem;
}

bool ProjectLock::needs_resolving(TargetSession& target) const {
  auto cause = staleness(options_.locked ? Compare::DeclaredValues : Compare::DetectedValuesToo);
  if (!cause) {
    cause = find_changed_metadata(with_parts(*existing_, existing_->parts), target);
  }
  if (cause && options_.locked) {
    throw stale_error(*cause);
  }
  return cause || options_.upgrades_anything() || (!options_.locked && has_new_index_option());
}

project::Lockfile ProjectLock::resolve(const resolve::Problem& problem,
                                       TargetSession& target) const {
  project::Lockfile lock = target.resolve(
      {problem, resolve::SourceScope::Listed,
       resolve::without_released_pins(earlier_, options_.upgrade, options_.upgrade_packages)},
      lessons_);
  if (!options_.upgrade_packages.empty()) {
    // A package may belong to another target alone.
    Strings known = package_names(lock);
    for (const auto& [file, other] : project_locks_in(project_.root, project_.catalog)) {
      append(known, package_names(other));
    }
    for (const auto& each : project_.manifest->targets) {
      append(known, transformed(each.requirements, &python::Requirement::name));
    }
    refuse_unknown_upgrades(options_.upgrade_packages, known);
  }
  return lock;
}

project::Lockfile ProjectLock::resolve_whole(const resolve::Problem& problem,
                                             TargetSession& target) const {
  std::optional<project::DeclaredProject> declared = project_.manifest->declared;
  if (!is_shared_) {
    project::Lockfile lock = stamp(resolve(problem, target));
    if (declared) {
      refuse_namesakes_of_members(lock, project_.root);
    }
    if (declared && options_.target.lock_variant.empty()) {
      lock.parts = declared->selected;
      lock.default_groups = declared->selected.groups;
    }
    return lock;
  }
  declared->dependencies = with_targets_own(declared->dependencies);
  const auto resolve_requests = [&](std::vector<python::Requirement> requests) {
    resolve::Problem wider = problem;
    wider.requests = std::move(requests);
    return resolve(wider, target);
  };
  project::Lockfile lock = resolve_shared_lock(*declared, resolve_requests, target);
  refuse_namesakes_of_members(lock, project_.root);
  return stamp(std::move(lock));
}

project::Lockfile ProjectLock::selected_from(const project::Lockfile& whole) const {
  return is_shared_ ? with_parts(whole, project_.manifest->declared->selected) : whole;
}

std::optional<std::string> ProjectLock::staleness(Compare compare) const {
  if (!existing_) {
    return "does not exist";
  }
  if (!existing_->target || !has_same_inputs(*existing_)) {
    return fmt::format("does not match {} or its local projects as they are now",
                       project_.manifest->file.name());
  }
  // These differ from machine to machine, so they count only if the lock breaks them.
  if (auto broken = broken_constraint(*existing_, session_.configured().constraints)) {
    return broken;
  }
  if (auto broken = broken_url_hash(*existing_, requirements())) {
    return broken;
  }
  const Json then = resolved_values(*existing_->target);
  const Json then_declared = resolved_values(existing_->target->declared_part());
  const Json now =
      resolved_values(compare == Compare::DeclaredValues ? target_.declared_part() : target_);
  for (const auto& side : {now, then_declared}) {
    for (const auto& [key, value] : side.items()) {
      if (then.value(key, Json()) != now.value(key, Json())) {
        return fmt::format("was made for another target ({} differs)", key);
      }
    }
  }
  return std::nullopt;
}

bool ProjectLock::has_new_index_option() const {
  // A released lock does not say what it was made with.
  if (!existing_ || existing_->indexes.empty()) {
    return false;
  }
  project::IndexChoice declared = project_.manifest->indexes;
  declared.add_weaker(session_.configured().indexes);
  const std::vector<Url> in_files = urls_asked_by(declared);
  const index::SourceOptions& sources = session_.sources();
  project::IndexChoice given = sources.indexes;
  given.no_index =
      given.no_index || index::IndexSettings::gather(given, sources.offline).all().no_index;
  return std::ranges::any_of(urls_asked_by(given), [&](const Url& url) {
    return std::ranges::count(in_files, url.address(), &Url::address) == 0 &&
           std::ranges::none_of(existing_->indexes,
                                [&](const project::UsedIndex& each) { return each.is_at(url); });
  });
}

project::Lockfile ProjectLock::stamp(project::Lockfile lock) const {
  // An option may have overruled it, and next time it must not pass for a request to move.
  if (const auto& url = project_.manifest->indexes.default_index;
      url && std::ranges::count(lock.indexes, project::UsedIndex::Kind::Default,
                                &project::UsedIndex::kind) > 0) {
    project::add_used_index(lock.indexes, {.kind = project::UsedIndex::Kind::Default,
                                           .url = url,
                                           .was_named = true,
                                           .is_explicit = true});
  }
  lock.inputs = digest_lock_inputs(project_, requirements(), uv_input_);
  lock.target->system.reset();
  return lock;
}

bool ProjectLock::is_replaceable() const {
  return options_.target.force || !reason_to_keep_lock(file_, project_.catalog);
}

void ProjectLock::require_replaceable() const {
  if (options_.target.force) {
    return;
  }
  if (const auto reason = reason_to_keep_lock(file_, project_.catalog)) {
    const std::string name = display_path(file_);
    throw bad_input(fmt::format("{} {}, and this would replace it", name, *reason),
                    fmt::format("pass --force to replace it; its versions are kept where they fit\n"
                                "or install it as it is, with `stackwright sync {}`",
                                shell_quote(name)));
  }
}

bool ProjectLock::write(const project::Lockfile& lock) const {
  const std::string text = lock_file_text(lock, project_.root);
  if (!differs_beyond_line_ends(try_read_file(file_).value_or(""), text)) {
    return false;
  }
  require_replaceable();
  if (!options_.dry_run) {
    save_file(file_, text);
    // Left behind, it would bring old pins back if the targets changed again.
    if (former_file_ && !reason_to_keep_lock(*former_file_, project_.catalog)) {
      fs::remove(*former_file_);
    }
  }
  return true;
}

void ProjectLock::save(const project::Lockfile& lock) const {
  if (write(lock)) {
    session_.reporter().status(
        fmt::format("{} {}", options_.dry_run ? "Would write" : "Wrote", display_path(file_)));
  }
}

Error ProjectLock::stale_error(const std::string& cause) const {
  std::string hint = "run `stackwright lock`";
  if (contains(file_.filename().string(), "cell-")) {
    hint = "run `stackwright matrix lock`";
  } else if (!is_shared_ && !existing_ && project_.manifest->declared) {
    hint += " with the same extras and groups";
  }
  return incompatible(
      fmt::format("{} {}, and --locked forbids changing it", display_path(file_), cause), hint);
}

}  // namespace sw::install
