#pragma once

#include <functional>
#include <optional>

#include "install/pipeline/pipeline.hpp"
#include "project/pyproject/requirement_editor.hpp"

namespace sw::commands {

// What `add` or `remove` is to do.
struct ProjectEdit {
  project::ProjectParts part;  // the extra or group to edit, if any
  bool installs_part = false;
  bool syncs = true;
  std::function<void(project::RequirementEditor&)> change;
  // Reads the project again, once its file has changed.
  std::function<install::Session()> reopen;
};

struct EditOutcome {
  std::filesystem::path file;
  bool is_changed = false;
  std::optional<install::ChangeOutcome> synced;
};

// Edits the project's file, brings all its locks up to date, and syncs. If any of that fails, the
// file, the locks and the environment are as they were.
EditOutcome edit_project(const ProjectEdit& edit, const install::ChangeOptions& options,
                         const install::Session& session);

}  // namespace sw::commands
