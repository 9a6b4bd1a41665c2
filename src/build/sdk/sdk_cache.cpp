#include "build/sdk/sdk_cache.hpp"

#include <fmt/format.h>

#include "build/sdk/unpack.hpp"
#include "util/fs/disk.hpp"
#include "util/fs/relative_path.hpp"
#include "util/hash.hpp"

namespace sw::build {
namespace {

constexpr int kSdkLayoutFormat = 1;
// Then come lines with the SHA-256 and the validator of what a URL gave.
constexpr std::string_view kSdkMemoryFormat = "stackwright-sdk 1";

// A host that pip is told to trust is no reason to take system libraries from it unverified.
net::NetworkSettings always_verifying(net::NetworkSettings settings) {
  settings.insecure_hosts.clear();
  return settings;
}

net::DownloadedFile verify_local_archive(const net::Artifact& archive, const fs::path& path,
                                         const SdkProduct& product) {
  if (!fs::is_regular_file(path)) {
    throw bad_input(
        fmt::format("{} is to come from {}, and there is no such file", product.name,
                    display_path(path)),
        fmt::format("put {} there{}", archive.file_name,
                    product.login_page.empty() ? "" : "; NVIDIA's are at " + product.login_page));
  }
  const std::string sha256 = to_hex(hash_file(path));
  if (!archive.sha256().empty() && archive.sha256() != sha256) {
    throw bad_input(fmt::format("{} is not the expected file: its sha256 hash is {}, not {}",
                                display_path(path), sha256, archive.sha256()),
                    fmt::format("download it again\nif you trust it, give its `sha256` in `source` "
                                "or in a row of `files` under [packages.{0}], or for a hash that "
                                "only the lock has, pass --upgrade-package {0}",
                                product.name));
  }
  return {path, sha256};
}

}  // namespace

SdkCache::SdkCache(const catalog::Catalog& catalog, const cache::Cache& cache,
                   const net::Http& http, Reporter& reporter)
    : catalog_(catalog),
      cache_(cache),
      http_(always_verifying(http.settings())),
      reporter_(reporter),
      store_(cache, http_, reporter),
      bucket_(cache, cache::BucketName::Sdks) {}

std::string SdkCache::key_of(const project::LockedBuild& build, const SdkProduct& product) {
  const project::LockedSdk& sdk = *build.sdk;
  Json inputs = {kSdkLayoutFormat,
                 build.package.display(),
                 sdk.cuda.value_or(python::Version()).text(),
                 sdk.cudnn.value_or(python::Version()).text(),
                 sdk.extras,
                 product.libraries,
                 product.keep,
                 product.leave_out,
                 product.cmake_name,
                 product.pkg_config_name};
  for (const auto& archive : sdk.archives) {
    inputs.push_back(archive.sha256().empty() ? archive.url.address() : archive.sha256());
  }
  return sha256_hex(inputs.dump());
}

void SdkCache::with_download(const net::Artifact& archive, const Use& use) {
  if (http_.settings().offline) {
    throw fault(
        fmt::format("{} is not in the cache, and --offline forbids fetching it", archive.file_name),
        "run `stackwright fetch` where there is a network");
  }
  const fs::path work = cache_.folder(cache::Folder::BuildWork) /
                        ("sdk-" + sha256_hex(archive.url.address() + archive.sha256()));
  const auto lock = FileLock::create(work.string() + ".lock", FileLock::Mode::Exclusive, [&] {
    reporter_.status("Waiting for another command that is fetching " + archive.file_name);
  });
  // It lies beside its unpacked files for a while.
  require_space(cache_.folder(cache::Folder::Builds), 2 * archive.size.value_or(0),
                "fetch " + archive.file_name, net::kCacheSpaceHint);
  net::DownloadGroup group{http_, reporter_};
  net::DownloadedFile file = *net::download(archive, work, group);
  // Out of the way of the next download, and gone however this ends.
  const TempDir scratch(cache_.folder(cache::Folder::BuildWork));
  const fs::path named = scratch.path() / name_of(RelativePath::parse(archive.file_name).text());
  rename_path(std::exchange(file.path, named), named);
  remove_tree(work);
  use(file);
}

void SdkCache::with_archive(const net::Artifact& archive, const SdkProduct& product,
                            const Use& use) {
  if (const auto path = archive.url.local_path()) {
    use(verify_local_archive(archive, *path, product));
  } else {
    with_download(archive, use);
  }
}

cache::Entry SdkCache::put_in_bucket(const project::LockedBuild& build,
                                     const std::function<void(const Unpack&)>& supply) {
  const SdkProduct& product = catalog_.at(build.package.name);
  return bucket_.find_or_put(key_of(build, product), [&](const fs::path& files) {
    supply([&](const net::Artifact& archive, const net::DownloadedFile& file) {
      reporter_.status("Unpacking " + archive.file_name);
      unpack_sdk_archive(file.path, product, build.sdk->extras, files);
    });
    describe_sdk(product, *build.package.version, *build.sdk, files);
    return Json{{"format", 1}, {"name", product.name}};
  });
}

cache::Entry SdkCache::obtain(const project::LockedBuild& build) {
  return put_in_bucket(build, [&](const Unpack& unpack) {
    for (const auto& archive : build.sdk->archives) {
      with_archive(archive, catalog_.at(build.package.name),
                   [&](const net::DownloadedFile& file) { unpack(archive, file); });
    }
  });
}

fs::path SdkCache::memory_of(const Url& url) const {
  return cache_.folder(cache::Folder::SdkHashes) / sha256_hex(url.address());
}

std::string SdkCache::recall_hash(const Url& url) const {
  const Strings lines = split(try_read_file(memory_of(url)).value_or(""), '\n');
  if (lines.size() < 3 || lines[0] != kSdkMemoryFormat) {
    return "";
  }
  const auto validator = http_.ask_validator(url);
  return !validator || (!validator->empty() && *validator == lines[2]) ? lines[1] : "";
}

void SdkCache::pin(project::LockedBuild& build) {
  net::Artifact& archive = build.sdk->archives.at(0);
  const SdkProduct& product = catalog_.at(build.package.name);
  const bool is_remote = !archive.url.local_path();
  if (!archive.sha256().empty()) {
    return;
  }
  if (const std::string seen = is_remote ? recall_hash(archive.url) : ""; !seen.empty()) {
    archive.hashes["sha256"] = seen;
    return;
  }
  with_archive(net::Artifact(archive), product, [&](const net::DownloadedFile& file) {
    archive.hashes["sha256"] = file.sha256;
    // Now, so that it need not be fetched or read once more.
    put_in_bucket(build, [&](const Unpack& unpack) { unpack(archive, file); });
    if (is_remote) {
      replace_file(memory_of(archive.url),
                   fmt::format("{}\n{}\n{}\n", kSdkMemoryFormat, file.sha256, file.validator));
    }
  });
}

void SdkCache::unpack_into(const fs::path& prefix, const SdkProduct& product,
                           const std::vector<net::Artifact>& archives) {
  make_folders(prefix);
  for (const auto& archive : archives) {
    with_archive(archive, product, [&](const net::DownloadedFile& file) {
      unpack_sdk_archive(file.path, product, {}, prefix);
    });
  }
}

fs::path SdkCache::fetch_manifest(const SdkRelease& manifest) {
  net::Artifact file{manifest.file, *manifest.url};
  if (!manifest.sha256.empty()) {
    file.hashes["sha256"] = manifest.sha256;
  }
  return store_.fetch_file(file);
}

std::string SdkCache::read_manifest(const SdkRelease& manifest) {
  return read_text_file(fetch_manifest(manifest));
}

std::string SdkCache::hash_manifest(const SdkRelease& manifest) {
  return to_hex(hash_file(fetch_manifest(manifest)));
}

}  // namespace sw::build
