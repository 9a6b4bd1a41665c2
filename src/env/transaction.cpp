#include "env/transaction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <fcntl.h>
#include <unistd.h>
#include "base/disk.hpp"
#include "base/durability.hpp"
#include "base/error.hpp"
#include "base/relative_path.hpp"
#include "base/workers.hpp"
#include "env/bookkeeping.hpp"
#include "env/bytecode.hpp"
#include "env/placement.hpp"
#include "env/power_loss.hpp"
#include "env/removal.hpp"
#include "env/staging.hpp"
#include "env/venv.hpp"
#include "env/wheel_plan.hpp"
#include "store/integrity.hpp"

namespace sw {
namespace {

Error clash(const std::string& path, const PlannedFile& first, const PlannedFile& second) {
  return bad_input(
      fmt::format("{} and {} need {} for different things", first.owner, second.owner, path),
      "leave one of them out");
}

void refuse_files_as_folders(const PlannedFiles& files) {
  std::string_view checked;
  for (const auto& [path, file] : files) {
    for (auto folder = parent_of(path); !folder.empty() && !lies_below(checked, folder);
         folder = parent_of(folder)) {
      const auto other = files.find(folder);
      if (other != files.end() && other->second.kind != PlannedFile::Kind::Folder) {
        throw clash(other->first, other->second, file);
      }
    }
    checked = path;
  }
}

// Adds the packages' files to `files`, and their origins to `origins`.
void plan_packages(const EnvironmentChange& change, const Layout& layout, PlannedFiles& files,
                   Origins& origins) {
  std::vector<std::pair<std::string, const NewPackage*>> by_name;
  for (const auto& package : change.add) {
    const std::string& file_name = package.wheel.file_name;
    by_name.emplace_back(normalize_name(file_name.substr(0, file_name.find('-'))), &package);
  }
  std::ranges::sort(by_name, std::greater<>());
  std::vector<WheelPlan> plans(by_name.size());
  parallel_for(plans.size(), [&](std::size_t index) {
    Layout own = layout;
    plans[index] = plan_wheel(*by_name[index].second, change.python, own);
  });
  PlannedFiles added;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    added.merge(plans[index].files);  // What is there already stays.
    origins[plans[index].dist_info] = by_name[index].second->origin;
  }
  added.merge(files);
  if (!files.empty()) {
    const auto& [path, ours] = *files.begin();
    throw clash(path, ours, added.at(path));
  }
  files = std::move(added);
}

Origins origins_of(const std::vector<InstalledPackage>& packages) {
  Origins origins;
  for (const auto& package : packages) {
    if (package.is_ours()) {
      origins[package.info_path.filename()] = package.origin;
    }
  }
  return origins;
}

}  // namespace

struct Transaction::Staged {
  explicit Staged(const Interpreter& python) : layout(python), journal(python.prefix) {}
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged() {
    journal.clean();
    std::ranges::for_each(linked_from, note_linked);
  }

  Layout layout;
  Journal journal;
  PlannedFiles files;
  PathSet gone;
  Moves moves;
  std::vector<fs::path> linked_from;

  // Made when they are asked for, since paths in this form are slow to build.
  std::once_flag listed;
  std::map<fs::path, fs::path> added_files;
  std::set<fs::path> removed_paths;

  void list_paths() {
    const std::string tree = journal.staged_tree();
    for (const auto& [path, file] : files) {
      if (file.kind != PlannedFile::Kind::Folder && !(layout.is_venv && path == "lib64")) {
        added_files.emplace_hint(added_files.end(), layout.absolute(path), child_of(tree, path));
      }
    }
    for (const auto& path : gone) {
      removed_paths.emplace_hint(removed_paths.end(), layout.absolute(path));
    }
  }
};

Transaction::Transaction(EnvironmentChange change, Reporter& reporter)
    : staged_(std::make_unique<Staged>(change.python)) {
  Layout& layout = staged_->layout;
  PlannedFiles& files = staged_->files;
  KeptFiles kept(change.python, change.remove);

  staged_->gone = plan_removal(change.remove, kept, layout);
  files = plan_easy_install(change.remove, layout);
  layout.assume_removed(staged_->gone);
  if (change.create_venv) {
    files.merge(plan_venv_files(change.python, layout));
  }
  if (!change.add_native.empty() || !change.remove_native.empty()) {
    plan_native_packages(change.add_native, change.remove_native, layout, files, staged_->gone);
  }
  Origins origins = origins_of(kept.packages());
  plan_packages(change, layout, files, origins);
  if (!change.add.empty() || !change.remove.empty()) {
    files[kOriginsPath] = {.source = format_origins(origins)};
  }
  for (auto& [name, content] : change.bookkeeping) {
    files[child_of(kBookkeepingName, RelativePath::parse(name).text())] = {.source =
                                                                               std::move(content)};
  }
  refuse_files_as_folders(files);

  const std::string tree = staged_->journal.staged_tree();
  stage_files(files, tree, reporter);
  for (const auto& package : change.add) {
    staged_->linked_from.push_back(package.wheel.root);
  }
  for (const auto& package : change.add_native) {
    staged_->linked_from.push_back(package.tree.root);
  }
  if (change.compile_bytecode) {
    compile_bytecode(files, tree, change.python, layout);
  }
  date_records(files, tree);
  staged_->moves = plan_moves(files, tree, staged_->gone, kept, layout);
}

Transaction::~Transaction() = default;

const std::map<fs::path, fs::path>& Transaction::added_files() const {
  std::call_once(staged_->listed, &Staged::list_paths, staged_.get());
  return staged_->added_files;
}

const std::set<fs::path>& Transaction::removed_paths() const {
  std::call_once(staged_->listed, &Staged::list_paths, staged_.get());
  return staged_->removed_paths;
}

void Transaction::commit() {
  const fs::path note = boot_note_of(staged_->layout.prefix);
  const bool was_noted = status_of(note).has_value();
  try {
    File(note, O_WRONLY | O_CREAT).write_at(0, this_boot());
    staged_->journal.commit(std::exchange(staged_->moves, {}));
  } catch (const Error&) {
    if (!was_noted) {
      ::unlink(note.c_str());
    }
    throw;
  }
}

}  // namespace sw
