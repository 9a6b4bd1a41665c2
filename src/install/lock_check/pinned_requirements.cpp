#include "install/lock_check/pinned_requirements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/findings/wording.hpp"
#include "index/platform_index.hpp"
#include "install/lock_check/locked_needs.hpp"
#include "project/pyproject.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

project::LockedPackage package_at_url(const python::Requirement& pin) {
  project::LockedPackage package{.name = pin.name};
  if (const auto path = pin.local_path(); path && fs::is_directory(*path)) {
    package.directory = {*path, pin.editable};
    const auto pyproject = project::Pyproject::in_folder(*path);
    const std::string stated = pyproject ? pyproject->name() : "";
    if (package.name.empty()) {
      package.name = stated.empty() ? python::normalize_name(path->filename().string()) : stated;
    }
  } else if (pin.url.starts_with("git+")) {
    package.repository = {.url = Url::parse(pin.url.substr(4))};
  } else {
    const Url url = Url::parse(pin.url);
    package.archive = {.file_name = url.file_name(), .url = url};
    if (const auto wheel = python::WheelName::try_parse(url.file_name())) {
      package.name = wheel->name;
      package.version = wheel->version;
    }
  }
  if (package.name.empty()) {
    throw bad_input(
        fmt::format("the package name of {} is not known until it is built", pin.display()),
        "write it as NAME @ URL");
  }
  return package;
}

bool has_listed_hash(const net::Artifact& file, const python::Requirement& pin) {
  return pin.hashes.empty() || file.sha256().empty() ||
         contains(pin.hashes, "sha256:" + file.sha256());
}

// It lists the wheels for other platforms too, which explain why none fits.
project::LockedPackage package_on_index(const python::Requirement& pin, TargetSession& target,
                                        index::PlatformIndex& index) {
  const index::Release* release = find_where(index.releases(pin.name), [&](const auto& each) {
    return pin.specifier.admits(each.version);
  });
  if (release == nullptr) {
    throw incompatible(fmt::format("no index has {}{}", pin.name, pin.specifier.text()),
                       "name the index that it came from, with --extra-index-url");
  }
  project::LockedPackage package{.name = pin.name, .version = release->version};
  if (!release->wheel && !release->sdist) {
    package.requires_python = python::Specifier::parse(release->requires_python);
  }
  for (const auto& listing : target.clients().index->listings(pin.name)) {
    for (const index::IndexFile& listed : listing) {
      const net::Artifact& file = listed.artifact;
      const auto wheel = python::WheelName::try_parse(file.file_name);
      if (wheel && wheel->name == pin.name && wheel->version == release->version &&
          has_listed_hash(file, pin)) {
        package.wheels.push_back(file);
      }
    }
  }
  if (release->sdist && has_listed_hash(*release->sdist, pin)) {
    package.sdist = release->sdist;
  }
  if (!package.has_files() && package.requires_python.empty()) {
    throw incompatible(fmt::format("no file of {} has one of its listed hashes", package.display()),
                       "write the hashes again");
  }
  return package;
}

void add_unlisted_needs(const std::vector<python::Requirement>& pins, project::Lockfile& lock,
                        TargetSession& target) {
  index::SolveRequest request{
      .platform = target.platform(),
      .requirements = needs_within(lock, pins, target),
      .excluded = transformed(lock.packages, &project::LockedPackage::name)};
  std::erase_if(request.requirements, [&](const auto& need) { return lock.find(need.name); });
  if (request.requirements.empty()) {
    return;
  }
  Strings names;
  for (project::LockedPackage& package : solve_for_files(request, target)) {
    names.push_back(package.display());
    lock.packages.push_back(std::move(package));
  }
  target.session().reporter().warning(
      fmt::format("the file does not pin all that its packages need, so it is checked with {}; "
                  "--no-deps checks it as it is",
                  check::first_few(names)));
}

}  // namespace

project::Lockfile lock_of_pins(const project::Requests& pins, UnlistedNeeds unlisted,
                               TargetSession& target) {
  const python::WheelPlatform platform = target.platform();
  const auto markers = python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
  std::vector<python::Requirement> wanted = pins.requirements;
  std::erase_if(wanted,
                [&](const auto& pin) { return !python::marker_holds(pin.marker, markers); });
  Strings names;
  for (const auto& pin : wanted) {
    if (pin.url.empty() && !pin.specifier.pin()) {
      throw bad_input(fmt::format("{} is not pinned to one release", pin.display()),
                      "only a file in which every line has `==` is a lock; `uv pip compile` and "
                      "`pip freeze` write one");
    }
    if (pin.url.empty()) {
      names.push_back(pin.name);
    }
  }
  target.clients().index->prefetch_listings(names);
  index::PlatformIndex index(*target.clients().index, platform);
  project::Lockfile lock;
  for (auto& pin : wanted) {
    project::LockedPackage package =
        pin.url.empty() ? package_on_index(pin, target, index) : package_at_url(pin);
    pin.name = package.name;
    const project::LockedPackage* earlier = lock.find(package.name);
    if (earlier == nullptr) {
      lock.packages.push_back(std::move(package));
    } else if (earlier->version != package.version) {
      throw bad_input(
          fmt::format("both {} and {} are pinned", earlier->display(), package.display()),
          "keep one of them");
    }
  }
  if (unlisted == UnlistedNeeds::Add) {
    add_unlisted_needs(wanted, lock, target);
  }
  return lock;
}

}  // namespace sw::install
