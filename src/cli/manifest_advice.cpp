#include "cli/manifest_advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "project/manifest.hpp"
#include "util/fs/files.hpp"
#include "util/ranges.hpp"

namespace sw::cli {
namespace {

using ManifestEntries = std::vector<python::Requirement>;

// What a project's file calls the places that advice leads to.
struct ManifestKeys {
  std::string file = "stackwright.toml";
  std::string requirements = "requires";
  std::string constraints = "constraints";
  std::string packages = "packages";
};

ManifestKeys keys_of_this_project() {
  if (const auto file = project::ManifestFile::find(); file && file->is_pyproject) {
    return {file->name(), "dependencies", "tool.uv.constraint-dependencies",
            "tool.stackwright.packages"};
  }
  return {};
}

// An entry that contradicts the range has to give way. Any other can stay beside a constraint.
void add_range_edits(const python::Requirement& range, const ManifestEntries& entries,
                     const ManifestKeys& keys, Strings& edits) {
  bool is_replaced = false;
  for (const python::Requirement& entry : entries) {
    if (entry.name == range.name && !entry.specifier.intersection(range.specifier).can_be_met()) {
      python::Requirement wanted = entry;
      wanted.specifier = range.specifier;
      add_once(edits, fmt::format("change {:?} to {:?}", entry.display(), wanted.display()));
      is_replaced = true;
    }
  }
  if (!is_replaced) {
    add_once(edits, fmt::format("add {:?} to {}", range.display(), keys.constraints));
  }
}

Strings upgraded_by(const check::Constrain& fix) {
  Strings names;
  if (!fix.source) {
    std::ranges::transform(fix.unfit, std::back_inserter(names), &check::Release::name);
  }
  return concatenated(names, fix.held);
}

Strings manifest_edits(const check::Constrain& fix, const ManifestEntries& entries,
                       const ManifestKeys& keys) {
  if (fix.source) {
    return {fmt::format("set {}.{}.from to \"source\"", keys.packages, fix.source->name)};
  }
  Strings edits;
  for (const auto& range : fix.ranges) {
    add_range_edits(range, entries, keys, edits);
  }
  const Strings upgraded = upgraded_by(fix);
  for (const python::Requirement& entry : entries) {
    if (contains(upgraded, entry.name) && entry.specifier.has_upper_bound()) {
      add_once(edits, fmt::format("loosen {:?}", entry.display()));
    }
  }
  if (fix.cuda_major) {
    edits.push_back(fmt::format("set the target's cuda to {}", *fix.cuda_major));
  }
  return edits;
}

Strings manifest_edits(const check::Add& fix, const ManifestKeys& keys) {
  Strings edits;
  for (const auto& requirement : fix.requirements) {
    edits.push_back(fmt::format("add {:?} to {}", requirement.display(), keys.requirements));
  }
  if (edits.empty() && !fix.modules.empty()) {
    edits.push_back("add that package to " + keys.requirements);
  }
  return edits;
}

bool is_projects_environment(const fs::path& prefix, const project::Project& project) {
  return project.manifest &&
         fs::weakly_canonical(prefix) == fs::weakly_canonical(project.default_environment());
}

}  // namespace

void advise_after_install(const install::ChangeOutcome& outcome,
                          const std::vector<python::Requirement>& requests,
                          const project::Project& project, Reporter& reporter) {
  if (!is_projects_environment(outcome.prefix, project)) {
    return;
  }
  constexpr std::size_t kMostSpelledOut = 5;
  Strings command = {"stackwright", "add"};
  std::size_t unlisted = 0;
  for (const auto& request : requests) {
    if (find_by(project.manifest->requirements, request.text(), &python::Requirement::text) ==
        nullptr) {
      ++unlisted;
      append(command, request.editable ? Strings{"-e", display_path(*request.local_path())}
                                       : Strings{request.display()});
    }
  }
  if (unlisted > 0 && !outcome.plan.empty()) {
    reporter.note(
        fmt::format("{} does not list this, so the next `sync` will undo it; to keep it, run `{}`",
                    project.manifest->file.name(),
                    unlisted > kMostSpelledOut ? "stackwright add" : command_text(command)));
  }
}

void advise_after_uninstall(const install::ChangeOutcome& outcome, const project::Project& project,
                            Reporter& reporter) {
  if (!is_projects_environment(outcome.prefix, project)) {
    return;
  }
  Strings listed;
  for (const auto& package : outcome.plan.remove) {
    const std::string& name = package.metadata.name;
    if (find_by(project.manifest->requirements, name, &python::Requirement::name) != nullptr) {
      add_once(listed, name);
    }
  }
  if (!listed.empty()) {
    reporter.note(
        fmt::format("{} lists {}, so the next `sync` will undo this; to make it permanent, run "
                    "`stackwright remove {}`",
                    project.manifest->file.name(), join_prose(listed), command_text(listed)));
  }
}

std::string manifest_advice(const check::Fix& fix, const check::Place& place) {
  if (!place.manifest_entries) {
    return {};
  }
  const ManifestKeys keys = keys_of_this_project();
  Strings edits;
  Strings upgraded;
  if (const auto* add = std::get_if<check::Add>(&fix)) {
    edits = manifest_edits(*add, keys);
  } else if (const auto* change = std::get_if<check::Constrain>(&fix);
             change != nullptr && !change->owned_by_conda && (change->source || !change->direct)) {
    edits = manifest_edits(*change, *place.manifest_entries, keys);
    upgraded = upgraded_by(*change);
  }
  if (edits.empty() && upgraded.empty()) {
    return {};
  }
  Strings sync = {"stackwright", "sync"};
  for (const auto& name : upgraded) {
    append(sync, {"--upgrade-package", name});
  }
  const std::string first =
      edits.empty() ? "" : fmt::format("{} in {}, then ", join_prose(edits), keys.file);
  return fmt::format("to make it permanent, {}run `{}`", first, command_text(sync));
}

}  // namespace sw::cli
