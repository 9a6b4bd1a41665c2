#include "commands/list.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "install/locking/lock_files.hpp"
#include "install/target_session.hpp"
#include "python/direct_url.hpp"
#include "resolve/survey.hpp"
#include "util/ranges.hpp"

namespace sw::commands {
namespace {

using NeedsByPackage = std::map<std::string, std::vector<python::Requirement>>;

// No installer records the extras of a package, so they are taken from whatever asks for it.
NeedsByPackage needs_of_installed(const install::EnvironmentState& state,
                                  const python::MarkerEnvironment& markers) {
  std::vector<python::Requirement> pending = state.record.requests();
  for (const auto& package : state.installed) {
    pending.push_back({.name = package.metadata.name});
  }
  NeedsByPackage needs;
  std::map<std::string, std::set<std::string>> extras;
  while (!pending.empty()) {
    const python::Requirement wanted = std::move(pending.back());
    pending.pop_back();
    const env::InstalledPackage* package = state.find(wanted.name);
    std::set<std::string>& known = extras[wanted.name];
    const std::size_t before = known.size();
    known.insert(wanted.extras.begin(), wanted.extras.end());
    if (package != nullptr && (!needs.contains(wanted.name) || known.size() > before)) {
      needs[wanted.name] =
          package->metadata.requirements_for(markers.with_extras({known.begin(), known.end()}));
      std::ranges::copy(needs[wanted.name], std::back_inserter(pending));
    }
  }
  for (auto& [name, requirements] : needs) {
    std::erase_if(requirements, [&own = name](const auto& each) { return each.name == own; });
    std::ranges::stable_sort(requirements, {}, &python::Requirement::name);
  }
  return needs;
}

std::vector<ListedPackage> describe_installed(const install::EnvironmentState& state,
                                              const std::string& arch) {
  const NeedsByPackage needs =
      needs_of_installed(state, python::MarkerEnvironment::of_cpython(state.python.version, arch));
  std::set<std::string> needed;
  for (const auto& [name, requirements] : needs) {
    std::ranges::transform(requirements, std::inserter(needed, needed.end()),
                           &python::Requirement::name);
  }
  const Strings requested = project::requested_packages(state.record.as_lock()).value_or(Strings());
  std::vector<ListedPackage> listed;
  for (const auto& package : state.installed) {
    const std::string& name = package.metadata.name;
    const auto source = python::DirectUrl::from_json(package.direct_url.value_or(Json()));
    listed.push_back({.name = name,
                      .version = package.metadata.version.text(),
                      .installer = package.installer,
                      .is_requested = contains(requested, name) || !needed.contains(name),
                      .editable_folder = source && source->is_editable
                                             ? Url::parse(source->url).local_path()
                                             : std::nullopt,
                      .requirements = needs.at(name)});
  }
  for (const auto& package : state.native) {
    listed.push_back({.name = package.name,
                      .version = package.version,
                      .installer = "stackwright",
                      .is_native = true,
                      .is_requested = true});
  }
  std::ranges::stable_sort(listed, {}, &ListedPackage::name);
  return listed;
}

python::Requirement newer_than(const env::InstalledPackage& package) {
  const std::string version = package.metadata.version.without_local().text();
  return {.name = package.metadata.name,
          .specifier = python::Specifier::parse(">=" + version + ",!=" + version)};
}

std::optional<python::Version> newest_that_fits(resolve::Survey& survey,
                                                const python::Requirement& wanted,
                                                const fs::path& project) {
  try {
    const auto fitting = survey.fitting_releases(wanted, project, resolve::Survey::Extent::Newest);
    return fitting.empty() ? std::nullopt : std::optional(fitting.front().build);
  } catch (const Error& cause) {
    if (cause.kind() != Error::Kind::Incompatible) {
      throw;
    }
    return std::nullopt;
  }
}

void add_latest(std::vector<ListedPackage>& listed, const install::EnvironmentState& state,
                install::TargetSession& target) {
  const install::Session& session = target.session();
  const auto activity = session.reporter().begin_activity("Looking for newer releases");
  target.router().keep_indexes_of(state.record.as_lock(), {}, [session, prefix = state.prefix] {
    return install::locks_and_record(session.project(), prefix);
  });
  // On an index, the name of what came from a folder or a URL may be a stranger's.
  std::vector<python::Requirement> newer;
  for (const auto& package : state.installed) {
    if (!package.direct_url || package.installer == "conda") {
      newer.push_back(newer_than(package));
    }
  }
  resolve::Survey survey(target.problem({}, target.target()), session.catalog(),
                         *target.clients().index, session.cache());
  survey.prefetch_newest(newer);
  for (auto& package : listed) {
    const auto* wanted = find_by(newer, package.name, &python::Requirement::name);
    if (!package.is_native && wanted != nullptr) {
      package.latest = newest_that_fits(survey, *wanted, session.project().root);
    }
  }
}

}  // namespace

std::vector<ListedPackage> list_packages(Listing listing, const install::ChangeOptions& options,
                                         const install::Session& session) {
  install::Environment environment(options.environment, install::Environment::Access::Read,
                                   session);
  const install::EnvironmentState& state = environment.state();
  state.require_existing();
  std::vector<ListedPackage> listed =
      describe_installed(state, target::Machine::of(session.host().system()).arch);
  if (listing == Listing::WithLatest) {
    const auto recorded = state.record.target_without_python();
    const target::TargetSpec spec = session.choose_target(
        install::with_sole_target(options.target, session.project(), recorded), recorded);
    install::TargetSession target(
        session, environment.resolve_target(spec, {options.target.python_executable}, session), {});
    add_latest(listed, state, target);
  }
  return listed;
}

}  // namespace sw::commands
