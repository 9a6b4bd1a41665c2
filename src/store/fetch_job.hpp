#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "store/download.hpp"
#include "store/entry.hpp"

namespace sw {

struct FetchedEntry {
  std::string sha256;  // of the artifact
  std::filesystem::path root;
  std::vector<EntryFile> files;
};

// One artifact on its way into the store.
class FetchJob {
 public:
  // A wheel is kept unpacked, and any other file whole.
  enum class Shelf { Wheels, Files };
  // Makes the files of an entry below `root`, from the verified content at `source`.
  using Fill = std::function<std::vector<EntryFile>(const std::filesystem::path& source,
                                                    const std::filesystem::path& root)>;

  // Makes those files below `root` with no download, if it can.
  using Shortcut =
      std::function<std::optional<std::vector<EntryFile>>(const std::filesystem::path& root)>;

  // Reads a local file that has no SHA-256 stated, since only its content says what it is.
  FetchJob(const std::filesystem::path& store, Shelf shelf, const Artifact& artifact);

  const Artifact& artifact() const { return artifact_; }
  // 0 when it is not known yet.
  std::uint64_t size() const;
  // What an earlier run has downloaded.
  std::uint64_t bytes_on_disk() const;

  std::optional<FetchedEntry> find(const Http& http) const;
  // Nothing if the group was abandoned meanwhile.
  std::optional<FetchedEntry> fetch(DownloadGroup& group, const Fill& fill,
                                    const Shortcut& shortcut = nullptr) const;

 private:
  Entry entry_for(const std::string& sha256) const;
  std::optional<std::string> recall_sha256(const Http& http) const;
  std::optional<FetchedEntry> fetch_locked(DownloadGroup& group, const Fill& fill) const;
  FetchedEntry shelve(const std::filesystem::path& source, const std::string& sha256,
                      const Fill& fill) const;

  std::filesystem::path store_;
  Shelf shelf_;
  const Artifact& artifact_;
  std::optional<std::string> sha256_;  // if it is known without the network
  std::string key_;                    // the SHA-256, or else a hash of what names the artifact
  std::filesystem::path work_;
};

}  // namespace sw
