// The makers' wheel is a shortcut: it is taken if it is of the release and for the torch that were
// chosen anyway, and any trouble with it leads to a build. A wheel is required if the user has
// named its publisher, or if there is no source. Then it decides the release, and may hold torch
// back. Either way a label only nominates a wheel, and the check may send it back as a rejection.

#include "resolve/prebuilt/prebuilt_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/engine.hpp"
#include "python/wheel_layout.hpp"
#include "resolve/explain/prebuilt.hpp"
#include "resolve/explain/reasons.hpp"
#include "resolve/hashes/listed_hashes.hpp"
#include "resolve/source/source_stubs.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

using catalog::kPrebuiltFramework;
using FileFormat = python::FileRules::Format;

// Its label says which torch it is for, and its pin would keep the solver from choosing another.
python::Metadata as_stub(python::Metadata metadata, const python::Version& version) {
  metadata.version = version;
  std::erase_if(metadata.requirements,
                [](const python::Requirement& each) { return each.name == kPrebuiltFramework; });
  metadata.requirements.push_back({.name = kPrebuiltFramework});
  return metadata;
}

python::Metadata metadata_of_stored(const cache::StoredWheel& wheel) {
  const std::string info =
      python::find_dist_info(python::metadata_paths(wheel.files), wheel.file_name);
  return python::Metadata::parse(read_file(wheel.root / info / "METADATA"), wheel.file_name);
}

}  // namespace

PrebuiltChoice::PrebuiltChoice(Problem& problem, SourceScope scope,
                               const project::Lockfile& earlier, ResolveServices services)
    : problem_(problem),
      scope_(scope),
      earlier_(earlier),
      services_(services),
      search_(problem, services) {
  // A wheel without a label shares its version with the sdist, which is not to blame.
  const auto is_of_prebuilt = [&](const Rejection& each) {
    return services.catalog.package(each.package) == nullptr &&
           !catalog::publishers_of(each.package, services.catalog).empty();
  };
  std::ranges::copy_if(problem.rejected, std::back_inserter(rejected_), is_of_prebuilt);
  std::erase_if(problem.rejected, is_of_prebuilt);
  for (const auto& package : earlier.packages) {
    if (package.is_prebuilt() && !problem.is_fixed(package.name)) {
      offer_earlier_release(package);
    }
  }
}

// The solver can then choose it as if it were installed, and need not read an sdist.
void PrebuiltChoice::offer_earlier_release(const project::LockedPackage& earlier) {
  const std::string& name = earlier.name;
  const python::Metadata* installed = find_by(problem_.installed, name, &python::Metadata::name);
  std::optional<python::Metadata> metadata;
  if (installed != nullptr) {
    metadata = *installed;
  }
  std::erase_if(problem_.installed, [&](const auto& each) { return each.name == name; });
  const auto named = named_publisher(name);
  const auto publisher = named ? named : makers_to_ask(name);
  if (!publisher || publisher->name != earlier.publisher ||
      !problem_.is_preferred(name, *earlier.version)) {
    return;
  }
  try {
    metadata = metadata ? metadata : services_.published.metadata(*earlier.archive);
  } catch (const Error&) {
    metadata.reset();  // A lock can be changed where its wheel is out of reach.
  }
  if (!metadata) {
    metadata = {name, *earlier.version, transformed(earlier.dependencies, [](const auto& each) {
                  return python::Requirement{.name = each};
                })};
  }
  earlier_metadata_[name] = *metadata;
  problem_.installed.push_back(as_stub(*metadata, *earlier.version));
  problem_.preferences[name] = *earlier.version;
}

std::optional<catalog::Publisher> PrebuiltChoice::named_publisher(const std::string& name) const {
  const project::PackageSettings settings = problem_.settings_for(name);
  if (!settings.publisher.empty()) {
    return catalog::find_publisher(name, settings.publisher, services_.catalog);
  }
  // `install` has no manifest, so what an earlier one has named still counts.
  const project::LockedPackage* earlier = earlier_.find(name);
  if (scope_ == SourceScope::Listed || settings.has_mode || !settings.recipe.empty() ||
      earlier == nullptr || !earlier->is_prebuilt() ||
      !problem_.file_rules.allows(FileFormat::Wheel, name)) {
    return std::nullopt;
  }
  const auto publisher = catalog::find_publisher(name, earlier->publisher, services_.catalog);
  if (!publisher) {
    // Its catalog file was given only then. The wheel can stay, but no other can be found.
    return catalog::Publisher{earlier->publisher, earlier->publisher};
  }
  return publisher->is_makers ? std::nullopt : publisher;
}

