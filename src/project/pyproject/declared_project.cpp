#include "project/pyproject/declared_project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/pyproject/pyproject_reader.hpp"
#include "project/uv_indexes.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::project {
namespace {

// As in uv, a project without a build system only lists what it needs. One that leaves its
// dependencies to a backend has to be installed for them to be known.
bool is_installed_itself(const Pyproject& pyproject, const fs::path& folder) {
  if (const auto stated = pyproject.uv_setting("package"); stated && !stated->boolean()) {
    if (pyproject.is_dynamic("dependencies")) {
      throw stated->error("the dependencies are dynamic, so the project has to be a package",
                          "list them under [project], or take `package = false` out");
    }
    return false;
  }
  if (pyproject.project()) {
    return pyproject.build_system() || pyproject.uv_setting("package") ||
           pyproject.is_dynamic("dependencies");
  }
  const auto poetry = pyproject.tool("poetry");
  if (poetry && !(pyproject.build_system() && poetry->boolean_at("package-mode", true))) {
    throw poetry->error("the dependencies under [tool.poetry] are not read",
                        "move them to `dependencies` under [project], which Poetry 2 reads too");
  }
  return poetry || fs::exists(folder / "setup.py") ||
         (pyproject.build_system() && fs::exists(folder / "setup.cfg"));
}

// A workspace whose root has no [project] stands for all of its members.
std::vector<fs::path> project_files(const fs::path& folder,
                                    const std::optional<UvWorkspace>& workspace) {
  std::vector<fs::path> files = {folder / Pyproject::kFileName};
  if (workspace && workspace->root == folder && !Pyproject(files[0]).project()) {
    for (const auto& [name, member] : workspace->members) {
      files.push_back(member / Pyproject::kFileName);
    }
  }
  return files;
}

Strings read_default_groups(const Pyproject& pyproject) {
  Strings groups = pyproject.parts().groups;
  const auto stated = pyproject.uv_setting("default-groups");
  if (!stated) {
    return contains(groups, "dev") ? Strings{"dev"} : Strings();
  }
  if (!stated->is_array() && stated->text() == "all") {
    return groups;
  }
  const PartChoice choice{.named = {.groups = transformed(stated->items(), [](const auto& item) {
                                      return python::normalize_name(item.text());
                                    })}};
  return stated->within_place(
      [&] { return choice.among({.groups = groups}, {}, "the project").groups; });
}

// The extra or group that a conflict or a source names, unless that is another member's.
ProjectParts part_named_in(const TomlValue& entry, const std::string& project) {
  ProjectParts part;
  const auto package = entry.find("package");
  if (package && !package->is_boolean() && python::normalize_name(package->text()) != project) {
    return part;
  }
  if (const auto extra = entry.find("extra")) {
    part.extras.push_back(python::normalize_name(extra->text()));
  }
  if (const auto group = entry.find("group")) {
    part.groups.push_back(python::normalize_name(group->text()));
  }
  return part;
}

void read_uv_settings(DeclaredProject& declared, const Pyproject& pyproject) {
  append(declared.default_groups, read_default_groups(pyproject));
  const auto uv = pyproject.tool("uv");
  if (!uv) {
    return;
  }
  declared.allows_prereleases |= uv->text_at("prerelease") == "allow";
  for (const auto& entries : uv->items_at("conflicts")) {
    ProjectParts& conflict = declared.conflicts.emplace_back();
    for (const auto& entry : entries.items()) {
      conflict = conflict.with(part_named_in(entry, pyproject.name()));
    }
    declared.separate = declared.separate.with(conflict);
  }
  for (const auto& [package, sources] : uv->entries_at("sources")) {
    for (const auto& source : sources.items()) {
      declared.separate = declared.separate.with(part_named_in(source, pyproject.name()));
    }
  }
}

void read_parts(DeclaredProject& declared, const fs::path& file,
                const std::optional<UvWorkspace>& workspace) {
  for (const ProjectParts& name : Pyproject(file).parts().singly()) {
    PyprojectNeeds needs{.folders = declared.folders};
    PyprojectReader reader(file, workspace, needs);
    if (name.extras.empty()) {
      reader.add_group(name.groups[0]);
    } else {
      reader.add_extra(name.extras[0]);
    }
    auto* part = find_by(declared.parts, name, &DeclaredProject::Part::name);
    part = part != nullptr ? part : &declared.parts.emplace_back(DeclaredProject::Part{name});
    part->included = part->included.with(reader.parts());
    std::ranges::move(needs.requirements, std::back_inserter(part->requirements));
    declared.folders = needs.folders;
  }
}

}  // namespace

