// uv and build backends read a pyproject.toml from the disk, so the edit is written first and taken
// back on failure. The steps that cannot be taken back come last: every other lock is resolved
// before the environment is committed, and written after it.

#include "commands/edit_project.hpp"

#include <fmt/format.h>

#include "commands/lock.hpp"
#include "commands/sync.hpp"
#include "util/fs/file_lock.hpp"
#include "util/fs/tentative_edit.hpp"

namespace sw::commands {
namespace {

// The extras and groups that the environment was synced with stay installed.
install::Session with_installed_parts(const install::Session& session, const ProjectEdit& edit,
                                      const install::ChangeOptions& options) {
  project::Project project = session.project();
  if (!project.manifest->declared) {
    return session;
  }
  project::PartChoice choice{.named = edit.installs_part ? edit.part : project::ProjectParts()};
  if (edit.syncs) {
    const project::Lockfile record =
        install::EnvironmentRecord::read(options.environment.prefix(project), project.catalog)
            .as_lock();
    choice.default_groups = record.inputs.empty();
    for (const auto& part : record.parts.singly()) {
      if (project.manifest->declared->offered().includes(part)) {
        choice.named = choice.named.with(part);
      }
    }
  }
  project.manifest->select(choice);
  return session.with_project(std::move(project));
}

// The options describe this machine's target, and must not change the locks of the others.
install::ChangeOptions for_all_targets(install::ChangeOptions options,
                                       const project::Project& project) {
  if (project.target_names().size() > 1) {
    options.target = {.force = options.target.force};
  }
  return options;
}

}  // namespace

EditOutcome edit_project(const ProjectEdit& edit, const install::ChangeOptions& options,
                         const install::Session& session) {
  Reporter& reporter = session.reporter();
  const project::Manifest& manifest = session.project().require_manifest();
  const auto turn = FileLock::if_present(manifest.file.folder, FileLock::Mode::Exclusive, [&] {
    reporter.status(fmt::format("Waiting for another command that edits {}", manifest.file.name()));
  });
  project::RequirementEditor editor(manifest, edit.part);
  edit.change(editor);
  for (const auto& warning : editor.warnings()) {
    reporter.warning(warning);
  }
  EditOutcome outcome{editor.file(), editor.text() != read_file(editor.file())};

  TentativeEdit written(editor.file(), editor.text());
  const install::Session edited = with_installed_parts(edit.reopen(), edit, options);
  const fs::path synced_lock =
      edit.syncs
          ? install::ProjectLock(install::with_manifest_target(options, edited), edited).file()
          : fs::path();
  const std::list<install::LockedProject> others =
      resolve_locks(for_all_targets(options, edited.project()), edited, synced_lock);
  if (edit.syncs) {
    outcome.synced = sync_environment(std::nullopt, options, edited);
  }
  if (!options.dry_run) {
    written.keep();
  }
  for (const auto& each : others) {
    each.save();
  }
  return outcome;
}

}  // namespace sw::commands
