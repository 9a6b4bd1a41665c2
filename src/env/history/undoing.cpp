#include "env/history/undoing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cache/bucket.hpp"
#include "env/bookkeeping.hpp"
#include "env/ownership.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"

namespace sw::env {
namespace {

// A file with an owner never replaces one that the user has put in its place.
std::string owner_of_old_file(std::string_view path) {
  return lies_below(path, kBookkeepingName) ? "" : "the rollback";
}

void plan_saved(const std::string& saved, const std::string& path, PlannedFiles& files) {
  using enum PlannedFile::Kind;
  const auto status = status_of(saved);
  if (!status) {
    return;
  }
  const std::string owner = owner_of_old_file(path);
  if (S_ISLNK(status->st_mode)) {
    files[path] = {.kind = Symlink, .source = fs::read_symlink(saved), .owner = owner};
  } else if (!S_ISDIR(status->st_mode)) {
    files[path] = {.kind = Saved, .source = saved, .owner = owner};
  } else if (const auto entries = read_folder(saved); entries.empty()) {
    files[path] = {.kind = Folder, .owner = owner};
  } else {
    for (const auto& entry : entries) {
      plan_saved(child_of(saved, entry.name), child_of(path, entry.name), files);
    }
  }
}

void plan_cached(const PastPackage& package, const cache::Cache& cache, PlannedFiles& files) {
  if (package.cached_members.empty()) {
    return;
  }
  const auto wheel = cache::Bucket(cache, cache::BucketName::Wheels).find(package.wheel_sha256);
  for (const auto& path : package.cached_members) {
    const TreeFile* member = wheel ? wheel->find(path) : nullptr;
    if (member == nullptr) {
      throw fault(fmt::format("cannot roll back: the cache {} no longer has {} {}",
                              display_path(cache.root()), package.name, package.version),
                  fmt::format("name the cache that the change used with --cache-dir, or run "
                              "`stackwright install {}`",
                              shell_quote(package.name + "==" + package.version)));
    }
    PlannedFile file = PlannedFile::shared(wheel->root / path, member->is_program(), member->size);
    file.owner = package.name;
    files[child_of(package.site, path)] = std::move(file);
  }
}

std::vector<InstalledPackage> find_added(const PastChange& past,
                                         const std::vector<InstalledPackage>& installed) {
  std::vector<InstalledPackage> added;
  for (const auto& package : past.added) {
    const auto found = std::ranges::find_if(installed, [&](const InstalledPackage& each) {
      return each.is_ours() && each.metadata.name == package.name &&
             each.metadata.version == python::Version::try_parse(package.version);
    });
    if (found != installed.end()) {
      added.push_back(*found);
    }
  }
  return added;
}

// A package that is simply gone is no obstacle. One that another program has put in is its work.
void require_no_other_release(const PastChange& past, const std::vector<InstalledPackage>& leaving,
                              const std::vector<InstalledPackage>& installed) {
  for (const auto& package : installed) {
    const auto names_it = [&](const std::vector<PastPackage>& packages) {
      return std::ranges::count(packages, package.metadata.name, &PastPackage::name) != 0;
    };
    const bool leaves =
        std::ranges::count(leaving, package.info_path, &InstalledPackage::info_path) != 0;
    if (!leaves && (names_it(past.added) || names_it(past.removed))) {
      throw bad_input(fmt::format("cannot roll back: another program has since installed {} {}",
                                  package.metadata.name, package.metadata.version.text()),
                      "uninstall it with that program, and run this again");
    }
  }
}

}  // namespace

EnvironmentChange plan_undoing(const PastChange& past, const python::Interpreter& python,
                               const std::vector<InstalledPackage>& installed,
                               const cache::Cache& cache) {
  EnvironmentChange change{.python = python, .remove = find_added(past, installed)};
  change.restores_origins = true;
  require_no_other_release(past, change.remove, installed);
  for (const auto& package : past.removed) {
    plan_cached(package, cache, change.restore);
  }
  for (std::size_t index = 0; index < past.retired.size(); ++index) {
    plan_saved(past.saved_path(index), past.retired[index], change.restore);
  }
  change.discard = {past.other_files.begin(), past.other_files.end()};
  change.discard.insert(fs::path(kBookkeepingName) / past.folder.filename() /
                        PastChange::kFileName);
  return change;
}

ChangedFiles find_edited_other_files(const PastChange& past, const fs::path& prefix) {
  ChangedFiles edited;
  for (const auto& path : past.other_files) {
    const auto status = status_of(prefix / path);
    if (status && status->st_mtim.tv_sec > past.time && !lies_below(path, kBookkeepingName)) {
      edited.push_back({.path = path});
    }
  }
  return edited;
}

}  // namespace sw::env
