#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "cache/entry.hpp"

namespace sw::cache {

// Entries under keys. Each appears whole or not at all, and one in which a file has changed counts
// as absent. Hold the cache meanwhile, which keeps pruning away.
class Bucket {
 public:
  // Fills the empty folder that it is given, and returns the entry's `about`.
  using Filler = std::function<Json(const fs::path&)>;

  Bucket(const Cache& cache, BucketName name) : folder_(cache.root() / path_of(name)) {}

  const fs::path& folder() const { return folder_; }

  std::optional<Entry> find(const std::string& key) const;
  // Whether it has a sound manifest, whatever has become of its files.
  bool lists(const std::string& key) const;
  // Moves in an entry whose files were written and sealed in a folder out of sight. If a sound one
  // is there, as when another process is first, that one stays and is returned.
  Entry publish(const std::string& key, Entry staged) const;
  // Stages, seals and publishes what `fill` writes.
  Entry put(const std::string& key, const Filler& fill) const;
  Entry find_or_put(const std::string& key, const Filler& fill) const;
  void remove(const std::string& key) const;

  // The folders of its entries, sound or not.
  std::vector<fs::path> entries() const;
  // The folders of entries that are being filled or removed, or whose process was killed.
  std::vector<fs::path> unfinished() const;

 private:
  fs::path folder_;
};

// Under its own name, what a kill leaves of an entry or a toolchain could pass for one. So it is
// first renamed. That needs the cache to be held alone. Threads may discard different paths at
// once.
void discard_in_one_step(const fs::path& path);
// Whether it is what a kill has left of that.
bool was_being_discarded(const fs::path& path);

}  // namespace sw::cache
