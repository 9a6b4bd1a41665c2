#include "cache/store.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "cache/fetch_job.hpp"
#include "cache/fetch_tally.hpp"
#include "cache/team/team_cache.hpp"
#include "cache/team/team_wheels.hpp"
#include "cache/unpack.hpp"
#include "python/wheel_layout.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::cache {
namespace {

// These threads mostly wait: for the network, and then for the UnpackPool.
constexpr unsigned kWheelsAtOnce = 16;

// The same content may be asked for under any file name, so this is checked on every use.
StoredWheel to_stored_wheel(const std::string& file_name, StoredDownload entry) {
  const std::string info = python::find_dist_info(python::metadata_paths(entry.files), file_name);
  python::require_matching_metadata(read_file(entry.root / info / "METADATA"), file_name);
  return {std::move(entry), file_name};
}

Tree unpack_wheel(const net::Artifact& wheel, const fs::path& source, const fs::path& root,
                  UnpackPool& pool, const WriteOutline& outline) {
  const std::string& file_name = wheel.file_name;
  const archive::ZipReader archive(archive::file_source(source), file_name);
  const std::string info =
      python::find_dist_info(python::metadata_paths(archive.members()), file_name);
  python::require_matching_metadata(archive.read(*archive.find(info + "/METADATA")), file_name);
  if (outline) {
    return outline(archive, root);
  }
  // A wheel that was just built or patched is the likeliest to have a stale RECORD.
  return unpack_archive(
      archive, root, pool,
      wheel.url.local_path() ? StatedHashes() : hashes_of_large_members(archive, info));
}

// A bound from below, so that it never refuses what would fit: every wheel unpacks to about its own
// size or more, and the largest download lies beside its unpacked files for a while.
void require_space_for(const std::vector<const FetchJob*>& jobs, const fs::path& root) {
  std::uint64_t unpacked = 0;
  std::uint64_t largest_download = 0;
  std::uint64_t on_disk = 0;
  for (const FetchJob* job : jobs) {
    unpacked += job->size();
    on_disk += job->bytes_on_disk();
    if (!job->artifact().url.local_path()) {
      largest_download = std::max(largest_download, job->size());
    }
  }
  const std::uint64_t needed = unpacked + largest_download;
  require_space(root, needed - std::min(needed, on_disk), "fetch " + count_of(jobs.size(), "wheel"),
                net::kCacheSpaceHint);
}

std::uint64_t bytes_to_download(const std::vector<const FetchJob*>& jobs) {
  std::uint64_t bytes = 0;
  for (const FetchJob* job : jobs) {
    bytes += job->artifact().url.local_path() ? 0 : job->size();
  }
  return bytes;
}

std::optional<StoredDownload> fetch_wheel(const FetchJob& job, net::DownloadGroup& group,
                                          const FetchJob::Fill& fill, FetchTally& tally,
                                          TeamWheels* team) {
  const net::Artifact& wheel = job.artifact();
  FetchJob::Team hooks;
  if (team != nullptr) {
    hooks = {
        .pull_members = [&](const fs::path& root) { return team->pull_members(wheel, root); },
        .pull_archive = [&](const fs::path& folder) { return team->pull_archive(wheel, folder); },
        .offer = [&](const net::DownloadedFile& file) { team->push_archive(wheel, file); }};
  }
  const auto unpack = [&](const fs::path& source, const fs::path& root) {
    tally.begin_unpacking();
    Tree files = fill(source, root);
    tally.end_unpacking();
    return files;
  };
  return job.fetch(group, unpack, hooks);
}

}  // namespace

Store::Store(const Cache& cache, const net::Http& http, Reporter& reporter, TeamCache* team)
    : cache_(cache), http_(http), reporter_(reporter), team_(team), lock_(cache.hold(reporter)) {}

FetchJob Store::wheel_job(const net::Artifact& wheel) const {
  return {cache_, BucketName::Wheels, wheel, team_ != nullptr ? team_->trust_id() : ""};
}

std::vector<StoredWheel> Store::fetch_wheels(const std::vector<net::Artifact>& wheels) {
  if (team_ == nullptr) {
    return gather_wheels(wheels, nullptr);
  }
  TeamWheels team(*team_, reporter_);
  std::vector<StoredWheel> stored = gather_wheels(wheels, &team);
  if (team_->pushes_wheels()) {
    push_to(team, wheels, stored);
  }
  team.report();
  return stored;
}

std::vector<StoredWheel> Store::fetch_outlines(const std::vector<net::Artifact>& wheels,
                                               const WriteOutline& write) {
  std::optional<TeamWheels> team;
  if (team_ != nullptr) {
    team.emplace(*team_, reporter_);
  }
  return gather_wheels(wheels, team ? &*team : nullptr, write);
}

std::optional<StoredWheel> Store::find_outline(const net::Artifact& wheel) const {
  if (auto found = FetchJob(cache_, BucketName::Outlines, wheel).find(http_)) {
    return StoredWheel{std::move(*found), wheel.file_name, /*is_outline=*/true};
  }
  return std::nullopt;
}

