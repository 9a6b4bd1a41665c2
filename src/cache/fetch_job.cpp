// A job looks in its bucket, takes the lock of its work folder, and looks again, so that commands
// that want one file download it once. It then tries a local file, the team cache and the server,
// in that order. The entry is staged in the work folder, where an interrupted download also waits
// to be resumed.

#include "cache/fetch_job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "net/digests.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/file_lock.hpp"
#include "util/text.hpp"

namespace sw::cache {
namespace {

// Then come lines with the SHA-256 and the validator of what a URL gave.
constexpr std::string_view kNameFormat = "stackwright-name 1";

std::string verify_local_file(const net::Artifact& artifact, const fs::path& path) {
  const File file(path, O_RDONLY);
  net::Digests digests(artifact);
  digests.catch_up(file, file.size());
  return digests.verify();
}

// Clears a job's scratch space however the job ends, but keeps a download that can be resumed.
class WorkFolder {
 public:
  WorkFolder(const fs::path& folder, const FileLock::OnWait& on_wait)
      : folder_(folder),
        lock_(FileLock::create(folder.string() + ".lock", FileLock::Mode::Exclusive, on_wait)) {}
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(fs::exists(folder_ / "pieces", ignored) ? folder_ / "entry" : folder_, ignored);
    fs::remove_all(folder_ / "team", ignored);
    fs::remove(lock_.path(), ignored);
  }

 private:
  fs::path folder_;
  FileLock lock_;
};

FileLock::OnWait announce_fetch_once(const net::Artifact& artifact, Reporter& reporter) {
  return [&, said = false]() mutable {
    if (!std::exchange(said, true)) {
      reporter.status("Waiting for another command that is fetching " + artifact.file_name);
    }
  };
}

std::optional<Url> find_copy(const net::Artifact& artifact, const net::DownloadGroup& group) {
  const auto& find = group.http.settings().find_copy;
  return find ? find(artifact) : std::nullopt;
}

std::optional<net::DownloadedFile> download_copy(net::Artifact artifact, const Url& copy,
                                                 const fs::path& folder,
                                                 net::DownloadGroup& group) {
  artifact.url = copy;
  const auto path = copy.local_path();
  if (!path) {
    return net::download(artifact, folder, group);
  }
  // Callers may move what they get.
  const fs::path own = folder / "copy";
  make_folders(folder);
  fs::remove(own);
  fs::copy_file(*path, own);
  return net::DownloadedFile{own, verify_local_file(artifact, own), ""};
}

// A lock's host may be out of reach here, and a file with its hash is as good from any other.
std::optional<net::DownloadedFile> download_or_copy(const net::Artifact& artifact,
                                                    const fs::path& folder,
                                                    net::DownloadGroup& group) {
  if (const auto copy = artifact.url.local_path() ? find_copy(artifact, group) : std::nullopt) {
    return download_copy(artifact, *copy, folder, group);
  }
  try {
    return net::download(artifact, folder, group);
  } catch (const Error& cause) {
    if (cause.kind() != Error::Kind::Fault || group.abandoned) {
      throw;
    }
    if (const auto copy = find_copy(artifact, group)) {
      group.reporter.note(fmt::format("downloading {} from {}, since {} does not serve it",
                                      artifact.file_name, copy->origin(), artifact.url.origin()));
      return download_copy(artifact, *copy, folder, group);
    }
    if (!artifact.file_name.ends_with(".whl") || group.http.settings().offline) {
      throw;
    }
    throw fault(cause.what(),
                cause.hint() + "\nif a lock's index has moved, run `stackwright lock -i NEW_URL`");
  }
}

}  // namespace

FetchJob::FetchJob(Cache cache, BucketName bucket, const net::Artifact& artifact,
                   std::string trust_id)
    : cache_(std::move(cache)),
      bucket_name_(bucket),
      bucket_(cache_, bucket),
      artifact_(artifact),
      trust_id_(std::move(trust_id)) {
  const auto hash = net::expected_hash(artifact);
  if (hash && hash->algorithm == "sha256") {
    sha256_ = hash->hex;
  } else if (const auto path = artifact.url.local_path()) {
    sha256_ = verify_local_file(artifact, *path);
  }
  // With the URL, so that a collision in a weak hash cannot carry one server's file to another's.
  key_ = sha256_.value_or(sha256_hex(artifact.url.address() + "\n" + (hash ? hash->hex : "")));
  work_ = cache_.folder(Folder::Downloads) / key_;
}

std::uint64_t FetchJob::size() const {
  const auto path = artifact_.url.local_path();
  const auto status = path ? status_of(*path) : std::nullopt;
  return artifact_.size.value_or(status ? status->st_size : 0);
}

std::uint64_t FetchJob::bytes_on_disk() const {
  const auto status = status_of(work_ / "data");
  return status ? status->st_blocks * S_BLKSIZE : 0;
}

// Any file but a wheel is kept under its name, so that is part of its key.
std::string FetchJob::entry_key(const std::string& sha256) const {
  return bucket_name_ == BucketName::Wheels ? sha256 : sha256_hex(sha256 + artifact_.file_name);
}

