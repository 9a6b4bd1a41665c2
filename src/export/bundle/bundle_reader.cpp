#include <fmt/format.h>

#include <algorithm>

#include "archive/extract.hpp"
#include "cache/bucket.hpp"
#include "cache/cache.hpp"
#include "export/bundle/bundle.hpp"
#include "python/requirement.hpp"
#include "util/fs/disk.hpp"
#include "util/hash.hpp"

namespace sw::exports {
namespace {

// Links where it can, and keeps modes and links as they are.
void copy_native_folder(const fs::path& from, const fs::path& to, bool may_move) {
  std::error_code failure;
  if (may_move && (fs::rename(from, to, failure), !failure)) {
    return;
  }
  if (fs::is_directory(from)) {
    fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
}

}  // namespace

std::optional<fs::path> find_bundle(const fs::path& path) {
  const fs::path whole = absolute_path(path);
  for (const auto& folder : {whole, whole / kBundleFolder,
                             whole.filename() == kBundleLock ? whole.parent_path() : whole}) {
    std::error_code absent;
    if (fs::exists(folder / kBundleLock, absent) &&
        try_parse_json(try_read_file(folder / kBundleIndex).value_or("")).contains("format")) {
      return folder;
    }
  }
  return fs::is_regular_file(whole) && archive::begins_like_tar_archive(whole)
             ? std::optional(whole)
             : std::nullopt;
}

Bundle::Bundle(fs::path path, const catalog::Catalog& catalog, cache::Cache cache)
    : path_(std::move(path)), cache_(std::move(cache)) {
  const TempDir scratch(cache_.scratch_space());
  const fs::path folder = reach({kBundleIndex, kBundleLock}, scratch);
  if (!fs::exists(folder / kBundleIndex)) {
    throw bad_input(fmt::format("{} is an archive, but not a bundle", display_path(path_)),
                    "give a pylock.toml, or what `stackwright export bundle` wrote");
  }
  try {
    read_contents(folder, catalog);
  } catch (const Json::exception&) {
    throw damage(fmt::format("its {} cannot be read", kBundleIndex));
  }
}

Error Bundle::damage(const std::string& cause) const {
  return bad_input(fmt::format("the bundle {} is damaged: {}", display_path(path_), cause),
                   "copy it here again, or export it again");
}

fs::path Bundle::reach(const Strings& paths, const TempDir& scratch) const {
  if (fs::is_directory(path_)) {
    return path_;
  }
  const auto is_wanted = [&](const std::string& member) {
    return std::ranges::any_of(paths, [&](const std::string& path) {
      return (member + "/").starts_with(fmt::format("{}/{}/", kBundleFolder, path));
    });
  };
  archive::extract_archive(path_, scratch.path() / "unpacked", is_wanted);
  return scratch.path() / "unpacked" / kBundleFolder;
}

void Bundle::read_contents(const fs::path& folder, const catalog::Catalog& catalog) {
  const Json index = try_parse_json(read_text_file(folder / kBundleIndex));
  if (const int format = index.at("format"); format > kBundleFormat) {
    throw bad_input(fmt::format("{} is a bundle of format {}, and this stackwright reads up to {}",
                                display_path(path_), format, kBundleFormat),
                    "use the one in the bundle:\n" + join(bundle_instructions(path_, true), "\n"));
  }
  for (const auto& entry : index.at("native")) {
    contents_.native.push_back({python::parse_package_name(entry.at("name").get<std::string>()),
                                entry.at("version"), entry.at("origin"), env::kFromNoProject});
  }
  contents_.check_settings = project::CheckSettings::from_json(index, catalog);
  project::Lockfile& lock = contents_.lock = project::Lockfile::read(folder / kBundleLock, catalog);
  if (!lock.target || !lock.target->arch || !lock.target->python || !lock.builds.empty()) {
    throw damage("its lock has changed since it was exported");
  }
  for (auto& package : lock.packages) {
    if (net::Artifact* wheel = bundled_wheel(package)) {
      wheel->url = Url::of_file(path_ / "wheels" / wheel->file_name);
    }
  }
}

void Bundle::unpack(std::vector<net::Artifact> wheels, std::vector<env::NativePackage>& native,
                    cache::Store& store) const {
  Strings paths;
  std::uint64_t bytes = 0;
  for (const auto& wheel : wheels) {
    paths.push_back("wheels/" + wheel.file_name);
    bytes += wheel.size.value_or(0);
  }
  for (const auto& package : native) {
    paths.push_back("native/" + package.name);
  }
  const TempDir scratch(cache_.scratch_space());
  const bool is_packed = !fs::is_directory(path_);
  require_space(scratch.path(), is_packed ? bytes : 0, "unpack " + display_path(path_),
                "free some space, or name another place with --cache-dir");
  const fs::path folder = reach(paths, scratch);
  for (auto& wheel : wheels) {
    if (!fs::exists(folder / "wheels" / wheel.file_name)) {
      throw damage("it lacks " + wheel.file_name);
    }
    wheel.url = Url::of_file(folder / "wheels" / wheel.file_name);
  }
  try {
    store.fetch_wheels(wheels);
  } catch (const Error&) {
    // The cause may also be this machine, such as a full disk.
    for (const auto& wheel : wheels) {
      if (to_hex(hash_file(folder / "wheels" / wheel.file_name)) != wheel.sha256()) {
        throw damage(fmt::format("wheels/{} does not have the hash in its lock", wheel.file_name));
      }
    }
    throw;
  }
  for (auto& package : native) {
    package.tree = cache::Bucket(cache_, cache::BucketName::Bundled)
                       .find_or_put(sha256_hex(package.origin), [&](const fs::path& files) {
                         copy_native_folder(folder / "native" / package.name, files, is_packed);
                         if (as_bundled({.tree = scan_tree(files)}).origin != package.origin) {
                           throw damage(fmt::format("the files of {} have changed", package.name));
                         }
                         return Json::object();
                       });
  }
}

}  // namespace sw::exports