// Build settings, hashes and an index of the user's choice all say which files are meant.
std::optional<catalog::Publisher> PrebuiltChoice::makers_to_ask(const std::string& name) const {
  auto makers = catalog::find_publisher(name, catalog::Publisher::kMakers, services_.catalog);
  const project::PackageSettings settings = problem_.settings_for(name);
  if (!makers || settings.has_mode || !settings.recipe.empty() ||
      !problem_.file_rules.allows(FileFormat::Wheel, name) || problem_.file_rules.require_hashes ||
      listed_hashes(problem_).contains(name) ||
      problem_.settings_for(kPrebuiltFramework).from_source || !search_.allows_other_hosts(name)) {
    return std::nullopt;
  }
  // An environment keeps what it has, whatever one command says of vendors.
  const project::LockedPackage* earlier = earlier_.find(name);
  const bool is_installed =
      scope_ == SourceScope::Requested && earlier != nullptr && earlier->is_prebuilt();
  return problem_.vendor_indexes || is_installed ? makers : std::nullopt;
}

bool PrebuiltChoice::wait(const std::string& name, const std::optional<python::Version>& release) {
  const auto has_url = [&](const python::Requirement& each) {
    return each.name == name && !each.url.empty();
  };
  if (extensions_.contains(name) || problem_.is_fixed(name) ||
      std::ranges::any_of(problem_.requests, has_url)) {
    return false;
  }
  const auto named = named_publisher(name);
  const auto publisher = named ? named : makers_to_ask(name);
  if (!publisher || (!named && !release && !problem_.vendor_indexes)) {
    return false;
  }
  extensions_[name] = {*publisher, named || !release,
                       release ? std::optional(release->without_local()) : std::nullopt};
  if (!problem_.is_requested(kPrebuiltFramework) &&
      !problem_.settings_for(kPrebuiltFramework).skip) {
    problem_.requests.push_back({.name = kPrebuiltFramework});
  }
  return true;
}

bool PrebuiltChoice::wait_for_sdist(const ReleaseId& release) {
  // A suffix marks somebody's fork.
  return (release.version.local().empty() || named_publisher(release.name)) &&
         wait(release.name, release.version);
}

bool PrebuiltChoice::wait_for_entry(const project::LockedPackage& entry,
                                    const project::Lockfile& lock) {
  if (entry.is_direct() || !entry.version) {
    return false;
  }
  if (named_publisher(entry.name) ||
      (!entry.has_files() && earlier_metadata_.contains(entry.name))) {
    return wait(entry.name, entry.version);
  }
  const project::LockedBuild* build = entry.has_files() ? nullptr : earlier_.find_build(entry.name);
  const bool is_built_again = build != nullptr && build->package.sdist && !has_same_torch(lock) &&
                              std::ranges::all_of(build->settings, &catalog::Recipe::empty);
  return (entry.is_built_on(problem_.platform()) || is_built_again) &&
         wait_for_sdist({entry.name, *entry.version});
}

bool PrebuiltChoice::has_usable_release(const std::string& name) {
  const bool allows_sdist = problem_.file_rules.allows(FileFormat::Source, name);
  return std::ranges::any_of(search_.index().releases(name), [&](const index::Release& each) {
    return (each.wheel || (each.sdist && allows_sdist)) && problem_.admits(name, each.version);
  });
}

bool PrebuiltChoice::wait_for_missing(const Strings& names) {
  const auto is_missing = [&](const std::string& name) {
    const python::Metadata* installed = find_by(problem_.installed, name, &python::Metadata::name);
    return (installed == nullptr || !problem_.admits(name, installed->version)) &&
           (named_publisher(name) || (makers_to_ask(name) && !has_usable_release(name)));
  };
  return std::ranges::count_if(names, [&](const std::string& name) {
           return is_missing(name) && wait(name, std::nullopt);
         }) > 0;
}

bool PrebuiltChoice::wait_if_torch_moved(const project::Lockfile& lock) {
  for (auto& [name, extension] : extensions_) {
    if (extension.state == Extension::State::Prebuilt &&
        extension.torch != search_.torch_of(lock)) {
      extension.state = Extension::State::Waiting;
    }
  }
  return is_waiting();
}

bool PrebuiltChoice::is_waiting() const {
  return std::ranges::any_of(
      extensions_, [](const auto& each) { return each.second.state == Extension::State::Waiting; });
}

bool PrebuiltChoice::has_same_torch(const project::Lockfile& lock) const {
  const project::LockedPackage* before = earlier_.find(kPrebuiltFramework);
  const project::LockedPackage* now = lock.find(kPrebuiltFramework);
  return before == nullptr || now == nullptr || before->version == now->version;
}

