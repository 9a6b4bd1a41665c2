// Resolves a problem in which some packages are built from source. Each such package is read here
// and handed to the solver as a stub. The solution may then bring in further packages that are
// meant to come from source, or uv may fail on a source that it cannot read in isolation. Either is
// adopted, and the problem is solved again, until a solution brings nothing new. Before an
// extension is adopted, PrebuiltChoice may find a wheel of it.

#include "resolve/source/source_resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "build/engine.hpp"
#include "build/source/git.hpp"
#include "resolve/conflict.hpp"
#include "resolve/prebuilt/prebuilt_choice.hpp"
#include "resolve/sdk/sdk_resolver.hpp"
#include "resolve/source/build_pins.hpp"
#include "resolve/source/dynamic_metadata.hpp"
#include "resolve/source/old_build_tools.hpp"
#include "resolve/source/source_packages.hpp"
#include "resolve/source/source_stubs.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

bool names_a_folder(const python::Requirement& request) {
  const auto path = request.local_path();
  return path && fs::is_directory(*path);
}

class SourceResolution {
 public:
  SourceResolution(Problem problem, const project::Lockfile& earlier, ResolveServices services)
      : problem_(std::move(problem)),
        earlier_(earlier),
        services_(services),
        reader_(problem_, services, earlier) {
    std::erase_if(problem_.requests, [&](const auto& each) {
      return !python::marker_holds(each.marker, problem_.markers());
    });
  }

  Resolution resolve(SourceScope scope) {
    const build::BuildContext& context = services_.engine.context();
    sdks_.emplace(SdkResolver::Surroundings{.catalog = services_.catalog,
                                            .index = services_.index,
                                            .http = context.http,
                                            .reporter = services_.reporter,
                                            .cache = services_.cache,
                                            .project = context.project,
                                            .earlier = earlier_,
                                            .keeps_earlier_files = scope == SourceScope::Requested,
                                            .only_looking = context.options.only_looking});
    prebuilt_.emplace(problem_, scope, earlier_, services_);
    want_declared(scope);
    while (true) {
      try {
        adopt_wanted();
        if (prebuilt_->is_waiting()) {
          choose_prebuilt(solve().lock);
          continue;
        }
        read_unread();
        Resolution resolution = solve();
        const bool has_adopted = adopt_from(resolution.lock);
        if (prebuilt_->wait_if_torch_moved(resolution.lock)) {
          // This spares a solve.
          if (resolution.lock.find(catalog::kPrebuiltFramework) != nullptr) {
            choose_prebuilt(resolution.lock);
          }
        } else if (!has_adopted) {
          check_graph(resolution.lock);
          if (scope == SourceScope::Listed) {
            warn_of_idle_settings(resolution);
          }
          warn_of_idle_modes(resolution);
          pin_builds(resolution.lock, earlier_, services_);
          return resolution;
        }
      } catch (const index::UnreadableSource& failure) {
        if (!adopt_unreadable(failure.requirement())) {
          throw;
        }
      } catch (index::Unresolvable& conflict) {
        if (!prebuilt_->wait_for_missing(conflict.packages()) &&
            !take_other_release(conflict.packages())) {
          set_hints(conflict, concatenated(prebuilt_->hints(), split_lines(conflict.hint())));
          throw;
        }
      }
    }
  }

 private:
  void choose_prebuilt(const project::Lockfile& lock) {
    for (const auto& [name, version] : prebuilt_->choose(lock)) {
      add(reader_.read_named(name, version));
    }
  }

  SourcePackage* find(const std::string& name) {
    return find_by(packages_, name, &SourcePackage::name);
  }

  bool is_from_source(const std::string& name) const {
    const project::PackageSettings settings = problem_.settings_for(name);
    return !problem_.is_fixed(name) &&
           (settings.from_source || (!settings.has_mode && problem_.settings.contains(name) &&
                                     reader_.has_native_recipe(name)));
  }

  void want(const std::string& name) {
    if (find(name) == nullptr && !contains(wanted_, name)) {
      wanted_.push_back(name);
    }
  }

  void want_sdk(const std::string& name) {
    const auto is_it = [&](const python::Requirement& each) {
      return sdks_->sdks().of_request(each) == sdks_->sdks().find(name);
    };
    if (std::ranges::none_of(problem_.requests, is_it)) {
      problem_.requests.push_back({.name = name});
    }
  }

