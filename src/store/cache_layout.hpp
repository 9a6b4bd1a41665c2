#pragma once

#include <filesystem>
#include <string>

namespace sw {

// A new layout gets a new name, so that old and new programs can share a cache.
inline const std::string kStoreFolder = "store-v1";

// Makes the cache's folders and tags them as ours, all but any that holds something already. Call
// it before writing to the cache: pruning touches only tagged folders, since the user may name any
// folder as the cache.
void claim_cache_folders(const std::filesystem::path& cache_dir);

}  // namespace sw
