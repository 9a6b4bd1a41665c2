#include "env/history/trimming.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "cache/bucket.hpp"
#include "env/history/history.hpp"
#include "env/ownership.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/durability.hpp"
#include "util/fs/relative_path.hpp"
#include "util/process/process.hpp"
#include "util/workers.hpp"

namespace sw::env {
namespace {

constexpr const char* kHistorySizeVariable = "STACKWRIGHT_HISTORY_MIB";

// Finds where a change keeps the file that was at some path.
class SavedFiles {
 public:
  explicit SavedFiles(const PastChange& change) {
    for (std::size_t index = 0; index < change.retired.size(); ++index) {
      tops_.emplace(change.retired[index], change.saved_path(index));
    }
  }

  std::optional<std::string> find(std::string_view path) const {
    for (std::string_view top = path; !top.empty(); top = parent_of(top)) {
      if (const auto found = tops_.find(top); found != tops_.end()) {
        return found->second + std::string(path.substr(top.size()));
      }
    }
    return std::nullopt;
  }

 private:
  std::map<std::string, std::string, std::less<>> tops_;
};

// Sizes and times could hide an edit, which would then be lost. So the content is compared.
bool is_copy_of_member(const std::string& saved, const TreeFile& member) {
  const auto status = status_of(saved);
  return status && S_ISREG(status->st_mode) && member.is_regular() &&
         ((status->st_mode & S_IXUSR) != 0) == member.is_program() &&
         static_cast<std::uint64_t>(status->st_size) == member.size &&
         cache::has_listed_content(saved, member);
}

// Enters the members in `package`, and returns the saved files that need not be kept.
Strings find_cached_members(PastPackage& package, const SavedFiles& saved,
                            const cache::Bucket& wheels) {
  const auto wheel =
      package.wheel_sha256.empty() ? std::nullopt : wheels.find(package.wheel_sha256);
  if (!wheel) {
    return {};
  }
  const std::string& site = package.site;
  Strings copies(wheel->files.size());
  parallel_for(copies.size(), [&](std::size_t index) {
    const TreeFile& member = wheel->files[index];
    const auto path = saved.find(child_of(site, member.path));
    if (path && is_copy_of_member(*path, member)) {
      copies[index] = *path;
    }
  });
  PathSet spare;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    if (copies[index].empty()) {
      continue;
    }
    const std::string& member = wheel->files[index].path;
    package.cached_members.push_back(member);
    spare.insert(copies[index]);
    // Python would take this bytecode for stale, since the module comes back with a new time.
    const auto bytecode = saved.find(child_of(parent_of(child_of(site, member)), "__pycache__"));
    if (member.ends_with(".py") && bytecode) {
      spare.insert(*bytecode);
    }
  }
  return {spare.begin(), spare.end()};
}

std::uint64_t bytes_in(const std::string& path) {
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) {
    return status ? static_cast<std::uint64_t>(status->st_size) : 0;
  }
  std::uint64_t bytes = 0;
  for (const auto& entry : read_folder(path)) {
    bytes += bytes_in(child_of(path, entry.name));
  }
  return bytes;
}

void remove_with_emptied_folders(const std::string& path) {
  std::string folder(parent_of(path));
  if (!status_of(path)) {
    return;
  }
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
  remove_tree(path);
  while (::rmdir(folder.c_str()) == 0) {
    folder = std::string(parent_of(folder));
  }
}

void trim_change(PastChange& change, const cache::Cache& cache) {
  const SavedFiles saved(change);
  const cache::Bucket wheels(cache, cache::BucketName::Wheels);
  Strings spare;
  for (auto& package : change.removed) {
    append(spare, find_cached_members(package, saved, wheels));
  }
  change.bytes = 0;
  for (std::size_t index = 0; index < change.retired.size(); ++index) {
    *change.bytes += bytes_in(change.saved_path(index));
  }
  for (const auto& path : spare) {
    *change.bytes -= std::min(*change.bytes, bytes_in(path));
  }
  // The list has to be on the disk before the files that it stands for are gone.
  const auto write = spare.empty() ? replace_file : save_file;
  write(change.folder / PastChange::kFileName, change.to_json());
  std::ranges::for_each(spare, remove_with_emptied_folders);
}

// Half a folder must not pass for a change, so the description goes first.
void remove_change(const fs::path& folder) {
  remove_tree(folder / PastChange::kFileName);
  remove_tree(folder);
}

// The oldest goes first, so that a kill leaves no gap in the history.
void remove_changes_but(const std::vector<PastChange>& kept, const fs::path& prefix) {
  std::vector<fs::path> folders = history_folders(prefix);
  std::ranges::reverse(folders);
  for (const auto& folder : folders) {
    if (std::ranges::count(kept, folder, &PastChange::folder) == 0) {
      remove_change(folder);
    }
  }
}

}  // namespace

HistoryLimits HistoryLimits::read() {
  HistoryLimits limits;
  if (const auto text = get_variable(kHistorySizeVariable)) {
    const auto mebibytes = parse_number(trim(*text));
    if (!mebibytes || *mebibytes > (UINT64_MAX >> 20)) {
      throw bad_input(fmt::format("{} is `{}`, which is not a size", kHistorySizeVariable, *text),
                      "give a whole number of mebibytes, or 0 to keep no history");
    }
    limits.bytes = *mebibytes << 20;
    limits.changes = *mebibytes == 0 ? 0 : limits.changes;
  }
  return limits;
}

void trim_history(const fs::path& prefix, const cache::Cache& cache, const HistoryLimits& limits,
                  Reporter& reporter) {
  std::vector<PastChange> kept;
  std::uint64_t total = 0;
  for (auto& change : read_history(prefix)) {
    if (kept.size() == limits.changes) {
      break;
    }
    if (!change.bytes) {
      trim_change(change, cache);
    }
    total += change.bytes.value_or(0);
    if (total > limits.bytes) {
      if (kept.empty()) {
        reporter.warning(fmt::format(
            "this change cannot be rolled back: it replaced {} that the cache does not have, and "
            "{} allows {}",
            human_size(total), kHistorySizeVariable, human_size(limits.bytes)));
      }
      break;
    }
    kept.push_back(std::move(change));
  }
  remove_changes_but(kept, prefix);
}

void sweep_history(const fs::path& prefix) {
  remove_changes_but(read_history(prefix), prefix);
}

}  // namespace sw::env
