#include "export/image/image_lock.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/loader/system.hpp"

namespace sw::exports {

ImageLock::ImageLock(const std::optional<fs::path>& file, const install::ChangeOptions& options,
                     const install::Session& session)
    : options_(options), session_(session), is_fixed_(options.locked) {
  const project::Project& project = session.project();
  if (file || (!project.manifest && fs::exists("pylock.toml"))) {
    is_fixed_ = true;
    file_ = absolute_path(file.value_or("pylock.toml"));
    on_disk_ = project::Lockfile::read(file_, project.catalog);
  } else {
    project.require_manifest();
    std::string& name = options_.target.name_or_file;
    const Strings names = project.target_names();
    if (name.empty() && names.size() > 1) {
      throw bad_input("the manifest has several targets, and an image is for one",
                      fmt::format("choose with --target {}", join_prose(names, "or")));
    }
    if (name.empty()) {
      name = join(names, "");
    }
    file_ = own_.emplace(options_, session).file();
    if (const auto staleness = own_->staleness(install::ProjectLock::Compare::DeclaredValues);
        !staleness) {
      if (options.locked || !own_->has_new_index_option()) {
        on_disk_ = own_->selected_from(*own_->existing());
      }
    } else if (options.locked) {
      throw own_->stale_error(*staleness);
    }
  }
  if (!own_ && !options.parts.is_default()) {
    throw bad_input(
        "with a lock file as an argument, the image gets its default groups and no extras",
        "to choose extras and groups, leave out the lock file and export the project");
  }
  lock_ = on_disk_;
  existed_ = on_disk_.has_value();
  arch_ = (lock_ ? target() : own_->target()).arch.value_or(check::this_machine_arch());
}

bool ImageLock::has_sdks() const {
  return std::ranges::any_of(lock_->builds, [](const auto& each) { return each.sdk.has_value(); });
}

target::TargetSpec ImageLock::target(const target::TargetSpec& system) const {
  target::TargetSpec target = options_.target.flags;
  target.fill_from(system);
  if (!own_ && (!lock_->target || !options_.target.name_or_file.empty())) {
    install::TargetOptions named = options_.target;
    named.flags = target;
    target = session_.choose_target(named);
  }
  if (lock_->target) {
    target::TargetSpec locked = *lock_->target;
    // The machine that made the lock says nothing of a container's processor or exact Python.
    locked.cpu = locked.declared_part().cpu;
    if (locked.python && locked.was_detected(target::Field::Python)) {
      locked.python = locked.python->truncated(2);
    }
    locked = locked.from(target::Origin::declared(display_path(file_)));
    target.name = locked.name;
    target.fill_from(locked);
  }
  target.cpu = target.declared_part().cpu;
  target.system.reset();
  return target;
}

bool ImageLock::serves(const target::TargetSpec& system) const {
  const target::Target wanted = install::resolve_image_target(target(system), *lock_);
  const python::WheelPlatform platform{wanted.python, false, wanted.arch, wanted.glibc};
  return std::ranges::all_of(lock_->packages, [&](const project::LockedPackage& package) {
    return package.wheels.empty() || package.wheel_for(platform) != nullptr;
  });
}

void ImageLock::update_file(const std::optional<target::TargetSpec>& system) {
  try {
    const install::LockedProject fresh(options_, session_);
    fresh.save();
    lock_ = on_disk_ = fresh.lock();
  } catch (const Error& cause) {
    // The base may have what the project's own target lacks.
    if (cause.kind() != Error::Kind::Incompatible || !system ||
        system->glibc <= own_->target().glibc) {
      throw;
    }
  }
}

void ImageLock::resolve_for(const target::TargetSpec& system) {
  if (is_fixed_) {
    throw incompatible(
        fmt::format("{} has wheels that need a newer glibc than the base's {}", display_path(file_),
                    system.glibc->text()),
        fmt::format("choose a newer base, or lock with `--glibc {}`", system.glibc->text()));
  }
  session_.reporter().note(fmt::format(
      "resolving for the base's glibc; to lock the result, give the target glibc = \"{}\"",
      system.glibc->text()));
  install::ChangeOptions for_base = options_;
  for_base.target.flags.fill_from(system);
  lock_ = install::LockedProject(for_base, session_).lock();
}

void ImageLock::settle(const std::optional<target::TargetSpec>& system) {
  if (!lock_) {
    update_file(system);
  }
  if (own_ && system && (!lock_ || !serves(*system))) {
    resolve_for(*system);
  }
}

std::optional<project::ToolPin> ImageLock::find_tool(const Strings& request) const {
  // A pin outlives a new resolution, so that changing a package does not move Python.
  std::vector<project::ToolPin> pins = lock().tools;
  if (own_ && own_->existing()) {
    std::ranges::copy(own_->existing()->tools, std::back_inserter(pins));
  }
  const auto found = std::ranges::find(pins, request, &project::ToolPin::request);
  return found != pins.end() ? std::optional(*found) : std::nullopt;
}

void ImageLock::pin_tools(const std::vector<project::ToolPin>& pins) {
  if (is_fixed_ || !on_disk_ || !own_->is_replaceable()) {
    return;
  }
  const std::size_t before = on_disk_->tools.size();
  for (const auto& pin : pins) {
    if (std::ranges::find(on_disk_->tools, pin.request, &project::ToolPin::request) ==
        on_disk_->tools.end()) {
      on_disk_->tools.push_back(pin);
    }
  }
  if (on_disk_->tools.size() > before && own_->write(*on_disk_)) {
    session_.reporter().status(fmt::format("{} what comes from conda-forge in {}",
                                           options_.dry_run ? "Would pin" : "Pinned",
                                           display_path(file_)));
  }
}

}  // namespace sw::exports
