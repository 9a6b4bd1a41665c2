#include "install/policy.hpp"

#include <algorithm>

#include "check/check.hpp"
#include "check/tree/staged_tree.hpp"

namespace sw::install {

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
  const std::shared_ptr<const FileTree> files = files_after(transaction);
  const check::Report report = check_files(*files);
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
  return {report, check::decide(report, policy), files, state.prefix, options};
}

}  // namespace sw::install
