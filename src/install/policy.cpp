#include "install/policy.hpp"

#include <algorithm>

#include "cache/team/team_cache.hpp"
#include "check/check.hpp"
#include "check/tree/staged_tree.hpp"
#include "resolve/known_incompatibilities.hpp"

namespace sw::install {
namespace {

// Whether the user's requests leave this package any other version.
bool can_move(const std::string& name, const project::Lockfile& lock) {
  const project::LockedPackage* package = lock.find(name);
  return package != nullptr && !package->is_direct() &&
         std::ranges::none_of(lock.requests, [&](const std::string& text) {
           const python::Requirement request = python::Requirement::parse(text);
           return request.name == name && request.specifier.pin();
         });
}

std::optional<resolve::Rejection> rejection_for(const check::Finding& finding,
                                                const project::Lockfile& lock) {
  Strings suspects = finding.packages();
  // No older build of the package will know the new major of the interface, so that has to go.
  const bool is_interface = finding.code.topic == check::Topic::Interface &&
                            !finding.involved.empty() && can_move(finding.involved[0], lock) &&
                            lock.find(finding.involved[0])->version->major() > 1;
  std::ranges::stable_partition(suspects, [&](const auto& name) { return can_move(name, lock); });
  const project::LockedPackage* culprit =
      lock.find(is_interface ? finding.involved[0] : suspects[0]);
  // Neither what this machine compiled, nor two packages with the same files, is repaired by age.
  if (!finding.may_pass_with_other_build() || culprit == nullptr || culprit->is_direct() ||
      (culprit->wheels.empty() && culprit->sdist)) {
    return std::nullopt;
  }
  return resolve::Rejection{
      .package = culprit->name,
      .version = *culprit->version,
      .reason = {resolve::cause::FailedCheck{std::string(finding.code.name), finding.headline()}},
      .and_all_from = is_interface ? std::optional(culprit->version->truncated(1)) : std::nullopt};
}

// The hashes of the wheels on which the finding also depends. Nothing if they are not all known.
std::optional<Strings> neighbours_of(const check::Finding& finding, const std::string& culprit,
                                     const project::Lockfile& lock) {
  Strings names = finding.packages();
  if (finding.involved.empty() && !finding.is_about_target()) {
    // What is missing here, a stack with one more package might supply.
    return std::nullopt;
  }
  std::erase(names, culprit);
  Strings hashes;
  for (const auto& name : names) {
    const project::LockedPackage* package = lock.find(name);
    if (package == nullptr || package->wheels.empty()) {
      return std::nullopt;
    }
    hashes.push_back(package->wheels[0].sha256());
  }
  return hashes;
}

}  // namespace

std::unique_ptr<FileTree> files_after(const env::Transaction& transaction) {
  auto tree = std::make_unique<check::StagedTree>();
  transaction.for_each_added([&](const env::Transaction::AddedFile& file) {
    tree->add(file.path, file.source, file.is_link ? FileTree::Kind::Link : FileTree::Kind::File);
  });
  for (const auto& path : transaction.removed_paths()) {
    tree->remove(path);
  }
  return tree;
}

Strings import_folders_of(const project::Project& project) {
  Strings folders;
  if (!project.imports.empty()) {
    folders.push_back(fs::current_path());
  }
  if (project.manifest && !project.manifest->imports.empty()) {
    folders.push_back(project.root);
  }
  return folders;
}

check::CheckOptions check_options_for(const EnvironmentState& state,
                                      const project::Lockfile& contents, const Session& session) {
  const project::Project& project = session.project();
  const python::Interpreter& python = state.python;
  check::CheckOptions options{.facts = session.cache().facts(),
                              .settings = project.check_settings(state.prefix, contents),
                              .import_folders = import_folders_of(project)};
  if (!state.is_native_only) {
    options.python = python.executable;
    options.site_folders = {python.purelib};
    if (fs::weakly_canonical(python.platlib) != fs::weakly_canonical(python.purelib) &&
        !python.is_venv) {
      options.site_folders.push_back(python.platlib);
    }
  }
  return options;
}

StagedCheck check_staged(const env::Transaction& transaction, check::Policy policy,
                         const project::Lockfile& contents, const EnvironmentState& state,
                         const TargetSession& session) {
  const project::Project& project = session.session().project();
  const target::Machine& target = session.target();
  const check::CheckOptions options = check_options_for(state, contents, session.session());
  const auto check_files = [&](const FileTree& tree) {
    return check::check_environment(tree, state.prefix, target, project.catalog, options);
  };
  const check::Report report = check_files(*files_after(transaction));
  if (!state.is_new && report.verdict() == check::Verdict::Fails) {
    policy.errors_before = check::identities_of_errors(check_files(FolderTree()));
  }
  const auto& recorded = state.record.target();
  const bool has_new_target =
      recorded && std::tie(recorded->gpus, recorded->driver, recorded->glibc) !=
                      std::tie(target.gpus, target.driver, target.glibc);
  for (const auto& package : state.installed) {
    if (has_new_target && package.is_ours()) {
      policy.changing->insert(package.metadata.name);
    }
  }
  return {report, check::decide(report, policy)};
}

std::vector<resolve::Rejection> learn_from(const std::vector<check::Finding>& blocking,
                                           const project::Lockfile& lock,
                                           const TargetSession& session) {
  const project::Project& project = session.session().project();
  const cache::TeamCache* team = session.session().team_cache();
  const resolve::KnownIncompatibilities memory(session.session().cache(), session.target(),
                                               project.check_settings().allowed);
  // What is remembered under a hash has to be true of the file with that hash.
  const bool saw_real_files = team == nullptr || team->trust_id().empty();
  std::vector<resolve::Rejection> rejections;
  for (const auto& finding : blocking) {
    const auto rejection = rejection_for(finding, lock);
    if (!rejection) {
      return {};
    }
    const project::LockedPackage& culprit = *lock.find(rejection->package);
    const auto neighbours = neighbours_of(finding, culprit.name, lock);
    if (saw_real_files && neighbours && !culprit.wheels.empty() && !rejection->and_all_from &&
        !project.check_settings().own_gpus.contains(culprit.name)) {
      memory.remember(culprit.wheels[0].sha256(), *neighbours, rejection->reason);
    }
    if (std::ranges::find(rejections, culprit.name, &resolve::Rejection::package) ==
        rejections.end()) {
      rejections.push_back(*rejection);
    }
  }
  return rejections;
}

}  // namespace sw::install
