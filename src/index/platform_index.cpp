#include "index/platform_index.hpp"

#include <algorithm>
#include <utility>

#include "index/listings.hpp"
#include "util/ranges.hpp"

namespace sw::index {
namespace {

bool allows_python(const std::string& requires_python, const python::Version& python) {
  try {
    return python::Specifier::parse(requires_python).admits(python);
  } catch (const Error&) {
    return true;  // Installers pass over a malformed value.
  }
}

void replace_best_file(Release& release, std::optional<net::Artifact>& best,
                       const net::Artifact& better) {
  if (best) {
    release.other_files.push_back(*best);
  }
  best = better;
}

void add_other_files(Release& release, const Release& same) {
  for (const auto& file : {same.wheel, same.sdist}) {
    if (file) {
      release.other_files.push_back(*file);
    }
  }
  std::ranges::copy(same.other_files, std::back_inserter(release.other_files));
}

std::vector<Release> group_releases(std::span<const IndexFile> files, const std::string& name,
                                    const python::WheelPlatform& platform) {
  std::map<python::Version, std::pair<Release, std::optional<python::WheelRank>>, std::greater<>>
      by_version;
  std::map<std::string_view, bool> allows;  // Thousands of files share a few values.
  for (const auto& file : files) {
    const auto wheel = python::WheelName::try_parse(file.artifact.file_name);
    const auto version = wheel && wheel->name == name
                             ? wheel->version
                             : version_of_file(file.artifact.file_name, name);
    if (!version) {
      continue;
    }
    auto& [release, best_rank] =
        by_version.try_emplace(*version, Release{*version, {}, false, {}, true}, std::nullopt)
            .first->second;
    release.has_wheels |= wheel.has_value();
    release.yanked &= file.yanked;
    if (!allows.contains(file.requires_python)) {
      allows[file.requires_python] = allows_python(file.requires_python, platform.python);
    }
    if (!allows[file.requires_python]) {
      release.requires_python = file.requires_python;
    } else if (!wheel) {
      replace_best_file(release, release.sdist, file.artifact);
    } else if (const auto rank = wheel->rank_on(platform); rank > best_rank) {
      best_rank = rank;
      replace_best_file(release, release.wheel, file.artifact);
    } else if (rank) {
      release.other_files.push_back(file.artifact);
    }
  }
  std::vector<Release> releases;
  releases.reserve(by_version.size());
  for (auto& [version, ranked] : by_version) {
    releases.push_back(std::move(ranked.first));
  }
  return releases;
}

}  // namespace

PlatformIndex::Listing PlatformIndex::list(const Url& index, const std::string& name) const {
  const PackageIndex::Page& page = index_.page(index, name);
  return {page.status, group_releases(page.files, name, platform_)};
}

const std::vector<Release>& PlatformIndex::releases(const std::string& name) {
  if (!releases_.contains(name)) {
    const auto listings = index_.listings(name);
    releases_[name] = {};
    for (const auto& files : listings) {
      adopt(name, group_releases(files, name, platform_));
    }
  }
  return releases_.at(name);
}

bool PlatformIndex::allows_vendor_builds(const std::string& name) const {
  const TiedPackage* tie = find_tie(name);
  return tie == nullptr || tie->allows_vendor_builds;
}

const Release* PlatformIndex::find(const std::string& name, const python::Version& version) {
  const auto& all = releases(name);
  return find_by(all, version, &Release::version);
}

void PlatformIndex::adopt(const std::string& name, const std::vector<Release>& more) {
  releases(name);
  std::vector<Release>& all = releases_.at(name);
  for (const auto& release : more) {
    const auto place =
        std::ranges::lower_bound(all, release.version, std::greater(), &Release::version);
    if (place == all.end() || place->version != release.version) {
      all.insert(place, release);
    } else if (!place->wheel && release.wheel) {
      const Release without_wheel = std::exchange(*place, release);
      add_other_files(*place, without_wheel);
    } else {
      add_other_files(*place, release);
    }
  }
}

const std::optional<python::Metadata>& PlatformIndex::metadata(const Release& release) const {
  static const std::optional<python::Metadata> unknown;
  return release.wheel ? index_.metadata(*release.wheel) : unknown;
}

void PlatformIndex::prefetch(const std::vector<Release>& releases) const {
  std::vector<net::Artifact> wheels;
  for (const auto& release : releases) {
    if (release.wheel) {
      wheels.push_back(*release.wheel);
    }
  }
  index_.prefetch_metadata(wheels);
}

}  // namespace sw::index
