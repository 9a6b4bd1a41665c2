#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <semaphore>
#include <string>

#include "net/artifact.hpp"
#include "net/http.hpp"
#include "util/reporter.hpp"

namespace sw::net {

// What the downloads of one command share.
struct DownloadGroup {
  // Each download has one connection by right, and takes more from here.
  static constexpr int kSpareConnections = 32;

  const Http& http;
  Reporter& reporter;
  std::counting_semaphore<kSpareConnections> spare_connections{kSpareConnections};
  std::atomic<bool> abandoned = false;
  // These hear of each size that was not known beforehand, and of the bytes as they arrive.
  std::function<void(std::uint64_t)> on_new_size;
  std::function<void(std::uint64_t)> on_received;
};

struct DownloadedFile {
  std::filesystem::path path;
  std::string sha256;
  std::string validator;
};

inline const std::string kCacheSpaceHint =
    "free some space, for example with `stackwright cache prune`, or move the cache with "
    "--cache-dir";

// Downloads and verifies a file in `folder`, which the caller has locked, going on from what an
// earlier run left there. Nothing if the group was abandoned meanwhile.
std::optional<DownloadedFile> download(const Artifact& artifact,
                                       const std::filesystem::path& folder, DownloadGroup& group);

}  // namespace sw::net
