#include "store/team_wheels.hpp"

#include <fmt/format.h>

#include <atomic>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/relative_path.hpp"
#include "base/workers.hpp"
#include "store/team_cache.hpp"
#include "store/wheel_layout.hpp"

namespace sw {
namespace {

std::optional<TeamKey> team_key_of_wheel(const Artifact& wheel) {
  if (wheel.sha256().empty() || wheel.url.local_path()) {
    return std::nullopt;
  }
  return TeamKey{TeamCache::kWheels, wheel.sha256(), wheel.file_name};
}

std::vector<EntryFile> listed_members(const Tree& listing) {
  std::vector<EntryFile> files;
  files.reserve(listing.files.size());
  for (const TreeFile& file : listing.files) {
    if (!file.is_regular() || !RelativePath::try_parse(file.path) ||
        !is_oci_digest("sha256:" + file.content)) {
      throw fault("it lists something that a wheel cannot hold");
    }
    files.push_back({file.path, file.content, file.size, file.kind == TreeFile::Kind::Program});
  }
  return files;
}

Tree tree_of_members(const StoredWheel& wheel) {
  Tree tree{wheel.root};
  tree.files.reserve(wheel.members.size());
  for (const auto& member : wheel.members) {
    // A team gets true hashes. That of a file that has changed stays, and the push refuses it.
    const fs::path file = wheel.root / member.path;
    const bool needs_hashing = member.crc && member.is_content_of(file);
    tree.files.push_back({member.path,
                          member.executable ? TreeFile::Kind::Program : TreeFile::Kind::File,
                          needs_hashing ? to_hex(hash_file(file)) : member.sha256, member.size});
  }
  return tree;
}

}  // namespace

std::optional<std::vector<EntryFile>> pull_team_wheel(TeamCache& team, const Artifact& wheel,
                                                      const fs::path& root, Reporter& reporter) {
  std::vector<EntryFile> files;
  const auto take = [&](const TeamEntry& entry) {
    files = listed_members(entry.listing);
    const std::string info = find_dist_info(metadata_paths(files), wheel.file_name);
    entry.unpack(root, [&](std::size_t index, const File& file) { files[index].seal(file); });
    require_matching_metadata(read_file(root / info / "METADATA"), wheel.file_name);
  };
  const auto key = team_key_of_wheel(wheel);
  return key && team.pull(*key, reporter, take) ? std::optional(std::move(files)) : std::nullopt;
}

void push_team_wheels(TeamCache& team, const std::vector<Artifact>& wheels,
                      const std::vector<StoredWheel>& stored, Reporter& reporter) {
  constexpr unsigned kPushesAtOnce = 8;
  std::atomic<std::size_t> pushed = 0;
  const auto push = [&](std::size_t index) {
    const auto key = team_key_of_wheel(wheels[index]);
    if (key && team.needs(*key, reporter) &&
        team.push(*key, tree_of_members(stored[index]), Json::object(), reporter)) {
      ++pushed;
    }
  };
  parallel_for(wheels.size(), push, kPushesAtOnce);
  if (pushed > 0) {
    reporter.status(fmt::format("Pushed {} to the team cache", count_of(pushed, "wheel")));
  }
}

}  // namespace sw