  void want_declared(SourceScope scope) {
    for (const auto& request : std::vector(problem_.requests)) {
      const bool has_settings = is_from_source(request.name) || !request.config_settings.empty();
      // uv would put the credentials among git's arguments, which other users can list.
      const bool has_git_credentials = request.url.starts_with("git+http") &&
                                       !build::parse_repository_url(request.url).user().empty();
      if (names_a_folder(request) || has_git_credentials ||
          (has_settings && !request.url.empty() && build::source_of_url(request.url))) {
        adopt_request(request);
      } else if (is_from_source(request.name)) {
        want(request.name);
      }
    }
    for (const auto& [name, settings] : problem_.settings) {
      if (sdks_->sdks().find(name) != nullptr && settings.from_source) {
        throw bad_input(
            fmt::format("{} is unpacked from NVIDIA's archives, and cannot be built", name),
            "its `from` can only be `skip`");
      }
      if (scope == SourceScope::Listed && settings.sdk) {
        want_sdk(name);
      } else if (scope == SourceScope::Listed && is_from_source(name) && !settings.inherits_mode) {
        want(name);
      }
    }
  }

  void add(SourcePackage package) {
    const std::string framework = package.build.extends;
    if (!framework.empty() && !problem_.is_requested(framework) &&
        !problem_.settings_for(framework).skip) {
      problem_.requests.push_back({.name = framework});
    }
    Strings needed = package.recipe.depends;
    needed.push_back(framework);
    std::erase(wanted_, package.name());
    packages_.push_back(std::move(package));
    for (const auto& name : needed) {
      if (sdks_->sdks().find(name) != nullptr) {
        want_sdk(name);
      } else if (is_from_source(name) ||
                 (reader_.has_native_recipe(name) && !problem_.settings_for(name).skip)) {
        want(name);
      }
    }
  }

  void adopt_request(const python::Requirement& request) {
    SourcePackage package = reader_.read_request(request);
    name_request(request.url, package.name());
    if (request.name.empty() && !request.config_settings.empty()) {
      package = reader_.read_request(request);  // Only now do its settings go by its name.
    }
    if (find(package.name()) == nullptr) {
      add(std::move(package));
    }
  }

  void name_request(const std::string& url, const std::string& name) {
    for (auto& request : problem_.requests) {
      request.name = request.url == url ? name : request.name;
    }
  }

  // What a prebuilt stack would have, since that is sure to go with the rest; or else the newest.
  std::optional<python::Version> choose_version(const std::string& name) {
    const auto source = reader_.stated_source(name);
    if (auto stated = reader_.stated_version(name);
        stated || reader_.has_native_recipe(name) ||
        (source && !source->uses_placeholder("version"))) {
      return stated;
    }
    if (auto taken = is_only_a_source(name) ? std::nullopt : release_that_uv_takes(name)) {
      return taken;
    }
    std::optional<python::Version> newest;
    for (const auto& release : reader_.index().releases(name)) {
      if (problem_.admits(name, release.version) && (release.sdist || source)) {
        if (problem_.is_preferred(name, release.version)) {
          return release.version;
        }
        if (!newest && !release.yanked && !release.version.is_prerelease()) {
          newest = release.version;
        }
      }
    }
    return newest;
  }

  // An sdist is first taken at its newest release. If that is in a conflict, uv may find another.
  bool take_other_release(const Strings& conflicting) {
    const auto guessed = std::ranges::find_if(packages_, [&](const SourcePackage& each) {
      const std::string& name = each.name();
      return each.build.package.sdist && contains(conflicting, name) && is_from_source(name) &&
             !reader_.stated_version(name) && !contains(reconsidered_, name);
    });
    if (guessed == packages_.end()) {
      return false;
    }
    const std::string name = guessed->name();
    reconsidered_.push_back(name);
    packages_.erase(guessed);
    const auto version = release_that_uv_takes(name);
    if (version) {
      add(reader_.read_named(name, version));
    }
    return version.has_value();
  }

  std::optional<python::Version> release_that_uv_takes(const std::string& name) {
    try {
      const project::Lockfile prebuilt = solve(name).lock;
      if (const project::LockedPackage* entry = prebuilt.find(name);
          entry != nullptr && entry->version) {
        return entry->version->without_local();
      }
    } catch (const index::UnreadableSource& failure) {
      if (failure.requirement().name == name) {
        return failure.requirement().specifier.pin();
      }
    } catch (const Error& conflict) {
      if (conflict.kind() == Error::Kind::Fault) {
        throw;
      }
    }
    return std::nullopt;
  }

  // So that uv could make nothing of it.
  bool is_only_a_source(const std::string& name) {
    return problem_.settings_for(name).recipe.source || reader_.has_native_recipe(name) ||
           std::ranges::none_of(reader_.index().releases(name),
                                [](const index::Release& each) { return each.wheel.has_value(); });
  }

  // A framework comes before the packages whose versions depend on its own.
  void adopt_wanted() {
    while (!wanted_.empty()) {
      const Strings frameworks = services_.catalog.extension_frameworks();
      const auto framework = std::ranges::find_first_of(wanted_, frameworks);
      const std::string name = framework != wanted_.end() ? *framework : wanted_.front();
      const catalog::PackageFacts* facts = services_.catalog.package(name);
      if (facts != nullptr && is_from_source(facts->companion_of) &&
          find(facts->companion_of) == nullptr) {
        want(facts->companion_of);
        continue;
      }
      add(reader_.read_named(name, choose_version(name)));
    }
  }

