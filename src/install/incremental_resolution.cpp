// `install` has no manifest, so the environment's record stands in for one. The new requests are
// resolved together with the recorded ones, with what is installed as preferences and other
// installers' packages as pins. The resolver gives no files for a package that stays, so its entry
// is then copied from the record.

#include "install/incremental_resolution.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "build/sdk/product.hpp"
#include "env/recovery/power_loss.hpp"
#include "install/already_installed.hpp"
#include "install/locking/lock_files.hpp"
#include "python/direct_url.hpp"
#include "resolve/hashes/listed_hashes.hpp"

namespace sw::install {
namespace {

// What earlier commands asked for, as far as it is still ours and is not being asked for anew.
std::vector<python::Requirement> earlier_requests(const resolve::Problem& problem,
                                                  const EnvironmentState& state,
                                                  const build::SdkCatalog& sdks) {
  std::vector<python::Requirement> requests;
  // `tensorrt` is installed under the name of one of its variants.
  const auto has_variant = [&](const std::string& name) {
    const build::SdkProduct* product = sdks.of_python_package(name);
    return product != nullptr &&
           std::ranges::any_of(product->wheels, [&](const build::SdkWheels& each) {
             return state.find(each.package) != nullptr;
           });
  };
  for (const auto& request : state.record.requests()) {
    const env::InstalledPackage* package = state.find(request.name);
    const bool is_there = package != nullptr
                              ? package->is_ours()
                              : sdks.find(request.name) != nullptr || has_variant(request.name);
    if (is_there && !problem.is_requested(request.name)) {
      requests.push_back(request);
    }
  }
  // Without the record, nothing says what was asked for, so all that is sound has to stay.
  for (const auto& package : state.installed) {
    if (!state.record.exists() && package.is_ours() && package.origin != env::kDamagedOrigin &&
        !problem.is_requested(package.metadata.name)) {
      requests.push_back(python::Requirement::parse(package.metadata.name));
    }
  }
  return requests;
}

// Only its backend may know what a folder's package is called, so what came from there stands in.
Strings named_packages(const resolve::Problem& problem, const EnvironmentState& state) {
  const auto folder_of = [](const std::string& url) {
    const auto source = url.starts_with("file:") ? build::source_of_url(url) : std::nullopt;
    if (!source || !source->path) {
      return fs::path();
    }
    return absolute_path(fs::path(*source->path) / source->subdirectory.value_or(""));
  };
  Strings names;
  for (const auto& request : problem.requests) {
    names.push_back(request.name);
    const fs::path folder = request.name.empty() ? folder_of(request.url) : fs::path();
    if (folder.empty()) {
      continue;
    }
    for (const auto& package : state.installed) {
      if (const auto source = python::DirectUrl::from_json(package.direct_url.value_or(Json()));
          source && folder_of(source->url) == folder) {
        names.push_back(package.metadata.name);
      }
    }
  }
  return names;
}

// Nothing shows which file another installer took, so a listed one has to replace it.
void reinstall_unverified(const resolve::Problem& problem, const EnvironmentState& state,
                          const catalog::Catalog& catalog, KeepOptions& keep) {
  for (const auto& [name, lists] : resolve::listed_hashes(problem)) {
    const env::InstalledPackage* package = state.find(name);
    if (package != nullptr && !package->is_ours() && !is_vendor_build(*package, catalog) &&
        !problem.settings_for(name).skip) {
      keep.reinstall_packages.push_back(name);
    }
  }
}

// A package is reinstalled from its entry in the resolution, so it has to have one. One that the
// requests lead to anyway is not asked for, or it would have to stay from now on.
void request_reinstalled(resolve::Problem& problem, const EnvironmentState& state,
                         const KeepOptions& keep) {
  for (const auto& request : state.record.requests()) {
    if (keep.reinstalls(request.name) && !problem.is_requested(request.name) &&
        state.find(request.name) != nullptr) {
      problem.requests.push_back(request);
    }
  }
  for (const auto& name : keep.reinstall_packages) {
    const env::InstalledPackage* package = state.find(name);
    const bool is_needed = std::ranges::any_of(state.record.packages(), [&](const auto& each) {
      return contains(each.dependencies, name);
    });
    if (package != nullptr && !(package->is_ours() && is_needed) && !problem.is_requested(name)) {
      problem.requests.push_back({.name = name});
      // On an index, its name may be a stranger's.
      if (const auto source = python::DirectUrl::from_json(package->direct_url.value_or(Json()));
          source && !package->is_ours()) {
        problem.requests.back().url = source->url;
        problem.requests.back().editable = source->is_editable;
      }
    }
  }
}

// What --no-deps left out stays out, until the package is asked for again.
python::Metadata without_skipped_requirements(const env::InstalledPackage& package,
                                              const project::LockedPackage& entry,
                                              const EnvironmentState& state,
                                              const resolve::Problem& problem) {
  python::Metadata metadata = package.metadata;
  std::erase_if(metadata.requirements, [&](const python::Requirement& requirement) {
    if (contains(entry.dependencies, requirement.name)) {
      return false;
    }
    const env::InstalledPackage* other = state.find(requirement.name);
    const bool is_skipped = other != nullptr
                                ? !requirement.specifier.admits(other->metadata.version)
                                : state.record.find(requirement.name) == nullptr;
    return is_skipped && python::marker_holds(requirement.marker, problem.markers());
  });
  return metadata;
}

void add_own_packages(resolve::Problem& problem, const EnvironmentState& state) {
  for (const auto& package : state.installed) {
    const python::Metadata& metadata = package.metadata;
    const bool is_lost = package.origin == env::kDamagedOrigin && !state.record.exists();
    if (!package.is_ours() || is_lost || problem.find_external(metadata.name) != nullptr) {
      continue;
    }
    const project::LockedPackage* entry = state.record.find(metadata.name);
    const bool fits_target = entry == nullptr || entry->wheels.empty() ||
                             entry->wheel_for(problem.platform()) != nullptr;
    // Nobody has named the address of a prebuilt extension, so it moves along with its torch.
    const bool is_direct = package.direct_url && (entry == nullptr || !entry->is_prebuilt());
    if (is_direct && !problem.is_requested(metadata.name)) {
      problem.external.push_back(as_it_stands(package, state, problem));
    } else if (fits_target && !(is_direct && problem.settings_for(metadata.name).has_mode)) {
      problem.installed.push_back(
          entry == nullptr || problem.is_requested(metadata.name)
              ? metadata
              : without_skipped_requirements(package, *entry, state, problem));
      problem.preferences[metadata.name] = metadata.version;
    }
  }
}

}  // namespace

void carry_over_entries(project::Lockfile& lock, const EnvironmentState& state) {
  for (const auto& earlier : state.record.packages()) {
    const env::InstalledPackage* installed = state.find(earlier.name);
    const auto entry =
        std::ranges::find(lock.packages, earlier.name, &project::LockedPackage::name);
    if (installed == nullptr || !installed->is_ours()) {
      continue;
    }
    // A folder's entry has no version, and a wheel's name may have a suffix that its metadata
    // lacks.
    const python::Version version = earlier.version.value_or(installed->metadata.version);
    if (entry != lock.packages.end() && !entry->has_files() &&
        (entry->version == version || entry->version == version.without_local())) {
      const Strings dependencies = entry->dependencies;
      *entry = earlier;
      entry->version = version;
      entry->dependencies = dependencies;
    }
  }
}

Strings carry_over_builds(project::Lockfile& lock, const EnvironmentState& state,
                          const Strings& named) {
  const auto stays = [&](const std::string& name) {
    return lock.find(name) == nullptr || !lock.find(name)->has_files();
  };

  Strings staying;
  for (const auto& build : state.record.builds()) {
    const std::string& name = build.package.name;
    if (lock.find_build(name) == nullptr &&
        (build.is_native || (lock.find(name) != nullptr && stays(name)))) {
      lock.builds.push_back(build);
      if (stays(build.extends) && (build.is_native || !contains(named, name))) {
        staying.push_back(name);
      }
    }
  }
  return staying;
}

IncrementalResolution::IncrementalResolution(const project::Requests& requests,
                                             ChangeOptions options, const EnvironmentState& state,
                                             TargetSession& target)
    : options_(std::move(options)),
      state_(state),
      target_(target),
      problem_(target.problem(requests, target.target())) {
  const catalog::Catalog& catalog = target.session().catalog();
  KeepOptions& keep = options_.keep;
  problem_.without_dependencies = options_.without_dependencies;
  resolve::name_requests(problem_, target.resolve_services());
  if (options_.upgrade) {
    std::ranges::transform(problem_.requests, std::back_inserter(options_.upgrade_packages),
                           &python::Requirement::name);
  }
  keep.named = named_packages(problem_, state);
  request_reinstalled(problem_, state, keep);
  reinstall_unverified(problem_, state, catalog, keep);
  keep_indexes();

  earlier_requests_ = earlier_requests(problem_, state, build::SdkCatalog(catalog));
  respect_environment(problem_, state, keep, catalog);
  add_own_packages(problem_, state);
  // Nothing says where another installer's package came from, so an index has to supply it.
  std::erase_if(problem_.installed, [&](const python::Metadata& each) {
    return keep.reinstalls(each.name) && !state.find(each.name)->is_ours();
  });
  resolve::release_pins(problem_, false, options_.upgrade_packages);
}

void IncrementalResolution::keep_indexes() {
  index::MoveOptions moves{.named = options_.upgrade_packages,
                           .upgraded = options_.upgrade_packages,
                           .switch_index = options_.switch_index || options_.keep.force,
                           .is_install = true};
  std::ranges::transform(problem_.requests, std::back_inserter(moves.named),
                         &python::Requirement::name);
  target_.router().keep_indexes_of(state_.record.as_lock(), moves,
                                   [session = target_.session(), prefix = state_.prefix] {
                                     return locks_and_record(session.project(), prefix);
                                   });
}

DesiredState IncrementalResolution::resolve(const Lessons& lessons) {
  const resolve::Problem problem = whole_problem();
  DesiredState desired{.lock_existed = false, .limits = limits_of(problem)};
  const auto changes_index = [&](const env::InstalledPackage& package) {
    return target_.router().must_be_replaced(package.metadata.name);
  };
  if (lessons.empty() && is_already_installed(problem, options_, state_) &&
      std::ranges::none_of(state_.installed, changes_index)) {
    desired.lock = state_.record.as_lock();
    return desired;
  }
  if (problem_.without_dependencies) {
    desired.lock = resolve_requests_alone();
    // The user has chosen the packages, as with a lock, so an import that fails is only reported.
    desired.lock_existed = true;
  } else {
    desired.lock = lessons.empty() ? resolve_giving_up_pins() : resolve_with(lessons);
  }
  desired.left_alone = carry_over_builds(desired.lock, state_, *options_.keep.named);
  carry_over_entries(desired.lock, state_);
  return desired;
}

// Earlier requests would hold the new ones to their requirements, so they are added afterwards.
project::Lockfile IncrementalResolution::resolve_requests_alone() {
  const project::Lockfile& before = state_.record.as_lock();
  project::Lockfile lock =
      target_.resolve({problem_, resolve::SourceScope::Requested,
                       resolve::without_released_pins(before, false, options_.upgrade_packages)});
  for (const auto& entry : before.packages) {
    const env::InstalledPackage* installed = state_.find(entry.name);
    if (installed != nullptr && installed->is_ours() && lock.find(entry.name) == nullptr &&
        !contains(lock.external, entry.name)) {
      lock.packages.push_back(
          {.name = entry.name, .version = entry.version, .dependencies = entry.dependencies});
    }
  }
  std::ranges::sort(lock.packages, {}, &project::LockedPackage::name);
  for (const auto& request : earlier_requests_) {
    lock.requests.push_back(request.text());
  }
  if (!lock.cuda_series) {
    lock.cuda_series = before.cuda_series;
    lock.driver_needed = before.driver_needed;
  }
  return lock;
}

// Earlier pins hold for as long as they can, and then give way, as they would in pip. They give
// way only to the user's new requests, and never to a repair.
project::Lockfile IncrementalResolution::resolve_giving_up_pins() {
  try {
    return resolve_with({});
  } catch (const Error& conflict) {
    const bool has_pins = std::ranges::any_of(
        earlier_requests_, [](const auto& each) { return !each.specifier.empty(); });
    if (conflict.kind() != Error::Kind::Incompatible || !has_pins) {
      throw;
    }
  }
  const std::vector<python::Requirement> pinned = earlier_requests_;
  for (auto& request : earlier_requests_) {
    request.specifier = {};
  }
  project::Lockfile lock = resolve_with({});
  for (const auto& request : pinned) {
    const project::LockedPackage* package = lock.find(request.name);
    if (package != nullptr && package->version && !request.specifier.admits(*package->version)) {
      target_.session().reporter().warning(
          fmt::format("you asked for {} earlier, but this change needs {}", request.display(),
                      package->display()));
    }
  }
  return lock;
}

resolve::Problem IncrementalResolution::whole_problem() const {
  resolve::Problem problem = problem_;
  std::ranges::copy(earlier_requests_, std::back_inserter(problem.requests));
  return problem;
}

project::Lockfile IncrementalResolution::resolve_with(const Lessons& lessons) {
  return target_.resolve(
      {whole_problem(), resolve::SourceScope::Requested,
       resolve::without_released_pins(state_.record.as_lock(), false, options_.upgrade_packages)},
      lessons);
}

DesiredState resolve_for_prefix(const project::Requests& requests, const ChangeOptions& options,
                                const EnvironmentState& state, TargetSession& target) {
  const project::Project& project = target.session().project();
  resolve::Problem problem = target.problem(requests, target.target());
  const build::SdkCatalog sdks(project.catalog);
  Strings released = options.upgrade_packages;
  for (auto& request : problem.requests) {
    const build::SdkProduct* product = sdks.of_request(request);
    if (product == nullptr && !project.packages.contains(request.name)) {
      throw bad_input(
          fmt::format("--prefix takes only native packages, and {} is not one", request.display()),
          fmt::format("the SDKs are {}; leave --prefix out for a Python package\nan SDK's archive "
                      "under another name than NVIDIA's goes as 'NAME @ FILE'",
                      join_prose(project::sdk_names(project.catalog))));
    }
    request.name = product != nullptr ? product->name : request.name;
    if (options.upgrade) {
      released.push_back(request.name);
    }
  }
  for (const auto& earlier : state.record.requests()) {
    if (!options.keep.exact && sdks.find(earlier.name) != nullptr &&
        !problem.is_requested(earlier.name)) {
      problem.requests.push_back(earlier);
    }
  }
  const project::Lockfile pins =
      resolve::without_released_pins(state.record.as_lock(), false, released);
  return {.lock = target.resolve({problem, resolve::SourceScope::Requested, pins}),
          .lock_existed = false};
}

}  // namespace sw::install
