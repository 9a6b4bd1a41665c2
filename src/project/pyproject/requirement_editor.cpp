#include "project/pyproject/requirement_editor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/pyproject.hpp"
#include "project/pyproject/uv_workspace.hpp"
#include "python/requirement_line.hpp"
#include "python/wheel_name.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::project {
namespace {

std::string token_variable_of(const python::Requirement& requirement) {
  const std::string file = requirement.url.substr(0, requirement.url.find_first_of("?#"));
  const std::string name = file.substr(file.rfind('/') + 1);
  return as_variable_name(requirement.name.empty() ? name.substr(0, name.find_first_of("-.@"))
                                                   : requirement.name) +
         "_TOKEN";
}

// No lock covers another member, so nothing would say whether an edit of it can be installed.
void require_installed_member(const fs::path& member, const DeclaredProject& declared) {
  if (!declared.folders.contains(member)) {
    const std::string name = Pyproject(member / Pyproject::kFileName).name();
    throw bad_input(
        fmt::format("the project in {} does not need {}, so its lock would not cover this",
                    display_path(declared.folder), name),
        fmt::format("run `stackwright add --dev {}` first\n"
                    "or run `stackwright init` here, to give the member a lock of its own",
                    name));
  }
}

fs::path file_to_edit(const Manifest& manifest, const ProjectParts& part) {
  if (!manifest.declared || !part.groups.empty()) {
    return manifest.file.path();
  }
  const auto workspace = UvWorkspace::of(manifest.file.folder).value_or(UvWorkspace());
  for (fs::path folder = fs::current_path(); folder != manifest.file.folder;
       folder = folder.parent_path()) {
    if (std::ranges::any_of(workspace.members, [&](auto& each) { return each.second == folder; })) {
      require_installed_member(folder, *manifest.declared);
      return folder / Pyproject::kFileName;
    }
  }
  return manifest.file.path();
}

// Returns an empty name if only a build could tell it.
std::string name_behind(const python::Requirement& requirement) {
  if (!requirement.name.empty()) {
    return requirement.name;
  }
  const auto path = requirement.local_path();
  if (const auto pyproject = path ? Pyproject::in_folder(*path) : std::nullopt) {
    return pyproject->name();
  }
  const auto wheel = python::WheelName::try_parse(Url::parse(requirement.url).file_name());
  return wheel ? wheel->name : "";
}

// The path of the key that normalises to `name`, or else of a new key of that name.
Strings path_by_name(const TomlValue& document, Strings table, const std::string& name) {
  std::string key = name;
  if (const auto found = document.find_path(table)) {
    for (const auto& [written, value] : found->entries()) {
      key = python::normalize_name(written) == name ? written : key;
    }
  }
  table.push_back(key);
  return table;
}

bool is_same_marker(const std::string& one, const std::string& other) {
  return split_words(one, " \t'\"") == split_words(other, " \t'\"");
}

python::Requirement updated(python::Requirement old, const python::Requirement& given) {
  for (const auto& extra : given.extras) {
    add_once(old.extras, extra);
  }
  if (given.specifier.empty() && given.url.empty() && given.config_settings.empty()) {
    return old;
  }
  python::Requirement result = given;
  result.extras = old.extras;
  return result;
}

}  // namespace

std::string requirement_for_file(python::Requirement requirement, const fs::path& folder,
                                 const WrittenUrls& written, Strings& warnings) {
  if (const auto place = requirement.local_path()) {
    const std::string fragment = Url::parse(requirement.url).fragment();
    const fs::path relative = place->lexically_relative(folder);
    if (*relative.begin() == "..") {
      requirement.url = *place;
    } else {
      requirement.url = relative == "." ? "." : "./" + relative.string();
    }
    requirement.url += fragment.empty() ? "" : "#" + fragment;
  }
  return without_secrets(written.restore(requirement.text() + python::options_text(requirement)),
                         token_variable_of(requirement), warnings);
}

RequirementEditor::RequirementEditor(const Manifest& manifest, ProjectParts part)
    : part_(std::move(part)),
      is_pyproject_(manifest.file.is_pyproject),
      file_(file_to_edit(manifest, part_)),
      editor_(read_small_file(file_), display_path(file_)) {
  if (!is_pyproject_ && !part_.empty()) {
    throw manifest.file.lacks_parts();
  }
}

// A new entry goes into the first.
std::vector<Strings> RequirementEditor::lists_of(const ProjectParts& part) const {
  const TomlValue& document = editor_.document();
  if (!part.extras.empty()) {
    return {path_by_name(document, {"project", "optional-dependencies"}, part.extras[0])};
  }
  if (!part.groups.empty()) {
    std::vector<Strings> lists = {path_by_name(document, {"dependency-groups"}, part.groups[0])};
    const Strings older = {"tool", "uv", "dev-dependencies"};
    if (part.groups[0] == "dev" && document.find_path(older)) {
      lists.insert(document.find_path(lists[0]) ? lists.end() : lists.begin(), older);
    }
    return lists;
  }
  std::vector<Strings> lists;
  Strings manifest;
  if (is_pyproject_) {
    lists.push_back({"project", "dependencies"});
    manifest = {"tool", "stackwright"};
  }
  lists.push_back(concatenated(manifest, {"requires"}));
  if (const auto table = document.find_path(manifest)) {
    for (const auto& [name, target] : table->entries_at("targets")) {
      lists.push_back(concatenated(manifest, {"targets", name, "requires"}));
    }
  }
  return lists;
}

