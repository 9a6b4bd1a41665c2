#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "cache/cache.hpp"
#include "index/package_index.hpp"
#include "net/http.hpp"
#include "python/metadata.hpp"

namespace sw::index {

inline constexpr long kPageFound = 200;
inline constexpr long kPageAbsent = 404;
// PyTorch's index answers this for what it lacks.
inline constexpr long kPageForbidden = 403;

// Reads what indexes say, once for each command, and keeps it in the cache's `index` folder. Safe
// to share between threads. What it returns lives as long as it does.
class PageCache {
 public:
  PageCache(net::Http http, cache::Cache cache)
      : http_(std::move(http)), cache_(std::move(cache)) {}

  // `url` may also be that of a local folder.
  const PackageIndex::Page& page(const Url& url);
  // Nothing if it cannot be had without downloading the wheel.
  const std::optional<python::Metadata>& metadata(const net::Artifact& wheel);
  bool has_metadata(const net::Artifact& wheel);

 private:
  template <typename Value>
  struct Slot {
    std::mutex mutex;
    std::optional<Value> value;
  };

  // Whoever wants the same key meanwhile waits for `fetch`.
  template <typename Value, typename Fetch>
  const Value& fetch_once(std::map<std::string, Slot<Value>>& known, const std::string& key,
                          Fetch fetch);

  net::Http http_;
  cache::Cache cache_;
  std::mutex mutex_;
  std::map<std::string, Slot<PackageIndex::Page>> pages_;                  // by URL
  std::map<std::string, Slot<std::optional<python::Metadata>>> metadata_;  // by the wheel's URL
};

}  // namespace sw::index
