#include "workflow/sources.hpp"

#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"

namespace sw {
namespace {

std::string file_origin(const Artifact& file) {
  if (!file.hashes.empty()) {
    const auto& [algorithm, digest] =
        file.sha256().empty() ? *file.hashes.begin() : *file.hashes.find("sha256");
    return algorithm + ":" + digest;
  }
  const auto path = file.url.local_path();
  return path ? "sha256:" + to_hex(hash_file(*path)) : file.url.display();
}

// By names, sizes and times, and without what builds and tools leave behind.
std::string digest_tree(const fs::path& root) {
  const Strings by_products = {".*", "build", "dist", "__pycache__", "*.egg-info", "pylock*.toml"};
  std::set<std::string> entries;
  for (auto entry = fs::recursive_directory_iterator(root); entry != fs::end(entry); ++entry) {
    const std::string name = entry->path().filename();
    const bool may_be_source = entry.depth() > 0 && (name == "build" || name == "dist");
    if ((matches_any_glob(by_products, name) && !may_be_source) ||
        (entry->is_directory() && fs::exists(entry->path() / "pyvenv.cfg"))) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      entries.insert(fmt::format("{} {} {}", entry->path().string(), entry->file_size(),
                                 entry->last_write_time().time_since_epoch().count()));
    }
  }
  return sha256_hex(join({entries.begin(), entries.end()}, "\n"));
}

const Artifact* source_archive(const LockedPackage& package) {
  if (package.archive && !package.archive->file_name.ends_with(".whl")) {
    return &*package.archive;
  }
  return package.sdist ? &*package.sdist : nullptr;
}

}  // namespace

std::string digest_project_metadata(const fs::path& folder) {
  Hasher hasher;
  for (const char* file : {"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}) {
    hasher.update(sha256_hex(try_read_file(folder / file).value_or("")));
  }
  return to_hex(hasher.finish());
}

std::string origin_of(const LockedPackage& package, const WheelPlatform& platform) {
  if (const Artifact* wheel = package.wheel_for(platform)) {
    return file_origin(*wheel);
  }
  if (const Artifact* archive = source_archive(package)) {
    return file_origin(*archive) + package.subdirectory;
  }
  if (package.repository) {
    return fmt::format("git:{}/{}", package.repository->commit, package.subdirectory);
  }
  if (package.directory) {
    const fs::path folder = package.directory->path / package.subdirectory;
    return package.directory->editable ? fmt::format("editable:{}:{}", sha256_hex(folder.string()),
                                                     digest_project_metadata(folder))
                                       : "tree:" + digest_tree(folder);
  }
  throw misfit(
      fmt::format("the lock has no file of {} for Python {} on {} with glibc {}", package.display(),
                  platform.python.truncated(2).text(), platform.arch, platform.glibc.text()),
      "make a lock for this target");
}

std::optional<Json> direct_url_of(const LockedPackage& package) {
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
  if (!package.subdirectory.empty()) {
    record["subdirectory"] = package.subdirectory;
  }
  return record;
}

WheelSupplier::WheelSupplier(const Remote& remote, Store& store, fs::path cache_dir,
                             WheelPlatform platform, Reporter& reporter)
    : remote_(remote),
      store_(store),
      cache_dir_(std::move(cache_dir)),
      platform_(std::move(platform)),
      reporter_(reporter) {}

void WheelSupplier::check_out(const LockedPackage::Repository& repository,
                              const fs::path& folder) const {
  const NetworkSettings& network = remote_.http.settings();
  if (network.offline && !repository.url.local_path()) {
    throw fault(fmt::format("{} cannot be cloned offline", repository.url.display()),
                "run it once without --offline");
  }
  VariableChanges variables = {{"GIT_TERMINAL_PROMPT", "0"}};
  for (const auto& login : network.logins) {
    if (login.origin() == repository.url.origin()) {
      const Url secret = repository.url.with_login(login.user(), login.password());
      variables.insert(
          {{"GIT_CONFIG_COUNT", "1"},
           {"GIT_CONFIG_KEY_0", fmt::format("url.{}.insteadOf", secret.with_credentials())},
           {"GIT_CONFIG_VALUE_0", repository.address()}});
    }
  }
  for (const Strings& arguments :
       {Strings{"git", "clone", "--quiet", "--no-checkout", "--", repository.address(), folder},
        Strings{"git", "-C", folder, "checkout", "--quiet", repository.commit},
        Strings{"git", "-C", folder, "submodule", "update", "--quiet", "--init", "--recursive"}}) {
    if (const ProcessResult result = run_process({arguments, variables}); !result.succeeded()) {
      throw fault(fmt::format("cannot check out {} at {}:\n  {}", repository.url.display(),
                              repository.commit, trim(result.errors)),
                  "check that the repository can be reached and still has that commit");
    }
  }
}

fs::path WheelSupplier::build(const LockedPackage& package, const fs::path& scratch) {
  const fs::path output = scratch / "wheel";
  if (const Artifact* archive = source_archive(package)) {
    if (!package.subdirectory.empty()) {
      throw bad_input(fmt::format("{} lies in a subdirectory of an archive, which is not supported",
                                  package.name),
                      "unpack the archive and install that folder");
    }
    return remote_.uv.build_wheel(store_.fetch_file(*archive), output);
  }
  if (package.repository) {
    check_out(*package.repository, scratch / package.name);
    return remote_.uv.build_wheel(scratch / package.name / package.subdirectory, output);
  }
  const fs::path folder = absolute_path(package.directory->path / package.subdirectory);
  return package.directory->editable ? remote_.uv.build_editable(folder, output)
                                     : remote_.uv.build_wheel(folder, output);
}

Artifact WheelSupplier::wheel_for(const LockedPackage& package, const std::string& origin) {
  if (const Artifact* wheel = package.wheel_for(platform_)) {
    return *wheel;
  }
  const fs::path shelf =
      cache_dir_ / "built/v1" /
      sha256_hex(fmt::format("{} {} {} {} {}", origin, platform_.python.truncated(2).text(),
                             platform_.free_threaded, platform_.arch, platform_.glibc.text()));
  // A folder's build may depend on more than its origin covers, so it is never taken from here.
  auto built = package.directory ? std::vector<fs::path>() : list_folder(shelf);
  if (built.empty()) {
    reporter_.status("Building " + package.display());
    const TempDir scratch(cache_dir_ / "tmp");
    const fs::path wheel = build(package, scratch.path());
    fs::create_directories(shelf);
    built = {shelf / wheel.filename()};
    fs::rename(wheel, built[0]);
  }
  return {built[0].filename(), Url::of_file(built[0])};
}

}  // namespace sw