std::vector<Strings> RequirementEditor::all_lists() const {
  std::vector<Strings> lists = lists_of({});
  for (const auto& part : Pyproject(editor_.document()).parts().singly()) {
    std::ranges::move(lists_of(part), std::back_inserter(lists));
  }
  return lists;
}

std::vector<python::Requirement> RequirementEditor::entries_of(const Strings& list) const {
  const auto value = editor_.document().find_path(list);
  return transformed(value ? value->items() : std::vector<TomlValue>(), [&](const TomlValue& item) {
    if (item.is_table()) {
      return python::Requirement();
    }
    return item.parsed([&](std::string_view text) {
      return python::RequirementLine::parse(text, file_.parent_path()).requirement.value();
    });
  });
}

bool RequirementEditor::has_entry(const std::vector<Strings>& lists,
                                  const std::string& name) const {
  return std::ranges::any_of(lists, [&](const Strings& list) {
    return std::ranges::any_of(entries_of(list), [&](const python::Requirement& each) {
      return !each.text().empty() && name_behind(each) == name;
    });
  });
}

// A path has no place among the dependencies that a project publishes.
void RequirementEditor::move_place_to_sources(python::Requirement& requirement) {
  const fs::path folder = file_.parent_path();
  const auto workspace = UvWorkspace::of(folder).value_or(UvWorkspace{folder});
  const auto path = requirement.local_path();
  const auto member = workspace.members.find(requirement.name);
  const bool is_member = member != workspace.members.end() && member->second != folder &&
                         (requirement.url.empty() || path == member->second);
  const Strings key = path_by_name(editor_.document(), {"tool", "uv", "sources"}, requirement.name);
  if (!requirement.url.empty()) {
    editor_.remove_added_key(key);
  }
  if (const auto source = editor_.document().find_path(key)) {
    if (!requirement.url.empty()) {
      throw source->error(fmt::format("{} has a source already", requirement.name),
                          "change it there, or add the package by its name alone");
    }
  } else if (is_member) {
    editor_.add_key(key, {{"workspace", true}});
  } else if (path) {
    editor_.add_key(key, {{"path", path->lexically_relative(folder).string()},
                          {"editable", requirement.editable ? Json(true) : Json()}});
  }
  if (path) {
    requirement.url.clear();
    requirement.editable = false;
  }
}

void RequirementEditor::add(python::Requirement requirement, const WrittenUrls& written) {
  const std::string name = name_behind(requirement);
  const Strings list = lists_of(part_).front();
  if (is_pyproject_) {
    Pyproject(editor_.document()).require_place_for(part_);
    if (name.empty()) {
      throw bad_input(fmt::format("a pyproject.toml needs the name of {}", requirement.display()),
                      "write it as 'NAME @ URL'");
    }
    if (!python::options_text(requirement).empty()) {
      throw bad_input(
          fmt::format("a pyproject.toml has no place for the hashes or settings of {}", name),
          "list it under `requires` in [tool.stackwright]");
    }
    requirement.name = name;
    move_place_to_sources(requirement);
  }
  const auto spelled = [&](const python::Requirement& each) {
    return requirement_for_file(each, file_.parent_path(), written, warnings_);
  };
  const std::vector<python::Requirement> entries = entries_of(list);
  const auto old = std::ranges::find_if(entries, [&](const python::Requirement& each) {
    return !each.text().empty() && is_same_marker(each.marker, requirement.marker) &&
           (name.empty() ? each.url == requirement.url : name_behind(each) == name);
  });
  if (old == entries.end()) {
    editor_.append_item(list, spelled(requirement));
  } else if (const python::Requirement merged = updated(*old, requirement);
             merged.text() + python::options_text(merged) !=
             old->text() + python::options_text(*old)) {
    editor_.replace_item(list, static_cast<std::size_t>(old - entries.begin()), spelled(merged));
  }
}

void RequirementEditor::remove(const std::string& typed) {
  const python::Requirement wanted = python::Requirement::parse_typed(typed, fs::current_path());
  const std::string name = name_behind(wanted);
  bool is_found = false;
  for (const Strings& list : lists_of(part_)) {
    const std::vector<python::Requirement> entries = entries_of(list);
    for (std::size_t index = entries.size(); index-- > 0;) {
      const python::Requirement& each = entries[index];
      if (!each.text().empty() &&
          (name.empty() ? each.url == wanted.url : name_behind(each) == name)) {
        editor_.remove_item(list, index);
        is_found = true;
      }
    }
  }
  if (!is_found) {
    throw not_listed(name.empty() ? wanted.display() : name);
  }
  if (is_pyproject_ && !has_entry(all_lists(), name)) {
    editor_.remove_added_key(path_by_name(editor_.document(), {"tool", "uv", "sources"}, name));
  }
}

Error RequirementEditor::not_listed(const std::string& name) const {
  std::string hint = fmt::format("`stackwright why {}` says what needs it", shell_quote(name));
  if (has_entry(lists_of({}), name)) {
    hint = "it is among the project's own requirements; leave out --optional and --group";
  }
  const ProjectParts parts = is_pyproject_ ? Pyproject(editor_.document()).parts() : ProjectParts();
  for (const auto& part : parts.singly()) {
    if (has_entry(lists_of(part), name)) {
      hint = fmt::format("it is in {}; name that with {}", part.display(),
                         part.extras.empty() ? "--group" : "--optional");
    }
  }
  return bad_input(
      fmt::format("{} does not list {}{}", display_path(file_), name,
                  part_.empty() ? " among its main requirements" : " in " + part_.display()),
      hint);
}

}  // namespace sw::project