bool Store::has_outlines(const std::vector<net::Artifact>& wheels) const {
  return std::ranges::all_of(wheels, [&](const net::Artifact& wheel) {
    return find_outline(wheel) || wheel_job(wheel).find(http_);
  });
}

void Store::push_wheels(const std::vector<net::Artifact>& wheels) {
  if (team_ == nullptr || !team_->pushes_wheels()) {
    return;
  }
  const TeamWheels team(*team_, reporter_);
  std::vector<net::Artifact> lacking;
  std::ranges::copy_if(wheels, std::back_inserter(lacking), [&](const net::Artifact& wheel) {
    return team.needs_archive(wheel) || team.needs_members(wheel);
  });
  fetch_wheels(lacking);
}

void Store::push_to(TeamWheels& team, const std::vector<net::Artifact>& wheels,
                    const std::vector<StoredWheel>& stored) {
  constexpr unsigned kPushesAtOnce = 8;
  net::DownloadGroup group{http_, reporter_};
  const auto push = [&](std::size_t index) {
    const net::Artifact& wheel = wheels[index];
    // We keep no archives, so the archive of a cached wheel has to be downloaded again.
    try {
      if (team.needs_archive(wheel)) {
        wheel_job(wheel).download_for(
            group, [&](const net::DownloadedFile& file) { team.push_archive(wheel, file); });
      }
    } catch (const Error& cause) {
      team.give_up_archive(wheel, cause);
    }
    team.push_members(wheel, stored[index]);
  };
  const auto activity = reporter_.begin_activity("Pushing wheels to the team cache");
  parallel_for(wheels.size(), push, kPushesAtOnce);
}

std::vector<StoredWheel> Store::gather_wheels(const std::vector<net::Artifact>& wheels,
                                              TeamWheels* team, const WriteOutline& outline) {
  std::vector<StoredWheel> stored(wheels.size());
  std::vector<std::optional<FetchJob>> jobs(wheels.size());
  const auto look_up = [&](std::size_t index) {
    const net::Artifact& wheel = wheels[index];
    if (auto kept = outline ? find_outline(wheel) : std::nullopt) {
      stored[index] = std::move(*kept);
      return;
    }
    FetchJob job = wheel_job(wheel);
    if (auto found = job.find(http_)) {
      stored[index] = to_stored_wheel(wheel.file_name, std::move(*found));
    } else {
      jobs[index].emplace(outline ? FetchJob(cache_, BucketName::Outlines, wheel) : std::move(job));
    }
  };
  auto looking = reporter_.begin_activity("Looking for wheels in the cache");
  parallel_for(wheels.size(), look_up, kWheelsAtOnce);
  looking.reset();

  std::vector<const FetchJob*> missing;
  for (const auto& job : jobs) {
    if (job) {
      missing.push_back(&*job);
    }
  }
  if (missing.empty()) {
    return stored;
  }
  std::ranges::sort(missing, std::greater<>(), &FetchJob::size);
  // An outline takes next to no space, so only the largest download has to fit.
  require_space_for(outline ? std::vector{missing.front()} : missing, cache_.folder(Folder::Store));

  FetchTally tally(missing.size(), bytes_to_download(missing), reporter_);
  net::DownloadGroup group{.http = http_,
                           .reporter = reporter_,
                           .on_new_size = [&](std::uint64_t bytes) { tally.add_expected(bytes); },
                           .on_received = [&](std::uint64_t bytes) { tally.add_received(bytes); }};
  UnpackPool pool;
  const auto fetch = [&](std::size_t rank) {
    const net::Artifact& wheel = missing[rank]->artifact();
    const auto fill = [&](const fs::path& source, const fs::path& root) {
      return unpack_wheel(wheel, source, root, pool, outline);
    };
    try {
      if (auto fetched = fetch_wheel(*missing[rank], group, fill, tally, team)) {
        stored[&wheel - wheels.data()] =
            outline ? StoredWheel{std::move(*fetched), wheel.file_name, /*is_outline=*/true}
                    : to_stored_wheel(wheel.file_name, std::move(*fetched));
        tally.add_ready();
      }
    } catch (...) {
      group.abandoned = true;
      throw;
    }
  };
  parallel_for(missing.size(), fetch, kWheelsAtOnce);
  // The allocator keeps what those threads have freed, and the check could not use it.
  ::malloc_trim(0);
  return stored;
}

fs::path Store::fetch_file(const net::Artifact& artifact) {
  const std::string name(name_of(RelativePath::parse(artifact.file_name).text()));
  const FetchJob job(cache_, BucketName::Files, artifact);
  if (const auto found = job.find(http_)) {
    return found->root / name;
  }
  const auto keep_whole = [&](const fs::path& source, const fs::path& root) {
    make_folders(root);
    const File file = create_entry_file(root / name, false);
    copy_content(File(source, O_RDONLY), file);
    TreeFile whole{name, TreeFile::Kind::File, to_hex(hash_file(file.path())), file.size()};
    seal(whole, file);
    return Tree{root, {whole}};
  };
  net::DownloadGroup group{http_, reporter_};
  return job.fetch(group, keep_whole, {})->root / name;
}

}  // namespace sw::cache