bool PrebuiltChoice::keep_earlier_wheel(const std::string& name, Extension& extension,
                                        const project::Lockfile& lock) {
  const project::LockedPackage* earlier = earlier_.find(name);
  if (!earlier_metadata_.contains(name) || extension.release != earlier->version->without_local() ||
      earlier->wheel_for(problem_.platform()) == nullptr) {
    return false;
  }
  const auto label = index::BuildLabel::try_parse(earlier->version->local());
  if (label && extension.torch ? !label->rank_for(*extension.torch) : !has_same_torch(lock)) {
    return false;
  }
  extension.entry = {.name = name,
                     .version = earlier->version,
                     .archive = earlier->archive,
                     .publisher = earlier->publisher};
  extension.metadata = earlier_metadata_.at(name);
  return true;
}

bool PrebuiltChoice::take_wheel(const std::string& name, Extension& extension,
                                const std::vector<index::PublishedWheel>& wheels) {
  cache::Store& store = services_.engine.store();
  for (auto [version, file] : wheels) {
    std::optional<python::Metadata> metadata = services_.published.metadata(file);
    if (!metadata) {
      metadata = metadata_of_stored(store.fetch_wheels({file}).front());
    }
    const auto rules_out_torch = [&](const python::Requirement& each) {
      return each.name == kPrebuiltFramework && !each.specifier.admits(extension.torch->version);
    };
    if (std::ranges::any_of(metadata->requirements_for(problem_.markers()), rules_out_torch)) {
      continue;
    }
    // Where no hash is listed, only the file can give one. It then lies ready in the cache.
    if (file.sha256().empty() && !services_.engine.context().options.only_looking) {
      file.hashes["sha256"] = store.fetch_wheels({file}).front().sha256;
    }
    extension.entry = {
        .name = name, .version = version, .archive = file, .publisher = extension.publisher.name};
    extension.metadata = *metadata;
    return true;
  }
  return false;
}

std::optional<Reason> PrebuiltChoice::remembered_failure(const Extension& extension,
                                                         const project::Lockfile& lock) const {
  Strings present;
  for (const auto& package : lock.packages) {
    std::ranges::transform(package.wheels, std::back_inserter(present), &net::Artifact::sha256);
  }
  return problem_.use_check_results
             ? KnownIncompatibilities(services_.cache, problem_.target, problem_.allowed)
                   .recall(extension.entry.archive->sha256(), present)
             : std::nullopt;
}

bool PrebuiltChoice::try_makers(const std::string& name, Extension& extension,
                                const project::Lockfile& lock) {
  const ReleaseId release{name, *extension.release};
  const project::LockedPackage* earlier = earlier_.find(name);
  const bool was_built = earlier != nullptr && earlier->is_built_on(problem_.platform()) &&
                         earlier->version == release.version &&
                         problem_.is_preferred(name, release.version) && has_same_torch(lock);
  if (was_built || !extension.torch || !problem_.vendor_indexes) {
    return false;
  }
  const index::TorchBuild& torch = *extension.torch;
  const catalog::Publisher& makers = extension.publisher;
  remark::NoPrebuiltWheel lack{release, torch.display()};
  try {
    if (take_wheel(name, extension, search_.wheels_of(release, makers, torch))) {
      lack.failed_check = remembered_failure(extension, lock);
      if (!lack.failed_check) {
        return true;
      }
    } else if (const auto others = search_.allowed_wheels(name, makers, torch); !others.empty()) {
      lack.nearest = {others.front().version.without_local(), torch.version.without_local()};
    } else {
      lack.nearest =
          search_.newest_pair(name, makers, WheelSearch::OtherTorch::Older, torch.version);
    }
  } catch (const Error& cause) {
    lack.outage = cause.what();
  }
  extension.lack = lack;
  return false;
}

