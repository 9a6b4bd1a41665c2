#include "install/pipeline/origins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/source/sources.hpp"
#include "cache/team/team_cache.hpp"
#include "util/fs/files.hpp"
#include "util/hash.hpp"
#include "util/secrets.hpp"

namespace sw::install {
namespace {

std::string file_origin(const net::Artifact& file) {
  if (!file.hashes.empty()) {
    const auto& [algorithm, digest] =
        file.sha256().empty() ? *file.hashes.begin() : *file.hashes.find("sha256");
    return algorithm + ":" + digest;
  }
  const auto path = file.url.local_path();
  return path ? "sha256:" + to_hex(hash_file(*path)) : mask_secrets_in_urls(file.url.display());
}

}  // namespace

void require_file_for(const project::LockedPackage& package,
                      const python::WheelPlatform& platform) {
  if (package.wheel_for(platform) == nullptr && !package.is_built_on(platform)) {
    const bool has_variants = std::ranges::any_of(package.wheels, [](const net::Artifact& wheel) {
      const auto name = python::WheelName::try_parse(wheel.file_name);
      return name && !name->variant.empty();
    });
    throw incompatible(fmt::format("the lock has no file of {} for Python {} on {} with glibc {}",
                                   package.display(), platform.python.truncated(2).text(),
                                   platform.arch, platform.glibc.text()),
                       has_variants ? "wheel variants are not supported; make a lock without them"
                                    : "make a lock for this target");
  }
}

// A folder that is not editable is known by the key of its build instead.
std::string LockOrigins::of_files(const project::LockedPackage& package) {
  const python::WheelPlatform platform = target_.platform();
  require_file_for(package, platform);
  if (const net::Artifact* wheel = package.wheel_for(platform)) {
    return file_origin(*wheel);
  }
  if (const net::Artifact* archive = package.source_archive()) {
    return file_origin(*archive) + package.subdirectory;
  }
  if (package.repository) {
    return fmt::format("git:{}/{}", package.repository->commit, package.subdirectory);
  }
  const fs::path folder = package.directory->path / package.subdirectory;
  return fmt::format("editable:{}:{}", sha256_hex(folder.string()),
                     build::digest_project_metadata(folder));
}

std::string LockOrigins::of_build(const std::string& name) {
  return "build:" + target_.builds().engine().planner().plan(name).key;
}

std::string LockOrigins::of_native_build(const std::string& name) {
  return target_.builds().native_origin(name);
}

// Only a command that trusts the same cache takes such a package for the locked one.
std::string LockOrigins::on_trust(const std::string& origin) {
  const cache::TeamCache* team = target_.session().team_cache();
  return team != nullptr ? origin + " " + team->trust_id() : origin;
}

bool LockOrigins::is_up_to_date(const std::string& name, const std::string& origin) {
  return target_.builds().is_up_to_date(name, origin, state_.prefix);
}

std::optional<Json> direct_url_of(const project::LockedPackage& package) {
  Json record;
  if (package.archive) {
    record = {{"url", package.archive->url.address()},
              {"archive_info", {{"hashes", package.archive->hashes}}}};
  } else if (package.directory) {
    record = {{"url", Url::of_file(package.directory->path).address()},
              {"dir_info", {{"editable", package.directory->editable}}}};
  } else if (package.repository) {
    record = {{"url", package.repository->address()},
              {"vcs_info", {{"vcs", "git"}, {"commit_id", package.repository->commit}}}};
  } else {
    return std::nullopt;
  }
  record["url"] = mask_secrets_in_urls(record["url"].get<std::string>());
  if (!package.subdirectory.empty()) {
    record["subdirectory"] = package.subdirectory;
  }
  return record;
}

}  // namespace sw::install
