// An ordinary pruning removes unfinished work, what is quick to fetch again, and the wheels that no
// environment uses. It keeps what builds have made, which is dear. Only folders that have our tag
// are touched.

#include "cache/prune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>

#include "cache/bucket.hpp"
#include "cache/environments.hpp"
#include "util/fs/disk.hpp"
#include "util/workers.hpp"

namespace sw::cache {
namespace {

enum class Counting { All, Unshared };

// Others may be changing the tree meanwhile.
std::uint64_t bytes_below(const fs::path& path, Counting counting) {
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) {
    const bool counts = status && (counting == Counting::All || status->st_nlink == 1);
    return counts ? status->st_size : 0;
  }
  std::uint64_t bytes = 0;
  for (const auto& child : list_folder(path)) {
    bytes += bytes_below(child, counting);
  }
  return bytes;
}

// A wheel is known by its hash. One that was built here, or locked by another hash, is known only
// by its name and version.
std::vector<fs::path> unused_wheels(const Bucket& wheels, const WheelsInUse& in_use) {
  std::set<std::string> hashes;
  std::set<std::string> dist_infos;
  for (const auto& [dist_info, sha256] : in_use) {
    if (!sha256.empty() && status_of(wheels.folder() / sha256)) {
      hashes.insert(sha256);
    } else {
      dist_infos.insert(dist_info);
    }
  }
  std::vector<fs::path> entries = wheels.entries();
  std::erase_if(entries, [&](const fs::path& entry) {
    return hashes.contains(entry.filename()) ||
           std::ranges::any_of(list_folder(files_of_entry(entry)), [&](const fs::path& top) {
             return dist_infos.contains(top.filename());
           });
  });
  return entries;
}

std::vector<fs::path> prunable_folders(const Cache& cache) {
  std::vector<fs::path> folders = {cache.user_folder()};
  for (const Folder each : kTaggedFolders) {
    folders.push_back(cache.folder(each));
  }
  return folders;
}

class Pruner {
 public:
  Pruner(const Cache& cache, const PruneRequest& request) : cache_(cache), request_(request) {}

  const CacheUsage& freed() const { return freed_; }

  void prune_top_folder(const fs::path& folder) {
    // The store is never emptied whole, since it holds the cache's lock.
    const bool is_store = folder == cache_.folder(Folder::Store);
    if (!is_store && (request_.everything || folder == cache_.folder(Folder::Scratch))) {
      empty(folder);
      return;
    }
    discard_leftovers(folder);
    if (is_store) {
      prune_store();
    } else if (folder == cache_.folder(Folder::Builds)) {
      prune_builds();
    }
  }

  // The tag stays, so that the folder remains ours.
  void empty(const fs::path& folder) {
    discard_leftovers(folder);
    std::vector<fs::path> children = list_folder(folder);
    std::erase_if(children, [](const fs::path& child) {
      return child.filename() == kTagName || was_being_discarded(child);
    });
    discard(children);
  }

 private:
  void discard(const std::vector<fs::path>& paths) {
    // These threads mostly wait for the disk.
    constexpr unsigned kRemovalsAtOnce = 16;
    std::atomic<std::uint64_t> bytes = 0;
    const auto discard_one = [&](std::size_t index) {
      bytes += bytes_below(paths[index], Counting::Unshared);
      if (!request_.dry_run) {
        discard_in_one_step(paths[index]);
      }
    };
    parallel_for(paths.size(), discard_one, kRemovalsAtOnce);
    freed_.bytes += bytes;
  }

  // These go first, so that their names are free.
  void discard_leftovers(const fs::path& folder) {
    std::vector<fs::path> leftovers = list_folder(folder);
    std::erase_if(leftovers, std::not_fn(was_being_discarded));
    discard(leftovers);
  }

  void prune_store() {
    const Bucket wheels(cache_, BucketName::Wheels);
    const WheelsInUse in_use = request_.everything ? WheelsInUse() : request_.find_in_use();
    discard(wheels.unfinished());
    const std::vector<fs::path> unused = unused_wheels(wheels, in_use);
    freed_.wheels += unused.size();
    discard(unused);
    empty(Bucket(cache_, BucketName::Outlines).folder());
    empty(Bucket(cache_, BucketName::Files).folder());
    empty(cache_.folder(Folder::Downloads));
    if (request_.everything) {
      empty(cache_.folder(Folder::DownloadHashes));
      empty(cache_.folder(Folder::Environments));
    } else if (!request_.dry_run) {
      forget_deleted_environments(cache_);
    }
  }

  void prune_builds() {
    empty(cache_.folder(Folder::BuildWork));
    empty(cache_.folder(Folder::Images));
    for (const BucketName name : kBuckets) {
      const Bucket bucket(cache_, name);
      if (bucket.folder().parent_path() == cache_.folder(Folder::Builds)) {
        discard(bucket.unfinished());
      }
    }
  }

  const Cache& cache_;
  const PruneRequest& request_;
  CacheUsage freed_;
};

}  // namespace

CacheUsage measure_cache(const Cache& cache) {
  CacheUsage usage{.wheels = Bucket(cache, BucketName::Wheels).entries().size()};
  std::vector<fs::path> folders = prunable_folders(cache);
  folders.push_back(cache.folder(Folder::Pythons));
  for (const auto& folder : folders) {
    for (const auto& child : list_folder(folder)) {
      usage.bytes += child.filename() == kTagName ? 0 : bytes_below(child, Counting::All);
    }
  }
  return usage;
}

CacheUsage prune_cache(const Cache& cache, const PruneRequest& request, Reporter& reporter) {
  std::vector<fs::path> ours;
  for (const auto& folder : prunable_folders(cache)) {
    if (is_our_folder(folder)) {
      ours.push_back(folder);
    } else if ((request.everything || folder == cache.folder(Folder::Store)) &&
               !is_unclaimed(folder)) {
      reporter.note(
          fmt::format("keeping {}, which stackwright did not create", display_path(folder)));
    }
  }
  std::optional<FileLock> alone;
  if (!request.dry_run && !ours.empty()) {
    alone.emplace(cache.hold_alone(reporter));
  }
  Pruner pruner(cache, request);
  for (const auto& folder : ours) {
    pruner.prune_top_folder(folder);
  }
  if (const auto stand_in = cache.find_stand_in()) {
    pruner.empty(request.everything ? *stand_in : *stand_in / path_of(Folder::Builds));
  }
  return pruner.freed();
}

}  // namespace sw::cache