DeclaredProject DeclaredProject::read(const fs::path& folder) {
  DeclaredProject declared{.folder = folder};
  if (const auto pinned = pinned_python(folder)) {
    declared.python = pinned->truncated(2);
  }
  const auto workspace = UvWorkspace::of(folder);
  const std::vector<fs::path> files = project_files(folder, workspace);
  PyprojectNeeds needs;
  for (const auto& file : files) {
    PyprojectReader reader(file, workspace, needs);
    if (is_installed_itself(reader.pyproject(), file.parent_path())) {
      reader.add_itself({});
    }
    reader.add_dependencies();
    read_uv_settings(declared, reader.pyproject());
  }
  declared.dependencies = needs.requirements;
  declared.folders = needs.folders;
  for (const auto& each : needs.folders) {
    declared.requires_python =
        declared.requires_python.intersection(Pyproject::in_folder(each)->requires_python());
  }
  for (const auto& file : files) {
    read_parts(declared, file, workspace);
  }
  declared.selected = ProjectParts{.groups = declared.default_groups}.with({});
  declared.default_groups = declared.selected.groups;
  return declared;
}

// Only the backend knows such extras, so each is asked of the project itself.
void DeclaredProject::add_dynamic_extras(const PartChoice& choice) {
  const Pyproject pyproject = *Pyproject::in_folder(folder);
  const bool is_dynamic = pyproject.project() ? pyproject.is_dynamic("optional-dependencies")
                                              : is_installed_itself(pyproject, folder);
  if (is_dynamic && choice.all_extras) {
    throw bad_input("--all-extras cannot list the extras that a build backend supplies",
                    "name each with --extra");
  }
  for (const auto& extra : is_dynamic ? choice.named.extras : Strings()) {
    const ProjectParts name{.extras = {extra}};
    if (!offered().includes(name)) {
      const std::string url = Url::of_file(folder).address();
      parts.push_back(
          {name,
           name,
           {{.name = pyproject.name(), .extras = {extra}, .url = url, .editable = true}}});
      separate = separate.with(name);
    }
  }
}

void DeclaredProject::select(const PartChoice& choice) {
  add_dynamic_extras(choice);
  selected = choice.among(offered(), default_groups, display_path(folder / Pyproject::kFileName));
  for (const auto& conflict : conflicts) {
    ProjectParts both;
    for (const auto& each : conflict.singly()) {
      both = included_by(selected).includes(each) ? both.with(each) : both;
    }
    if (both.singly().size() > 1) {
      throw bad_input(fmt::format("[tool.uv] declares that {} conflict", both.display()),
                      "choose one of them; --no-group NAME leaves out a default group");
    }
  }
}

ProjectParts DeclaredProject::offered() const {
  ProjectParts all;
  for (const auto& part : parts) {
    all = all.with(part.name);
  }
  return all;
}

ProjectParts DeclaredProject::included_by(const ProjectParts& chosen) const {
  ProjectParts all;
  for (const auto& part : parts) {
    all = chosen.includes(part.name) ? all.with(part.included) : all;
  }
  return all;
}

ProjectParts DeclaredProject::shared() const {
  ProjectParts all{.groups = default_groups};
  for (const auto& part : parts) {
    all = part.included.overlaps(separate) ? all : all.with(part.name);
  }
  return all;
}

std::vector<python::Requirement> DeclaredProject::requirements_with(
    const ProjectParts& chosen) const {
  std::vector<python::Requirement> all = dependencies;
  for (const auto& part : parts) {
    if (chosen.includes(part.name)) {
      std::ranges::copy(part.requirements, std::back_inserter(all));
    }
  }
  std::vector<python::Requirement> distinct;
  std::set<std::string> seen;
  std::ranges::copy_if(all, std::back_inserter(distinct), [&](const python::Requirement& each) {
    return seen.insert(each.text() + join(each.hashes, " ")).second;
  });
  return distinct;
}

bool DeclaredProject::lists_needs_of(const fs::path& project) const {
  const auto pyproject = folders.contains(project) ? Pyproject::in_folder(project) : std::nullopt;
  return pyproject && pyproject->project() && !pyproject->is_dynamic("dependencies") &&
         !pyproject->is_dynamic("optional-dependencies");
}

std::vector<IndexTie> DeclaredProject::ties() const {
  // The usual lock has the default groups, whether or not this command installs them.
  const ProjectParts chosen = included_by(shared().includes(selected) ? shared() : selected);
  std::vector<fs::path> projects = {folder};
  std::ranges::remove_copy(folders, std::back_inserter(projects), folder);
  std::vector<IndexTie> all;
  for (const auto& each : projects) {
    const UvTies found = read_uv_ties(each / Pyproject::kFileName, chosen);
    if (found.undeclared) {
      throw Error(*found.undeclared);
    }
    std::ranges::copy(found.ties, std::back_inserter(all));
  }
  return all;
}

}  // namespace sw::project
