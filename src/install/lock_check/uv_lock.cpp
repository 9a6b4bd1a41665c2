#include "install/lock_check/uv_lock.hpp"

#include <fmt/format.h>

#include "check/findings/wording.hpp"
#include "project/pyproject.hpp"
#include "project/uv_indexes.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::install {
namespace {

fs::path pyproject_beside(const fs::path& lock) {
  fs::path file = absolute_path(lock).parent_path() / project::Pyproject::kFileName;
  if (!fs::exists(file)) {
    throw bad_input(fmt::format("{} has no pyproject.toml beside it", display_path(lock)),
                    "uv reads its lock only in the project; check it there");
  }
  return file;
}

Strings export_options(const WorkspaceChoice& choice) {
  const project::PartChoice& parts = choice.parts;
  Strings options;
  for (const auto& [option, names] : {std::pair{"--extra=", &parts.named.extras},
                                      {"--group=", &parts.named.groups},
                                      {"--no-group=", &parts.without_groups},
                                      {"--package=", &choice.packages}}) {
    for (const auto& name : *names) {
      options.push_back(option + name);
    }
  }
  for (const auto& [option, is_set] : {std::pair{"--all-extras", parts.all_extras},
                                       {"--all-groups", parts.all_groups},
                                       {"--no-default-groups", !parts.default_groups},
                                       {"--all-packages", choice.all_packages}}) {
    if (is_set) {
      options.emplace_back(option);
    }
  }
  return options;
}

// The lock has settled which extras and groups apply, so a requirement counts if the lock meets it.
// Returns the dependencies that apply everywhere, and that it does not meet.
Strings add_declared(const project::Pyproject& pyproject, LockToCheck& subject) {
  Strings unmet;
  const auto add = [&](const TomlValue& item) {
    python::Requirement requirement = item.parsed(python::Requirement::parse);
    const bool is_locked = std::ranges::any_of(subject.lock.packages, [&](const auto& package) {
      return package.name == requirement.name &&
             (!package.version || requirement.specifier.admits(*package.version));
    });
    if (is_locked) {
      subject.declared.push_back(std::move(requirement));
    }
    return is_locked;
  };
  std::vector<std::pair<std::string, TomlValue>> lists;
  if (const auto table = pyproject.project()) {
    for (const auto& item : table->items_at("dependencies")) {
      if (add(item)) {
        add_once(subject.direct, subject.declared.back().name);
      } else if (item.parsed(python::Requirement::parse).marker.empty()) {
        unmet.push_back(item.text());
      }
    }
    lists = table->entries_at("optional-dependencies");
  }
  if (const auto groups = pyproject.dependency_groups()) {
    std::ranges::move(groups->entries(), std::back_inserter(lists));
  }
  if (const auto uv = pyproject.tool("uv"); uv && uv->find("dev-dependencies")) {
    lists.emplace_back("dev", uv->at("dev-dependencies"));
  }
  for (const auto& [name, list] : lists) {
    for (const auto& item : list.items()) {
      if (!item.is_table()) {
        add(item);
      }
    }
  }
  return unmet;
}

// With these settings, a lock that is up to date need not meet the dependencies.
bool overrides_dependencies(const fs::path& root) {
  const project::Pyproject pyproject(root / project::Pyproject::kFileName);
  return pyproject.uv_setting("override-dependencies") ||
         pyproject.uv_setting("exclude-dependencies");
}

}  // namespace

LockToCheck read_uv_lock(const fs::path& file, const WorkspaceChoice& choice,
                         const Session& session) {
  const fs::path root = pyproject_beside(file).parent_path();
  const index::Uv uv = index::NetworkClients::open(session.sources(), session.reporter(), {}).uv;
  const TomlValue document = TomlValue::parse(uv.export_lock(root, export_options(choice)),
                                              "uv's export of " + display_path(file));
  LockToCheck subject{.file = file,
                      .format = LockToCheck::Format::UvLock,
                      .lock = {.requires_python = document.text_at("requires-python"),
                               .environments = document.texts_at("environments"),
                               .packages = project::Lockfile::read_packages(document, root)}};
  std::vector<fs::path> projects;
  if (choice.packages.empty()) {
    projects.push_back(root);
  }
  for (const auto& package : subject.lock.packages) {
    if (package.directory && package.directory->path != root) {
      projects.push_back(package.directory->path);
    }
  }
  Strings unmet;
  for (const auto& folder : projects) {
    if (const auto pyproject = project::Pyproject::in_folder(folder)) {
      append(unmet, add_declared(*pyproject, subject));
    }
  }
  if (!unmet.empty() && !overrides_dependencies(root)) {
    session.reporter().warning(
        fmt::format("{} is out of date, since it lacks {}; run `uv lock`, and check again",
                    display_path(file), check::first_few(unmet)));
  }
  return subject;
}

void add_uv_settings_of_lock(const fs::path& file, project::Requests& settings) {
  settings.uv_tables = project::uv_project_tables(pyproject_beside(file));
  for (const auto& [table, folder] : settings.uv_tables) {
    settings.add_constraint_dependencies(table, folder);
    project::add_uv_indexes(settings.project_indexes, table, folder);
  }
  settings.indexes.add_weaker({.ties = project::read_uv_ties(pyproject_beside(file), {}).ties});
}

}  // namespace sw::install