  // With a stub for each package that has been read. Those that have not are left out, but for
  // `prebuilt`, which uv is to choose from the index.
  Resolution solve(const std::string& prebuilt = "") {
    Problem problem = problem_;
    for (const auto& [name, settings] : problem.settings) {
      if (settings.skip) {
        problem.left_out.insert(name);
      }
    }
    const auto leave_out = [&](const std::string& name) {
      std::erase_if(problem.requests,
                    [&](const python::Requirement& each) { return each.name == name; });
      problem.left_out.insert(name);
    };
    prebuilt_->enter_in(problem);
    for (const auto& name : wanted_) {
      if (is_only_a_source(name)) {
        leave_out(name);
      }
    }
    if (!prebuilt.empty()) {
      problem.requests.push_back({.name = prebuilt});
      problem.settings[prebuilt].cxx11_abi.reset();
    }
    for (const auto& package : packages_) {
      if (package.is_unread()) {
        leave_out(package.name());
      } else {
        enter_in_problem(package, problem);
      }
    }
    return sdks_->resolve(problem, [&](const Problem& rest) { return solve_with_stubs(rest); });
  }

  Resolution solve_with_stubs(const Problem& problem) {
    Resolution resolution = Resolver(problem, services_).resolve();
    for (auto& package : packages_) {
      enter_in_lock(package, problem_, resolution.lock);
    }
    prebuilt_->enter_in(resolution);
    std::ranges::sort(resolution.lock.packages, {}, &project::LockedPackage::name);
    resolution.lock.tools = earlier_.tools;
    return resolution;
  }

  void read_unread() {
    std::optional<project::Lockfile> rest;
    for (auto& package : packages_) {
      if (!package.is_unread()) {
        continue;
      }
      const bool stands_alone =
          package.build.extends.empty() && !package.recipe.has(&catalog::Recipe::depends);
      if (!stands_alone && !rest) {
        rest = solve().lock;
        check_graph(*rest);
        prefer_locked_versions(problem_.preferences, *rest);
      }
      const project::Lockfile alone{
          .packages = {package.build.package}, .builds = {package.build}, .tools = earlier_.tools};
      take_metadata(package, ask_backend(package, stands_alone ? alone : *rest));
    }
  }

  // If an old sdist's backend fails, it is asked again with the build requirements of its time.
  build::BackendMetadata ask_backend(SourcePackage& package, project::Lockfile lock) {
    services_.engine.use(lock);
    try {
      return services_.engine.read_metadata(package.name());
    } catch (const Error& failure) {
      const Strings bounds = failure.kind() == Error::Kind::Incompatible
                                 ? bounds_for_old_sdist(package.build, package.source->traits,
                                                        services_.index, problem_.platform())
                                 : Strings();
      if (bounds.empty()) {
        throw;
      }
      services_.reporter.note(
          fmt::format("{} does not build with the newest build requirements: using those from its "
                      "release date ({})",
                      package.build.package.display(), join(bounds, ", ")));
      catalog::Recipe older;
      older.state(&catalog::Recipe::build_requires) =
          concatenated(package.recipe.build_requires, bounds);
      package.build.settings.push_back(older);
    }
    *find_where(lock.builds, [&](const auto& each) {
      return each.package.name == package.name();
    }) = package.build;
    services_.engine.use(lock);
    return services_.engine.read_metadata(package.name());
  }

  void take_metadata(SourcePackage& package, const build::BackendMetadata& answer) {
    const python::Metadata& metadata = answer.metadata;
    if (metadata.name != package.name()) {
      if (!package.is_name_a_guess) {
        throw bad_input(
            fmt::format("the source given for {} is the project {}", package.name(), metadata.name),
            "list it under that name");
      }
      project::LockedPackage entry = package.build.package;
      entry.name = metadata.name;
      name_request(package.requested_as, metadata.name);
      package = reader_.read(entry);
    }
    package.metadata = metadata;
    if (package.build.package.directory) {
      package.build.metadata =
          lock_metadata(answer, package.source->traits.folder, services_.engine.context());
    }
    // A version that follows the commits of a working tree would soon be untrue in a lock.
    const bool keeps_changing =
        package.build.package.directory && package.source->traits.versioned_by_git;
    package.build.package.version = keeps_changing ? std::nullopt : std::optional(metadata.version);
  }

  // Where only another package needs TensorRT, uv would take a variant that nothing has chosen.
  bool request_by_name(const build::SdkProduct& sdk, const std::string& name) {
    const bool is_news =
        std::ranges::none_of(problem_.requests, [&](const python::Requirement& each) {
          return sdks_->sdks().of_python_package(each.name) == &sdk;
        });
    if (is_news) {
      problem_.requests.push_back({.name = name});
    }
    return is_news;
  }

