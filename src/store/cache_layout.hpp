#pragma once

#include <filesystem>
#include <string>

namespace sw {

// A new layout gets a new name, so that old and new programs can share a cache.
inline const std::string kStoreFolder = "store-v1";

// The folder `name` of the cache, made and tagged as ours unless something is in it already.
// Pruning touches only tagged folders, since the user may name any folder as the cache.
std::filesystem::path cache_folder(const std::filesystem::path& cache_dir, const std::string& name);
bool is_our_cache_folder(const std::filesystem::path& folder);

}  // namespace sw