// Returns false if torch has to be chosen again first.
bool PrebuiltChoice::require_wheel(const std::string& name, Extension& extension) {
  const catalog::Publisher& publisher = extension.publisher;
  const bool has_source = has_usable_release(name);
  if (publisher.address.empty()) {
    throw publisher_not_in_catalog(name, publisher, has_source);
  }
  if (!extension.torch) {
    throw no_wheel_for_own_torch(name, publisher, has_source);
  }
  const index::TorchBuild& torch = *extension.torch;
  try {
    auto wheels = search_.allowed_wheels(name, publisher, torch);
    // If the solver has passed the index's newest release over, something calls for an older one.
    const auto is_newer = [&](const auto& each) {
      return extension.release && each.version.without_local() > *extension.release;
    };
    if (std::ranges::any_of(search_.index().releases(name), [&](const index::Release& each) {
          return is_newer(each) && !each.yanked && !each.version.is_prerelease();
        })) {
      std::ranges::stable_partition(wheels, std::not_fn(is_newer));
    }
    if (take_wheel(name, extension, wheels)) {
      return true;
    }
    const auto older =
        problem_.is_fixed(kPrebuiltFramework)
            ? std::nullopt
            : search_.newest_pair(name, publisher, WheelSearch::OtherTorch::OlderAllowed,
                                  torch.version);
    if (!older) {
      const auto nearest =
          search_.newest_pair(name, publisher, WheelSearch::OtherTorch::Any, torch.version);
      const index::PublisherListing listing =
          nearest ? index::PublisherListing() : search_.listing_of(name, publisher, torch);
      throw no_wheel_for_torch(name, publisher, torch.display(), nearest, listing, has_source);
    }
    problem_.constraints.push_back(
        {.name = kPrebuiltFramework,
         .specifier = python::Specifier::parse("<=" + older->torch.text())});
    torches_passed_over_.push_back(
        {kPrebuiltFramework,
         torch.version,
         {cause::NoPrebuiltWheel{name, publisher.display(), older->torch}}});
    return false;
  } catch (const Error& cause) {
    if (cause.kind() != Error::Kind::Fault) {
      throw;
    }
    throw publisher_unreachable(name, publisher, cause, has_source);
  }
}

std::vector<ReleaseId> PrebuiltChoice::choose(const project::Lockfile& lock) {
  std::vector<ReleaseId> to_build;
  for (auto& [name, extension] : extensions_) {
    if (extension.state != Extension::State::Waiting) {
      continue;
    }
    extension.torch = search_.torch_of(lock);
    const Rejection* failed = find_by(rejected_, name, &Rejection::package);
    if (failed == nullptr && keep_earlier_wheel(name, extension, lock)) {
      extension.state = Extension::State::Prebuilt;
      continue;
    }
    extension.is_required =
        extension.is_required || (problem_.vendor_indexes && !has_usable_release(name));
    if (failed != nullptr && extension.is_required) {
      throw incompatible(
          fmt::format("{} {} {}", name, failed->version.text(), describe(failed->reason)));
    }
    if (extension.is_required ? require_wheel(name, extension)
                              : failed == nullptr && try_makers(name, extension, lock)) {
      extension.state = Extension::State::Prebuilt;
    } else if (extension.is_required) {
      break;
    } else {
      extension.state = Extension::State::Built;
      to_build.push_back({name, *extension.release});
    }
  }
  return to_build;
}

void PrebuiltChoice::enter_in(Problem& problem) const {
  for (const auto& [name, extension] : extensions_) {
    const auto is_it = [&, &own = name](const auto& each) { return each.name == own; };
    std::erase_if(problem.installed, is_it);
    if (extension.state == Extension::State::Waiting) {
      std::erase_if(problem.requests, is_it);
      problem.left_out.insert(name);
    } else if (extension.state == Extension::State::Prebuilt) {
      problem.stubs.push_back(as_stub(extension.metadata, *extension.entry.version));
    }
  }
}

void PrebuiltChoice::enter_in(Resolution& resolution) const {
  project::Lockfile& lock = resolution.lock;
  for (const auto& [name, extension] : extensions_) {
    if (extension.state == Extension::State::Prebuilt) {
      project::LockedPackage entry = extension.entry;
      entry.dependencies = needs_of_stub(as_stub(extension.metadata, *entry.version), problem_);
      const project::LockedPackage* earlier = earlier_.find(name);
      if (earlier == nullptr || earlier->version != entry.version ||
          earlier->publisher != entry.publisher) {
        resolution.notes.emplace_back(remark::PrebuiltWheel{entry, extension.publisher});
      }
      lock.packages.push_back(std::move(entry));
    } else if (extension.lack) {
      resolution.notes.emplace_back(*extension.lack);
    }
  }
  const project::LockedPackage* torch = lock.find(kPrebuiltFramework);
  for (const auto& rejection : torches_passed_over_) {
    resolution.passed_over.push_back(rejection);
    if (torch != nullptr && torch->version) {
      resolution.notes.emplace_back(remark::HeldBack{*torch->version, rejection});
    }
  }
}

Strings PrebuiltChoice::hints() const {
  return transformed(torches_passed_over_, [](const Rejection& each) {
    return hint_on_held_torch(*each.reason.as<cause::NoPrebuiltWheel>());
  });
}

}  // namespace sw::resolve
