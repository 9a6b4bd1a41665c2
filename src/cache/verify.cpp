// Reading the cache takes long, so other commands go on meanwhile. Repairs wait until the cache is
// ours alone, and then read the damaged entries once more.

#include "cache/verify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cache/bucket.hpp"
#include "cache/entry_manifest.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"

namespace sw::cache {
namespace {

// What the user knows it by, as far as that has survived.
std::string name_for_audit(BucketName bucket, const fs::path& folder) {
  const Json about = salvage_about(folder);
  for (const char* key : {"name", "task"}) {
    if (about.contains(key) && about[key].is_string()) {
      return about[key];
    }
  }
  const std::vector<fs::path> tops = list_folder(files_of_entry(folder));
  for (const auto& top : tops) {
    if ((bucket == BucketName::Wheels && top.extension() == ".dist-info") ||
        (bucket == BucketName::Outlines && top.extension() == ".members")) {
      return top.stem();
    }
  }
  return bucket == BucketName::Files && tops.size() == 1 ? tops[0].filename() : folder.filename();
}

void add_extra_files(const Entry& entry, std::vector<DamagedFile>& damaged) {
  for (auto& present : scan_tree(entry.root, {.names_only = true}).files) {
    if (present.kind != TreeFile::Kind::EmptyFolder && entry.find(present.path) == nullptr) {
      damaged.push_back({std::move(present.path), DamagedFile::Kind::Extra});
    }
  }
}

// Counts what it has read in `audit`.
std::optional<DamagedEntry> audit_entry(BucketName bucket, const fs::path& folder,
                                        CacheAudit& audit) {
  const auto entry = read_entry(folder);
  DamagedEntry damage{.folder = folder, .bucket = bucket, .has_damaged_manifest = !entry};
  ++audit.entries;
  if (entry) {
    for (const auto& file : entry->files) {
      audit.files += file.is_regular() ? 1 : 0;
      audit.bytes += file.size;
    }
    damage.files = find_damaged_files(*entry);
    add_extra_files(*entry, damage.files);
  }
  // Another command may have taken it away meanwhile.
  if ((entry && damage.files.empty()) || !status_of(folder)) {
    return std::nullopt;
  }
  damage.name = name_for_audit(bucket, folder);
  return damage;
}

CacheAudit audit_buckets(const Cache& cache, Reporter& reporter,
                         const std::function<void(const DamagedEntry&)>& on_damage) {
  const auto hold = cache.hold_for_reading(reporter);
  CacheAudit audit;
  for (const BucketName bucket : kBuckets) {
    if (!is_our_folder(cache.root() / *fs::path(path_of(bucket)).begin())) {
      continue;
    }
    for (const auto& folder : Bucket(cache, bucket).entries()) {
      if (auto damage = audit_entry(bucket, folder, audit)) {
        on_damage(*damage);
        audit.damaged.push_back(std::move(*damage));
      }
    }
  }
  return audit;
}

// Another command may have repaired or pruned the entry since it was first read.
void repair_entry(BucketName bucket, const fs::path& folder) {
  CacheAudit read_again;
  const auto damage = audit_entry(bucket, folder, read_again);
  if (!damage) {
    return;
  }
  if (damage->is_lost()) {
    discard_in_one_step(folder);
    return;
  }
  for (const auto& extra : damage->files) {
    remove_tree(files_of_entry(folder) / extra.path);
  }
}

}  // namespace

bool DamagedEntry::is_lost() const {
  return has_damaged_manifest || std::ranges::any_of(files, [](const DamagedFile& file) {
           return file.kind != DamagedFile::Kind::Extra;
         });
}

CacheAudit audit_cache(const Cache& cache, Reporter& reporter) {
  return audit_buckets(cache, reporter, [](const DamagedEntry& /*damage*/) {});
}

CacheAudit repair_cache(const Cache& cache, Reporter& reporter) {
  CacheAudit audit = audit_buckets(cache, reporter, [](const DamagedEntry& damage) {
    // The repair may have to wait, and nobody is to use the entry meanwhile.
    if (damage.is_lost()) {
      note_doubt(damage.folder);
    }
  });
  if (audit.damaged.empty()) {
    return audit;
  }
  // A running command may be linking from these entries, or be repairing them itself.
  std::optional<FileLock> alone;
  try {
    alone.emplace(cache.hold_alone(reporter));
  } catch (const Error& cause) {
    reporter.warning(fmt::format("the cache cannot be repaired: {}", cause.what()));
    return audit;
  }
  for (auto& damage : audit.damaged) {
    try {
      repair_entry(damage.bucket, damage.folder);
      damage.is_repaired = true;
    } catch (const Error& cause) {
      reporter.warning(cause.what());
    }
  }
  return audit;
}

}  // namespace sw::cache
