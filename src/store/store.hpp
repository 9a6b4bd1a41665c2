#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.hpp"
#include "base/reporter.hpp"
#include "model/artifact.hpp"
#include "store/cache_layout.hpp"
#include "store/entry.hpp"
#include "store/http.hpp"
#include "store/team_settings.hpp"

namespace sw {

// A wheel that lies unpacked and verified in the store.
struct StoredWheel {
  using Member = EntryFile;

  std::string file_name;
  std::string sha256;           // of the archive, hex
  std::filesystem::path root;   // holds the members
  std::vector<Member> members;  // sorted by path
};

struct CacheUsage {
  std::size_t wheels = 0;
  std::uint64_t bytes = 0;
};

// The content-addressed part of the cache. Nothing is pruned while a Store is open.
class Store {
 public:
  // Wheels are looked for in `team` first, if there is one.
  Store(const std::filesystem::path& cache_dir, const Http& http, Reporter& reporter,
        TeamCache* team = nullptr);

  // Downloads, verifies and unpacks those that are missing. The result is in the same order.
  std::vector<StoredWheel> fetch_wheels(const std::vector<Artifact>& wheels);
  // Any other file, verified and kept whole under its own name.
  std::filesystem::path fetch_file(const Artifact& artifact);

 private:
  std::vector<StoredWheel> gather_wheels(const std::vector<Artifact>& wheels);

  std::filesystem::path root_;
  const Http& http_;
  Reporter& reporter_;
  TeamCache* team_;
  std::optional<FileLock> lock_;
};

CacheUsage measure_cache(const std::filesystem::path& cache_dir);
// Removes what no environment shares, or with `everything` all of it. Returns what was freed.
CacheUsage prune_cache(const std::filesystem::path& cache_dir, bool everything, bool dry_run,
                       Reporter& reporter);

}  // namespace sw
