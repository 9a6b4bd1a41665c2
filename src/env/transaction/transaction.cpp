// Making a Transaction plans every file that goes and every file that comes, and builds the new
// ones in a staged tree that is laid out like the prefix. The caller inspects the result meanwhile,
// and the environment's own files are not touched. commit() then hands the Journal a list of moves.

#include "env/transaction/transaction.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "env/bookkeeping.hpp"
#include "env/conda_meta.hpp"
#include "env/history/history.hpp"
#include "env/history/trimming.hpp"
#include "env/recovery/power_loss.hpp"
#include "env/transaction/bytecode.hpp"
#include "env/transaction/placement.hpp"
#include "env/transaction/removal.hpp"
#include "env/transaction/staging.hpp"
#include "env/transaction/wheel_plan.hpp"
#include "env/venv.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/relative_path.hpp"
#include "util/ranges.hpp"
#include "util/workers.hpp"

namespace sw::env {

// What it takes to put a change into the history.
struct Remembered {
  PastChange change;
  cache::Cache cache;
  HistoryLimits limits;
  Reporter* reporter = nullptr;
};

namespace {

Error clash(const std::string& path, const PlannedFile& first, const PlannedFile& second) {
  return bad_input(
      fmt::format("{} and {} install conflicting files at {}", first.owner, second.owner, path),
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

// What is there already stays. Unlike map::merge, it does not search again for each neighbour.
void merge_sorted(PlannedFiles& into, PlannedFiles& from) {
  for (auto next = into.begin(); !from.empty();) {
    next = std::next(into.insert(next, from.extract(from.begin())));
  }
}

// Adds the packages' files to `files`, and their origins to `origins`.
void plan_packages(EnvironmentChange& change, const Layout& layout, PlannedFiles& files,
                   Origins& origins) {
  std::vector<std::pair<std::string, NewPackage*>> by_name;
  for (auto& package : change.add) {
    const std::string& file_name = package.wheel.file_name;
    by_name.emplace_back(python::normalize_name(file_name.substr(0, file_name.find('-'))),
                         &package);
  }
  std::ranges::sort(by_name, std::greater<>());
  std::vector<WheelPlan> plans(by_name.size());
  parallel_for(plans.size(), [&](std::size_t index) {
    Layout own = layout;
    NewPackage& package = *by_name[index].second;
    plans[index] = plan_wheel(package, change.python, own);
    package.wheel.files = std::vector<TreeFile>();  // The plan takes their memory.
  });
  PlannedFiles added;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    merge_sorted(added, plans[index].files);
    origins[plans[index].dist_info] = by_name[index].second->origin;
  }
  added.merge(files);
  if (!files.empty()) {
    const auto& [path, ours] = *files.begin();
    throw clash(path, ours, added.at(path));
  }
  files = std::move(added);
}

// The check is about to need as much again as the plan has. What has been written, the RECORDs
// above all, can go; and the allocator keeps what other threads have freed unless it is told not
// to.
void shed_memory(PlannedFiles& files) {
  constexpr std::size_t kManyFiles = 100'000;
  if (files.size() < kManyFiles) {
    return;
  }
  for (auto& [path, file] : files) {
    if (file.kind == PlannedFile::Kind::Written) {
      std::string().swap(file.source);
    }
  }
  ::malloc_trim(0);
}

Strings paths_of(const PlannedFiles& files) {
  return transformed(files, [](const auto& entry) { return entry.first; });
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

// A change to our own records alone is nothing that a user would want to undo.
std::optional<Remembered> begin_remembering(const EnvironmentChange& change, Layout& layout,
                                            Reporter& reporter) {
  if (!change.history_cache || (change.add.empty() && change.remove.empty() &&
                                change.add_native.empty() && change.remove_native.empty())) {
    return std::nullopt;
  }
  PastChange past;
  for (const auto& package : change.add) {
    past.added.push_back(PastPackage::of_added(package.wheel));
  }
  for (const auto& package : change.remove) {
    past.removed.push_back(PastPackage::of_removed(package, layout));
  }
  return Remembered{std::move(past), *change.history_cache, HistoryLimits::read(), &reporter};
}

// The change has been made by now, so trouble with the history must not pass for its failure.
void finish_remembering(const Remembered& remembered, const fs::path& prefix) {
  try {
    trim_history(prefix, remembered.cache, remembered.limits, *remembered.reporter);
  } catch (const std::runtime_error& cause) {
    remembered.reporter->warning(
        fmt::format("the history for `rollback` could not be trimmed: {}", cause.what()));
  }
}

}  // namespace

struct Transaction::Staged {
  explicit Staged(const python::Interpreter& python) : layout(python), journal(python.prefix) {}
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged() { journal.clean(); }

  Layout layout;
  Journal journal;
  PlannedFiles files;
  PathSet gone;
  Moves moves;
  std::optional<Remembered> remembered;
};

Transaction::Transaction(EnvironmentChange change, Reporter& reporter, const Inspect& inspect)
    : staged_(std::make_unique<Staged>(change.python)) {
  auto activity = reporter.begin_activity("Placing files");
  Layout& layout = staged_->layout;
  PlannedFiles& files = staged_->files;
  RemainingFiles remaining(change.python, change.remove);

  staged_->remembered = begin_remembering(change, layout, reporter);

  staged_->gone = plan_removal(change.remove, std::move(change.discard), remaining, layout);
  files = plan_easy_install(change.remove, layout);
  files.merge(plan_conda_records(change.remove, staged_->gone, layout));
  layout.assume_removed(staged_->gone);
  // A rollback leaves a new venv in place, with no packages.
  PlannedFiles venv = change.create_venv ? plan_venv_files(change.python, layout) : PlannedFiles();
  const Strings venv_paths = paths_of(venv);
  files.merge(venv);
  if (!change.add_native.empty() || !change.remove_native.empty()) {
    plan_native_packages(change.add_native, change.remove_native, layout, files, staged_->gone);
  }
  Strings other_files = paths_of(files);
  std::erase_if(other_files, [&](const std::string& path) { return contains(venv_paths, path); });
  Origins origins = origins_of(remaining.packages());
  plan_packages(change, layout, files, origins);
  files.merge(change.restore);
  if (!change.restores_origins && (!change.add.empty() || !change.remove.empty())) {
    files[kOriginsPath] = {.source = format_origins(origins)};
  }
  for (auto& [name, content] : change.bookkeeping) {
    files[child_of(kBookkeepingName, RelativePath::parse(name).text())] = {.source =
                                                                               std::move(content)};
  }
  if (staged_->remembered) {
    for (auto own = files.lower_bound(kBookkeepingName + "/");
         own != files.end() && lies_below(own->first, kBookkeepingName); ++own) {
      add_once(other_files, own->first);
    }
    staged_->remembered->change.other_files = std::move(other_files);
  }

  const std::string tree = staged_->journal.staged_tree();
  const auto entry_of = [](const NewPackage& package) { return package.wheel.folder(); };
  Staging staging(files, transformed(change.add, entry_of), tree, change.link_mode, reporter);
  // The inspection is mostly one thread's work. It keeps a core, or it would end up running alone.
  const auto linking =
      start_on_another_core([&] { staging.stage_store_files(std::max(usable_cores() - 1, 1U)); });
  refuse_files_as_folders(files);  // Before any symbolic link is made.
  staging.stage_own_files();
  shed_memory(files);
  if (inspect) {
    activity = reporter.begin_activity("Checking");
    inspect(*this);
    activity = reporter.begin_activity("Placing files");
  }
  const auto finish_linking = [&] {
    staging.stage_store_files(1);
    linking.get();
  };
  if (change.compile_bytecode) {
    finish_linking();
    activity = reporter.begin_activity("Compiling bytecode");
    compile_bytecode(files, tree, change.python, layout);
  }
  staged_->moves = plan_moves(files, tree, staged_->gone, remaining, layout);
  finish_linking();
  staging.save_link_times();
  date_records(files, tree);
}

Transaction::~Transaction() = default;

void Transaction::for_each_added(const std::function<void(const AddedFile&)>& visit) const {
  const Layout& layout = staged_->layout;
  const std::string tree = staged_->journal.staged_tree();
  for (const auto& [path, file] : staged_->files) {
    if (file.is_from_store()) {
      visit({layout.absolute(path), file.store_path()});
    } else if (file.kind != PlannedFile::Kind::Folder && !(layout.is_venv && path == "lib64")) {
      visit({layout.absolute(path), child_of(tree, path), file.kind == PlannedFile::Kind::Symlink});
    }
  }
}

Strings Transaction::removed_paths() const {
  Strings paths;
  paths.reserve(staged_->gone.size());
  for (const auto& path : staged_->gone) {
    paths.push_back(staged_->layout.absolute(path));
  }
  return paths;
}

void Transaction::commit() {
  const fs::path note = boot_note_of(staged_->layout.prefix);
  const bool was_noted = status_of(note).has_value();
  try {
    File(note, O_WRONLY | O_CREAT).write_at(0, this_boot());
    std::optional<std::string> description;
    if (auto& remembered = staged_->remembered) {
      remembered->change.time = std::time(nullptr);
      remembered->change.retired = staged_->moves.retire;
      description = remembered->change.to_json();
    }
    staged_->journal.commit(std::exchange(staged_->moves, {}), description);
  } catch (const Error&) {
    if (!was_noted) {
      ::unlink(note.c_str());
    }
    throw;
  }
  if (staged_->remembered) {
    staged_->journal.clean();
    finish_remembering(*staged_->remembered, staged_->layout.prefix);
  }
}

}  // namespace sw::env