std::optional<std::string> FetchJob::entry_key_on_trust() const {
  if (trust_id_.empty() || !sha256_) {
    return std::nullopt;
  }
  return entry_key(sha256_hex(*sha256_ + trust_id_));
}

fs::path FetchJob::clear_staging() const {
  remove_tree(work_ / "entry");
  return files_of_entry(work_ / "entry");
}

std::optional<std::string> FetchJob::recall_sha256(const net::Http& http) const {
  const Strings lines =
      split(try_read_file(cache_.folder(Folder::DownloadHashes) / key_).value_or(""), '\n');
  if (lines.size() < 3 || lines[0] != kNameFormat) {
    return std::nullopt;
  }
  // With no hash at all, only the server can say whether its file is still the same.
  const auto validator =
      artifact_.hashes.empty() ? http.ask_validator(artifact_.url) : std::nullopt;
  if (validator && (validator->empty() || *validator != lines[2])) {
    return std::nullopt;
  }
  return lines[1];
}

std::optional<StoredDownload> FetchJob::find(const net::Http& http) const {
  const auto sha256 = sha256_ ? sha256_ : recall_sha256(http);
  if (!sha256) {
    return std::nullopt;
  }
  if (auto entry = bucket_.find(entry_key(*sha256))) {
    return StoredDownload{std::move(*entry), *sha256};
  }
  const auto trusted = entry_key_on_trust();
  if (auto entry = trusted ? bucket_.find(*trusted) : std::nullopt) {
    return StoredDownload{std::move(*entry), *sha256, /*is_taken_on_trust=*/true};
  }
  return std::nullopt;
}

std::optional<StoredDownload> FetchJob::fetch(net::DownloadGroup& group, const Fill& fill,
                                              const Team& team) const {
  const WorkFolder work(work_, announce_fetch_once(artifact_, group.reporter));
  if (auto found = find(group.http)) {
    return found;
  }
  if (sha256_ && bucket_.lists(entry_key(*sha256_))) {
    group.reporter.note(fmt::format(
        "the cached files of {} have changed, perhaps through a hard link in an environment, so "
        "they are fetched again",
        artifact_.file_name));
  }
  if (const auto path = artifact_.url.local_path()) {
    if (fs::exists(*path) || !find_copy(artifact_, group)) {
      return fetch_local(*path, fill);
    }
  }
  auto trusted = take_on_trust(team);
  return trusted ? std::move(trusted) : fetch_remote(group, fill, team);
}

void FetchJob::download_for(net::DownloadGroup& group, const UseDownload& use) const {
  const WorkFolder work(work_, announce_fetch_once(artifact_, group.reporter));
  if (const auto downloaded = download_or_copy(artifact_, work_, group)) {
    use(*downloaded);
    remove_tree(work_);
  }
}

std::optional<StoredDownload> FetchJob::take_on_trust(const Team& team) const {
  const auto key = entry_key_on_trust();
  auto staged = key ? team.pull_members(clear_staging()) : std::nullopt;
  if (!staged) {
    return std::nullopt;
  }
  Entry entry = bucket_.publish(*key, {std::move(*staged)});
  remove_tree(work_);
  return StoredDownload{std::move(entry), *sha256_, /*is_taken_on_trust=*/true};
}

StoredDownload FetchJob::fetch_local(const fs::path& path, const Fill& fill) const {
  const auto written = fs::exists(path) ? fs::last_write_time(path) : fs::file_time_type();
  const std::string sha256 = verify_local_file(artifact_, path);
  return put_in_bucket(path, sha256, [&](const fs::path& source, const fs::path& root) {
    auto files = fill(source, root);
    if (fs::last_write_time(source) != written) {
      throw fault(fmt::format("{} changed while it was read", display_path(source)),
                  "run the command again");
    }
    return files;
  });
}

std::optional<StoredDownload> FetchJob::fetch_remote(net::DownloadGroup& group, const Fill& fill,
                                                     const Team& team) const {
  remove_tree(work_ / "team");
  auto downloaded = team.pull_archive ? team.pull_archive(work_ / "team") : std::nullopt;
  if (!downloaded) {
    downloaded = download_or_copy(artifact_, work_, group);
  }
  if (!downloaded) {
    return std::nullopt;
  }
  StoredDownload fetched = put_in_bucket(downloaded->path, downloaded->sha256, fill);
  if (team.offer) {
    team.offer(*downloaded);
  }
  if (!sha256_) {
    replace_file(cache_.folder(Folder::DownloadHashes) / key_,
                 fmt::format("{}\n{}\n{}\n", kNameFormat, fetched.sha256, downloaded->validator));
  }
  remove_tree(work_);
  return fetched;
}

StoredDownload FetchJob::put_in_bucket(const fs::path& source, const std::string& sha256,
                                       const Fill& fill) const {
  return {bucket_.publish(entry_key(sha256), {fill(source, clear_staging())}), sha256};
}

}  // namespace sw::cache
