#pragma once

#include <functional>
#include <string>

#include "build/sdk/product.hpp"
#include "cache/bucket.hpp"
#include "cache/cache.hpp"
#include "cache/store.hpp"
#include "net/download.hpp"
#include "project/lockfile.hpp"

namespace sw::build {

// The cache of SDKs, each laid out as a prefix. An archive is deleted as soon as it is unpacked.
class SdkCache {
 public:
  SdkCache(const catalog::Catalog& catalog, const cache::Cache& cache, const net::Http& http,
           Reporter& reporter);

  // Changes whenever its files would.
  static std::string key_of(const project::LockedBuild& build, const SdkProduct& product);
  cache::Entry obtain(const project::LockedBuild& build);
  // Gives a hash to an archive that has none, which takes fetching it.
  void pin(project::LockedBuild& build);
  std::string read_manifest(const SdkRelease& manifest);
  std::string hash_manifest(const SdkRelease& manifest);
  // Lays archives out in a folder that is not this cache's.
  void unpack_into(const fs::path& prefix, const SdkProduct& product,
                   const std::vector<net::Artifact>& archives);

 private:
  using Use = std::function<void(const net::DownloadedFile&)>;
  using Unpack = std::function<void(const net::Artifact&, const net::DownloadedFile&)>;

  // Unless the cache has the SDK, `supply` is called to hand over each of its archives.
  cache::Entry put_in_bucket(const project::LockedBuild& build,
                             const std::function<void(const Unpack&)>& supply);
  void with_archive(const net::Artifact& archive, const SdkProduct& product, const Use& use);
  void with_download(const net::Artifact& archive, const Use& use);
  fs::path fetch_manifest(const SdkRelease& manifest);
  fs::path memory_of(const Url& url) const;
  std::string recall_hash(const Url& url) const;

  SdkCatalog catalog_;
  cache::Cache cache_;
  net::Http http_;
  Reporter& reporter_;
  cache::Store store_;
  cache::Bucket bucket_;
};

}  // namespace sw::build
