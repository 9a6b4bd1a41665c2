#include <fmt/format.h>

#include <algorithm>

#include <unistd.h>
#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/relative_path.hpp"
#include "base/text.hpp"
#include "store/cache_layout.hpp"
#include "store/entry.hpp"
#include "store/image_shelf.hpp"
#include "store/store.hpp"

namespace sw {
namespace {

constexpr std::string_view kTagName = "CACHEDIR.TAG";

// What other rooms keep beside the store and can make again.
const Strings kDisposableFolders = {"uv",  "index",       "facts",          "facts-v1",
                                    "tmp", kBuildsFolder, kToolchainsFolder};
// Environments run on these, so they are never pruned.
const std::string kPythonsFolder = "pythons";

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

bool is_shared_with_an_environment(const Entry& entry) {
  const std::string top = entry.root();
  return std::ranges::any_of(entry.list().value_or(std::vector<EntryFile>()),
                             [&](const EntryFile& file) {
                               const auto status = status_of(child_of(top, file.path));
                               return status && status->st_nlink > 1;
                             });
}

// All but the tag, so that the folder stays ours.
std::uint64_t empty_cache_folder(const fs::path& folder, bool dry_run) {
  std::uint64_t freed = 0;
  for (const auto& child : list_folder(folder)) {
    if (child.filename() != kTagName) {
      freed += bytes_below(child, Counting::Unshared);
      if (!dry_run) {
        remove_tree(child);
      }
    }
  }
  return freed;
}

CacheUsage prune_store(const fs::path& store, bool everything, bool dry_run) {
  CacheUsage freed;
  for (const auto& folder : list_folder(store / "wheels")) {
    const Entry entry(folder);
    if (everything || !is_shared_with_an_environment(entry)) {
      ++freed.wheels;
      freed.bytes += bytes_below(folder, Counting::Unshared);
      if (!dry_run) {
        entry.remove();
      }
    }
  }
  freed.bytes += empty_cache_folder(store / "files", dry_run);
  freed.bytes += empty_cache_folder(store / "work", dry_run);
  if (everything) {
    freed.bytes += empty_cache_folder(store / "names", dry_run);
  }
  return freed;
}

bool is_our_cache_folder(const fs::path& folder) {
  return try_read_file(folder / kTagName) == kCacheTag;
}

std::optional<fs::path> plain_stand_in(const fs::path& cache_dir) {
  const auto is_plain = [](const fs::path& path) {
    return !matches_glob("*[!a-zA-Z0-9/_.+-]*", path);
  };
  const fs::path real = fs::weakly_canonical(cache_dir);
  if (is_plain(real)) {
    return std::nullopt;
  }
  const fs::path temporary = fs::canonical(fs::temp_directory_path());
  return (is_plain(temporary) ? temporary : "/tmp") /
         fmt::format("stackwright-{}-{:.16}", ::getuid(), sha256_hex(real.string()));
}

bool is_private_folder(const fs::path& folder) {
  const auto status = status_of(folder);
  return status && S_ISDIR(status->st_mode) && status->st_uid == ::getuid() &&
         (status->st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Another process may be claiming it too, or have been killed as it did so.
bool is_unclaimed(const fs::path& folder) {
  if (const auto tag = try_read_file(folder / kTagName)) {
    return tag->empty();
  }
  return list_folder(folder).empty();
}

}  // namespace

void claim_cache_folders(const fs::path& cache_dir) {
  Strings names = kDisposableFolders;
  names.push_back(kStoreFolder);
  try {
    for (const auto& name : names) {
      if (is_unclaimed(cache_dir / name)) {
        make_folders(absolute_path(cache_dir / name));
        write_file(cache_dir / name / kTagName, kCacheTag);
      }
    }
  } catch (const Error&) {
    return;  // A read-only cache can still be read; the first write will say what is wrong.
  }
}

fs::path plain_cache_folder(const fs::path& cache_dir, const std::string& name) {
  const auto stand_in = plain_stand_in(cache_dir);
  if (!stand_in) {
    return fs::weakly_canonical(cache_dir) / name;
  }
  ::mkdir(stand_in->c_str(), S_IRWXU);
  if (!is_private_folder(*stand_in)) {
    throw fault(fmt::format("{} is not a private folder of yours", stand_in->string()),
                "remove it, or use a cache whose path has only letters, digits and `/_.+-`");
  }
  return *stand_in / name;
}

CacheUsage measure_cache(const fs::path& cache_dir) {
  CacheUsage usage{.wheels = list_folder(cache_dir / kStoreFolder / "wheels").size()};
  Strings names = kDisposableFolders;
  names.insert(names.end(), {kStoreFolder, kPythonsFolder});
  for (const auto& name : names) {
    for (const auto& child : list_folder(cache_dir / name)) {
      usage.bytes += child.filename() == kTagName ? 0 : bytes_below(child, Counting::All);
    }
  }
  return usage;
}

CacheUsage prune_cache(const fs::path& cache_dir, bool everything, bool dry_run,
                       Reporter& reporter) {
  const fs::path store = cache_dir / kStoreFolder;
  const auto lock =
      dry_run ? std::nullopt : FileLock::if_present(store / "lock", FileLock::Mode::Exclusive, [&] {
        reporter.status("Waiting for other commands to finish with the cache");
      });
  const auto may_prune = [&](const fs::path& folder) {
    if (!is_our_cache_folder(folder) && !list_folder(folder).empty()) {
      reporter.note(
          fmt::format("{} was not made by stackwright, so it stays", display_path(folder)));
    }
    return is_our_cache_folder(folder);
  };
  CacheUsage freed = may_prune(store) ? prune_store(store, everything, dry_run) : CacheUsage();
  for (const auto& name : kDisposableFolders) {
    if (everything && may_prune(cache_dir / name)) {
      freed.bytes += empty_cache_folder(cache_dir / name, dry_run);
    }
  }
  // What a build has made is dear, but the folder that it worked in is not.
  if (!everything && is_our_cache_folder(cache_dir / kBuildsFolder)) {
    freed.bytes += empty_cache_folder(cache_dir / kBuildsFolder / "work", dry_run);
    freed.bytes += empty_cache_folder(cache_dir / kBuildsFolder / kImagesShelf, dry_run);
  }
  if (const auto stand_in = plain_stand_in(cache_dir); stand_in && is_private_folder(*stand_in)) {
    freed.bytes += empty_cache_folder(everything ? *stand_in : *stand_in / kBuildsFolder, dry_run);
  }
  return freed;
}

}  // namespace sw
