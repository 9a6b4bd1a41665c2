// An entry is an OCI manifest under a tag made of its kind and key. The first layer is the index: a
// line of JSON, and then the listing of its files. The other layers are Chunks.
//
// An entry that cannot be read is noted as damaged in the local cache, and the next push from this
// machine replaces it.

#include "cache/team/team_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "archive/zstd.hpp"
#include "cache/team/chunks.hpp"
#include "net/download.hpp"
#include "util/error.hpp"
#include "util/fs/disk.hpp"
#include "util/hash.hpp"
#include "util/workers.hpp"

namespace sw::cache {
namespace {

constexpr int kTeamFormat = 1;
constexpr std::size_t kMostFailedPushes = 3;
constexpr std::size_t kLargestTeamIndex = std::size_t{256} << 20;
constexpr std::uint64_t kLargestTeamBlob = std::uint64_t{128} << 20;
constexpr std::string_view kNotedDamage = "damaged";
constexpr std::string_view kEmptyOciConfig = "{}";

std::string team_tag(const TeamKey& key) {
  return fmt::format("v{}-{}-{}", kTeamFormat, key.kind,
                     net::is_oci_digest("sha256:" + key.key) ? key.key : sha256_hex(key.key));
}

Json team_descriptor(const net::Blob& blob, std::string_view part) {
  return {{"mediaType", fmt::format("application/vnd.stackwright.cache.{}", part)},
          {"digest", blob.digest},
          {"size", blob.size}};
}

// Returns the index's blob, and then those of the chunks.
std::vector<net::Blob> team_layers(const std::string& manifest) {
  const Json parsed = try_parse_json(manifest);
  if (!parsed.contains("layers") || parsed.at("layers").empty()) {
    throw fault("its manifest cannot be read");
  }
  std::vector<net::Blob> blobs;
  for (const Json& layer : parsed.at("layers")) {
    blobs.push_back({layer.at("digest"), layer.at("size")});
    if (!net::is_oci_digest(blobs.back().digest) || blobs.back().size > kLargestTeamBlob) {
      throw fault("its manifest lists something that is not a chunk");
    }
  }
  return blobs;
}

// A registry never replaces a blob that it believes it has. With this at their ends, which zstd
// skips, the blobs that repair an entry have new digests.
std::string random_skippable_frame() {
  std::random_device random;
  return std::string("\x50\x2A\x4D\x18\x10\0\0\0", 8) +
         fmt::format("{:08x}{:08x}", random(), random());
}

// A file's size and time are enough for its own user, but what a whole team installs is hashed
// again. The result has no times, so that the same files give the same blob on every machine.
Tree verified_for_team(Tree tree) {
  parallel_for(tree.files.size(), [&](std::size_t index) {
    TreeFile& file = tree.files[index];
    const fs::path path = tree.root / file.path;
    if (file.is_regular() && !has_listed_content(path, file)) {
      throw fault(fmt::format("{} has changed in this machine's cache", file.path),
                  "run `stackwright cache prune --all`, and push again");
    }
    if (file.crc) {
      file.content = to_hex(hash_file(path));
    }
    file.modified = file.changed = 0;
  });
  return tree;
}

bool is_wheel_entry(const TeamKey& key) {
  return key.kind == TeamCache::kWheels || key.kind == TeamCache::kArchives;
}

std::string cause_with_hint(const std::exception& cause) {
  const auto* error = dynamic_cast<const Error*>(&cause);
  return error == nullptr || error->hint().empty()
             ? cause.what()
             : fmt::format("{}\n  {}", cause.what(), error->hint());
}

}  // namespace

TeamCache::TeamCache(const TeamCacheSettings& settings, const net::Http& http, FactCache facts)
    : settings_(settings),
      place_(TeamPlace::open(settings.location, http, pushes_results())),
      damage_(std::move(facts)),
      is_switched_off_(http.settings().offline && !settings.location.starts_with('/')),
      in_flight_(std::clamp<unsigned>(2 * usable_cores(), 8, kMostInFlight)),
      slots_(in_flight_) {}

std::string TeamCache::trust_id() const {
  return settings_.trusts_wheels ? fmt::format("team:{:.16}", sha256_hex(location())) : "";
}

std::string TeamCache::damage_key(const TeamKey& key) const {
  return fmt::format("team entry {} {}", location(), team_tag(key));
}

bool TeamCache::is_reachable(Reporter& reporter, Probe probe) {
  // It may be back by the time that a long build has something to push.
  constexpr std::chrono::minutes kRest(5);
  const std::lock_guard asking(mutex_);
  if (is_switched_off_ || (failed_at_ && std::chrono::steady_clock::now() - *failed_at_ < kRest)) {
    return false;
  }
  if (reachable_ && probe == Probe::Once) {
    return true;
  }
  try {
    place_->probe();
    reachable_ = true;
  } catch (const Error& cause) {
    reporter.warning(fmt::format("continuing without the team cache {}: {}", location(),
                                 cause_with_hint(cause)));
    reachable_ = false;
    failed_at_ = std::chrono::steady_clock::now();
  }
  return reachable_;
}

std::optional<TeamCache::Known> TeamCache::known(const TeamKey& key) {
  const std::lock_guard reading(mutex_);
  const auto found = known_.find(team_tag(key));
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

void TeamCache::remember(const TeamKey& key, Known state) {
  const std::lock_guard writing(mutex_);
  known_[team_tag(key)] = state;
}

void TeamCache::give_up_on(const TeamKey& key, const std::string& cause, Reporter& reporter) {
  if (is_reachable(reporter, Probe::Again) && known(key) != Known::Damaged) {
    reporter.warning(fmt::format(
        "cannot use the team cache's entry for {}: {}{}", key.label, cause,
        pushes_results()
            ? ""
            : "\n  a push from this machine replaces it, as in `stackwright fetch --push-cache`"));
    remember(key, Known::Damaged);
    has_seen_damage_ = true;
    damage_.keep(damage_key(key), kNotedDamage);
  }
}

void TeamCache::for_each_chunk(std::size_t count, const std::function<void(std::size_t)>& work) {
  const auto in_a_slot = [&](std::size_t chunk) {
    slots_.acquire();
    const std::shared_ptr<void> release(nullptr, [this](void* /*none*/) { slots_.release(); });
    work(chunk);
  };
  parallel_for(count, in_a_slot, in_flight_);
}

std::string TeamCache::take_spare_buffer() {
  const std::lock_guard taking(mutex_);
  std::string buffer;
  if (spare_buffers_.empty()) {
    buffer.reserve(Chunks::kLargestFrame);
  } else {
    buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  return buffer;
}

void TeamCache::keep_spare_buffer(std::string buffer) {
  const std::lock_guard keeping(mutex_);
  spare_buffers_.push_back(std::move(buffer));
}

bool TeamCache::has(const TeamKey& key, Reporter& reporter) {
  if (const auto state = known(key)) {
    return state != Known::Damaged;
  }
  try {
    const auto manifest =
        is_reachable(reporter) ? place_->get_manifest(team_tag(key)) : std::nullopt;
    if (manifest) {
      team_layers(*manifest);
      remember(key, Known::Listed);
    }
    return manifest.has_value();
  } catch (const std::exception& cause) {
    give_up_on(key, cause.what(), reporter);
    return false;
  }
}

bool TeamCache::needs(const TeamKey& key, Reporter& reporter) {
  // A damaged entry may have kept us from reading a result that is damaged too.
  const bool is_in_doubt = has_seen_damage_ && !is_wheel_entry(key) && known(key) != Known::Sound;
  if (is_in_doubt || damage_.find(damage_key(key)) == kNotedDamage) {
    remember(key, Known::Damaged);
  }
  return !has(key, reporter) && can_push(key, reporter);
}

void TeamCache::receive(const TeamKey& key, const std::string& manifest, Reporter& reporter,
                        const std::function<void(const TeamEntry&)>& take) {
  const std::vector<net::Blob> blobs = team_layers(manifest);
  const std::string index =
      archive::zstd_decompress(place_->read_blob(blobs[0], {}), kLargestTeamIndex);
  const std::size_t line_end = std::min(index.find('\n'), index.size());
  const Json head = parse_json(index.substr(0, line_end), "its index");
  auto listing = Tree::parse_listing("", std::string_view(index).substr(line_end + 1));
  if (!listing || head.at("format") != kTeamFormat || head.at("kind") != key.kind ||
      head.at("key") != key.key) {
    throw fault("its index is that of another entry");
  }
  Chunks chunks(std::move(*listing));
  if (chunks.count() + 1 != blobs.size()) {
    throw fault("its manifest and its index disagree");
  }
  const auto unpack = [&](const fs::path& root) {
    make_folders(root);
    require_space(root, chunks.bytes(), "unpack it", net::kCacheSpaceHint);
    std::uint64_t total = 0;
    for (const net::Blob& blob : blobs) {
      total += blob.size;
    }
    const auto progress = reporter.begin_download(key.label, total - blobs[0].size);
    chunks.begin(root);
    for_each_chunk(chunks.count(), [&](std::size_t chunk) {
      std::string frame = place_->read_blob(blobs[chunk + 1], take_spare_buffer());
      chunks.unpack(chunk, frame);
      keep_spare_buffer(std::move(frame));
      progress->advance(blobs[chunk + 1].size);
    });
    return chunks.end();
  };
  take({head.at("about"), chunks.tree(), unpack});
}

bool TeamCache::pull(const TeamKey& key, Reporter& reporter,
                     const std::function<void(const TeamEntry&)>& take) {
  try {
    const auto manifest =
        is_reachable(reporter) ? place_->get_manifest(team_tag(key)) : std::nullopt;
    if (manifest) {
      receive(key, *manifest, reporter, take);
      remember(key, Known::Sound);
    }
    return manifest.has_value();
  } catch (const std::exception& cause) {
    give_up_on(key, cause.what(), reporter);
    return false;
  }
}

// The manifest goes last, so an entry is whole from the moment that it can be seen. When two
// machines push one key, the later manifest stays, and its blobs are all there.
void TeamCache::send(const TeamKey& key, const Entry& entry, const std::string& salt) {
  const auto write = [&](const std::string& bytes, std::string_view part) {
    const net::Blob blob = net::Blob::of_bytes(bytes);
    place_->write_blob(blob, bytes);
    return team_descriptor(blob, part);
  };
  const Chunks chunks(verified_for_team(entry));
  std::vector<Json> layers(chunks.count() + 1);
  for_each_chunk(chunks.count(), [&](std::size_t chunk) {
    layers[chunk + 1] = write(chunks.pack(chunk) + salt, "chunk.v1+zstd");
  });
  const Json head = {
      {"format", kTeamFormat}, {"kind", key.kind}, {"key", key.key}, {"about", entry.about}};
  const std::string first_line = head.dump(-1, ' ', false, Json::error_handler_t::replace);
  layers[0] =
      write(archive::zstd_compress(first_line + "\n" + chunks.tree().format_listing()) + salt,
            "index.v1+zstd");
  const Json manifest = {{"schemaVersion", 2},
                         {"mediaType", net::kOciManifestType},
                         {"config", write(std::string(kEmptyOciConfig), "config.v1+json")},
                         {"layers", layers},
                         {"annotations", {{"org.opencontainers.image.title", key.label}}}};
  place_->put_manifest(team_tag(key), format_json(manifest));
}

// A build is always worth one try, but not each of a hundred wheels.
bool TeamCache::is_worth_pushing(const TeamKey& key) {
  const std::lock_guard reading(mutex_);
  return !failed_pushes_.contains(key.label) &&
         (!is_wheel_entry(key) || failed_pushes_.size() < kMostFailedPushes);
}

bool TeamCache::can_push(const TeamKey& key, Reporter& reporter) {
  if (is_reachable(reporter)) {
    return is_worth_pushing(key);
  }
  const std::lock_guard writing(mutex_);
  if (!std::exchange(has_reported_outage_, true)) {
    reporter.failure(fmt::format(
        "cannot push to the team cache {}: {}", location(),
        is_switched_off_ ? "a registry cannot be used with --offline" : "it cannot be used"));
  }
  return false;
}

void TeamCache::report_failed_push(const TeamKey& key, const std::exception& cause,
                                   Reporter& reporter) {
  const std::lock_guard writing(mutex_);
  failed_pushes_.insert(key.label);
  if (!is_wheel_entry(key) || failed_pushes_.size() <= kMostFailedPushes) {
    reporter.failure(fmt::format(
        "cannot push {} to the team cache: {}{}", key.label, cause_with_hint(cause),
        failed_pushes_.size() == kMostFailedPushes ? "\n  no more wheels are pushed" : ""));
  }
}

bool TeamCache::push(const TeamKey& key, const Entry& entry, Reporter& reporter,
                     Existing existing) {
  if (!needs(key, reporter) && (existing != Existing::Replace || !can_push(key, reporter))) {
    return false;
  }
  try {
    const bool repairs = known(key) == Known::Damaged;
    send(key, entry, repairs ? random_skippable_frame() : "");
    if (repairs) {
      damage_.keep(damage_key(key), "repaired");
    }
    remember(key, Known::Sound);
    return true;
  } catch (const std::exception& cause) {
    is_reachable(reporter, Probe::Again);
    if (can_push(key, reporter)) {
      report_failed_push(key, cause, reporter);
    }
    return false;
  }
}

void TeamCache::require_writable() {
  if (is_switched_off_) {
    throw bad_input(fmt::format("--offline switches off the team cache {}", location()),
                    "leave --offline out, or use a folder as the team cache");
  }
  place_->probe();
  const TeamKey probe{"probe", "write", "a test of the right to push"};
  send(probe, {}, "");
}

}  // namespace sw::cache
