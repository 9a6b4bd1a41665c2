#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "archive/zip_reader.hpp"
#include "cache/cache.hpp"
#include "cache/entry.hpp"
#include "cache/team/team_settings.hpp"
#include "net/artifact.hpp"
#include "net/download.hpp"
#include "net/http.hpp"
#include "util/fs/file_lock.hpp"
#include "util/reporter.hpp"

namespace sw::cache {

class FetchJob;
class TeamWheels;

// The verified files of a download.
struct StoredDownload : Entry {
  std::string sha256;              // of what was downloaded, in hex
  bool is_taken_on_trust = false;  // from a team cache, so that `sha256` is its writer's word
};

// The files are the wheel's members.
struct StoredWheel : StoredDownload {
  std::string file_name;
  bool is_outline = false;  // Then the files are those that a WriteOutline has made.
};

// Writes and seals what a check needs of a wheel, below the new folder `root`.
using WriteOutline =
    std::function<Tree(const archive::ZipReader& wheel, const std::filesystem::path& root)>;

// The content-addressed part of the cache. Nothing is pruned while a Store is open.
class Store {
 public:
  // Wheels are looked for in `team` first, if there is one.
  Store(const Cache& cache, const net::Http& http, Reporter& reporter, TeamCache* team = nullptr);

  // Downloads, verifies and unpacks those that are missing. The result is in the same order.
  std::vector<StoredWheel> fetch_wheels(const std::vector<net::Artifact>& wheels);
  // The same, but it keeps only the outline of a wheel that the cache does not have whole.
  std::vector<StoredWheel> fetch_outlines(const std::vector<net::Artifact>& wheels,
                                          const WriteOutline& write);
  // Whether fetch_outlines() would download nothing.
  bool has_outlines(const std::vector<net::Artifact>& wheels) const;
  // Pushes those that the team cache lacks, if that was asked for. It fetches only those.
  void push_wheels(const std::vector<net::Artifact>& wheels);
  // Any other file, verified and kept whole under its own name.
  std::filesystem::path fetch_file(const net::Artifact& artifact);

 private:
  FetchJob wheel_job(const net::Artifact& wheel) const;
  std::optional<StoredWheel> find_outline(const net::Artifact& wheel) const;
  // `team` is null if there is no team cache. Without `outline`, the wheels are unpacked.
  std::vector<StoredWheel> gather_wheels(const std::vector<net::Artifact>& wheels, TeamWheels* team,
                                         const WriteOutline& outline = nullptr);
  void push_to(TeamWheels& team, const std::vector<net::Artifact>& wheels,
               const std::vector<StoredWheel>& stored);

  Cache cache_;
  const net::Http& http_;
  Reporter& reporter_;
  TeamCache* team_;
  std::optional<FileLock> lock_;
};

}  // namespace sw::cache
