// This has the last word on hashes and file rules, whatever uv has chosen. A package with listed
// hashes must be locked to a file that has one. The packages without any are collected, and refused
// together if hashes are required.

#include "resolve/hashes/file_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "build/engine.hpp"
#include "resolve/hashes/hash_steering.hpp"
#include "resolve/hashes/listed_hashes.hpp"

namespace sw::resolve {
namespace {

std::string line_with_hash(const project::LockedPackage& package, const net::Artifact* file) {
  std::string line = package.name + (package.version ? "==" + package.version->text() : "");
  if (file != nullptr && !file->sha256().empty()) {
    line += " --hash=sha256:" + file->sha256();
  }
  return line;
}

// Whether another file of the same release may take the place of one whose hash is not listed.
enum class OtherFile { Allowed, Refused };

class FileChecks {
 public:
  FileChecks(const Problem& problem, ResolveServices services)
      : problem_(problem),
        services_(services),
        listed_(listed_hashes(problem)),
        index_(services.index, problem.platform()) {}

  void check_package(project::LockedPackage& package, OtherFile other_file) {
    if (package.sdist &&
        !problem_.file_rules.allows(python::FileRules::Format::Source, package.name) &&
        !problem_.settings_for(package.name).from_source) {
      throw incompatible(fmt::format("{} has only an sdist, and only wheels are allowed for it",
                                     package.display()),
                         fmt::format("allow its sdist with `--no-binary {}`", package.name));
    }
    if (!listed_.contains(package.name)) {
      if (!is_hashed_without_name(package)) {
        unhashed_.push_back(line_with_hash(package, package.only_file()));
      }
      return;
    }
    if (package.only_file() == nullptr) {
      throw unhashable_source(package.display());
    }
    auto& source = package.archive ? package.archive : package.sdist;
    net::Artifact& file = package.wheels.empty() ? *source : package.wheels.front();
    const python::HashLists& lists = listed_.at(package.name);
    if (package.archive && file.url.local_path() && fs::exists(*file.url.local_path())) {
      file.hashes.clear();  // uv may have copied the hash from the URL, without reading the file.
    }
    if (!has_listed_hashes(file, lists, services_.engine.store()) &&
        (package.is_direct() || other_file == OtherFile::Refused ||
         !take_listed_file(package, file))) {
      throw unlisted_file(file, lists);
    }
  }

  // An archive that a request names was checked before the resolution.
  void check_native(project::LockedBuild& build, const project::LockedBuild* earlier) {
    const std::string& name = build.package.name;
    const auto names_archive = [&](const python::Requirement& each) {
      return (each.name == name || each.name.empty()) && !each.url.empty() &&
             !python::hash_lists_of(each).empty() &&
             (each.name == name || has_sha256_of(build, each));
    };
    if (std::ranges::any_of(problem_.requests, names_archive)) {
      return;
    }
    if (!build.sdk) {
      if (listed_.contains(name)) {
        check_package(build.package, OtherFile::Refused);
      }
      return;
    }
    for (auto& archive : build.sdk->archives) {
      if (listed_.contains(name)) {
        require_listed_hashes(archive, listed_.at(name), services_.engine.store());
      } else if (earlier == nullptr || earlier->package.version != build.package.version) {
        unhashed_.push_back(line_with_hash(build.package, &archive));
      }
    }
  }

  const Strings& unhashed() const { return unhashed_; }

 private:
  static bool has_sha256_of(const project::LockedBuild& build, const python::Requirement& request) {
    return build.sdk && std::ranges::any_of(build.sdk->archives, [&](const net::Artifact& each) {
             return states_listed_hashes(each, python::hash_lists_of(request));
           });
  }

  // Its hash is given with its `source` in the manifest, or with a bare path or URL.
  bool is_hashed_without_name(const project::LockedPackage& package) const {
    const auto is_its_request = [&](const python::Requirement& each) {
      const python::HashLists lists = python::hash_lists_of(each);
      return each.name.empty() && !lists.empty() && states_listed_hashes(*package.archive, lists);
    };
    const catalog::Recipe recipe = problem_.settings_for(package.name).recipe;
    return (recipe.source && recipe.source->sha256) ||
           (package.archive && std::ranges::any_of(problem_.requests, is_its_request));
  }

  bool take_listed_file(const project::LockedPackage& package, net::Artifact& file) {
    const index::Release* release = index_.find(package.name, *package.version);
    if (release == nullptr) {
      return false;
    }
    for (auto& other : files_in_order(*release, problem_.platform())) {
      if (other.file_name.ends_with(".whl") == file.file_name.ends_with(".whl") &&
          has_listed_hashes(other, listed_.at(package.name), services_.engine.store())) {
        file = other;
        return true;
      }
    }
    return false;
  }

  const Problem& problem_;
  ResolveServices services_;
  std::map<std::string, python::HashLists> listed_;
  index::PlatformIndex index_;
  Strings unhashed_;
};

}  // namespace

void check_locked_files(project::Lockfile& lock, const Problem& problem,
                        const project::Lockfile& earlier, ResolveServices services) {
  FileChecks checks(problem, services);
  for (auto& package : lock.packages) {
    if (package.has_files()) {
      const bool has_been_read = lock.find_build(package.name) != nullptr;
      checks.check_package(package, has_been_read ? OtherFile::Refused : OtherFile::Allowed);
    }
  }
  for (auto& build : lock.builds) {
    if (build.is_native) {
      checks.check_native(build, earlier.find_build(build.package.name));
    }
  }
  if (problem.file_rules.require_hashes && !checks.unhashed().empty()) {
    throw missing_hashes(checks.unhashed());
  }
}

}  // namespace sw::resolve