  bool adopt_unreadable(const python::Requirement& source) {
    const std::string& name = source.name;
    if (const build::SdkProduct* sdk = sdks_->sdks().of_python_package(name);
        sdk != nullptr && request_by_name(*sdk, name)) {
      return true;
    }
    const std::size_t before = packages_.size();
    if (!name.empty() && find(name) == nullptr) {
      // uv hides credentials, so the user's own spelling of a URL is better.
      const auto own = std::ranges::find(problem_.requests, name, &python::Requirement::name);
      if (const auto pin = source.specifier.pin();
          pin && !is_from_source(name) && prebuilt_->wait_for_sdist({name, *pin})) {
        return true;
      }
      if (source.url.empty()) {
        add(reader_.read_named(name, source.specifier.pin()));
      } else if (own != problem_.requests.end() && !own->url.empty()) {
        adopt_request(python::Requirement(*own));
      } else {
        adopt_request(source);
      }
    }
    if (packages_.size() > before) {
      return true;
    }
    for (const auto& request : std::vector(problem_.requests)) {
      if (!request.url.empty() && find(request.name) == nullptr &&
          build::source_of_url(request.url)) {
        adopt_request(request);
      }
    }
    return packages_.size() > before;
  }

  // What uv has brought in may be meant to come from source, or be a source that needs our care.
  bool adopt_from(const project::Lockfile& lock) {
    bool is_news = false;
    for (const auto& entry : lock.packages) {
      if (find(entry.name) != nullptr) {
        continue;
      }
      // What a variant of TensorRT needs is known, and uv has not been asked.
      if (const build::SdkProduct* sdk = sdks_->sdks().of_python_package(entry.name);
          sdk != nullptr && !is_from_source(entry.name)) {
        is_news = (entry.name == sdk->python_name && request_by_name(*sdk, entry.name)) || is_news;
        continue;
      }
      if (is_from_source(entry.name) && !entry.is_direct()) {
        want(entry.name);
        is_news = true;
      } else if (prebuilt_->wait_for_entry(entry, lock)) {
        is_news = true;
      } else if (entry.is_built_on(problem_.platform()) && !entry.is_editable()) {
        SourcePackage package = reader_.read(entry);
        if (!package.build.extends.empty() || package.source->traits.has_cuda() ||
            !package.recipe.empty()) {
          add(std::move(package));
          is_news = true;
        }
      }
    }
    return is_news;
  }

  void warn_of_idle_settings(Resolution& resolution) {
    for (const auto& [name, settings] : problem_.settings) {
      if (!settings.has_mode && find(name) == nullptr && !problem_.is_fixed(name) &&
          (settings.recipe.has(&catalog::Recipe::depends) ||
           settings.recipe.has(&catalog::Recipe::options) ||
           settings.recipe.has(&catalog::Recipe::patches))) {
        resolution.warnings.emplace_back(remark::UnusedBuildSettings{name});
      }
    }
  }

  void warn_of_idle_modes(Resolution& resolution) const {
    const Strings known = known_names(resolution.lock);
    for (const auto& [name, settings] : problem_.settings) {
      if (settings.is_only_in_flag && !settings.skip && !contains(known, name)) {
        resolution.warnings.emplace_back(remark::UnusedMode{name, nearest_match(name, known)});
      }
    }
  }

  Strings known_names(const project::Lockfile& lock) const {
    Strings known = lock.external;
    append(known, project::sdk_names(services_.catalog));
    std::ranges::transform(lock.packages, std::back_inserter(known), &project::LockedPackage::name);
    std::ranges::transform(packages_, std::back_inserter(known), &SourcePackage::name);
    return known;
  }

  void check_graph(const project::Lockfile& lock) const {
    const Strings known = known_names(lock);
    for (const auto& package : packages_) {
      for (const auto& name : package.recipe.depends) {
        if (!contains(known, name) && !problem_.settings_for(name).skip) {
          throw build::unknown_dependency(package.name(), name, known);
        }
      }
    }
  }

  Problem problem_;
  const project::Lockfile& earlier_;
  ResolveServices services_;
  SourceReader reader_;
  std::optional<SdkResolver> sdks_;
  std::optional<PrebuiltChoice> prebuilt_;
  std::list<SourcePackage> packages_;
  Strings wanted_;        // from source, but not yet read
  Strings reconsidered_;  // whose release has been chosen a second time
};

}  // namespace

Resolution resolve_with_sources(const Problem& problem, SourceScope scope,
                                const project::Lockfile& earlier, ResolveServices services) {
  return SourceResolution(problem, earlier, services).resolve(scope);
}

}  // namespace sw::resolve
