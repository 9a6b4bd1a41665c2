#include "check/fact_cache.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/hash.hpp"

namespace sw {

FactCache::FactCache(const fs::path& cache_dir)
    : folder_(cache_dir.empty() ? fs::path() : cache_dir / "facts-v1") {}

std::string FactCache::key(std::string_view fact, std::string_view recorded_hash,
                           const FileTree::Entry& file) {
  return sha256_hex(fmt::format("{} {} {} {} {} {}", fact, recorded_hash, file.size, file.inode,
                                file.modified, file.changed));
}

// An entry opens with the hash of its value, so that a torn one is a miss.
std::optional<std::string> FactCache::find(const std::string& key) const {
  const auto text = folder_.empty() ? std::nullopt : try_read_file(folder_ / key);
  if (!text) {
    return std::nullopt;
  }
  std::string value = text->substr(text->find('\n') + 1);
  return text->starts_with(sha256_hex(value)) ? std::optional(std::move(value)) : std::nullopt;
}

void FactCache::keep(const std::string& key, std::string_view value) const {
  if (folder_.empty()) {
    return;
  }
  try {
    replace_file(folder_ / key, fmt::format("{}\n{}", sha256_hex(value), value));
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace sw
