// An sdist names its build requirements with no upper bounds, and stops building when they drop
// something. Each is held to the major version that it had when the sdist came out, whose last
// release knows the most Pythons. The majors of setuptools and wheel say nothing of the kind, so
// those go back to the very release, though not to one that is too old for the Python.

#include "resolve/source/old_build_tools.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "index/upload_times.hpp"

namespace sw::resolve {
namespace {

// Python 3.12 broke every setuptools before it. PEP 602 has a release of Python each October.
std::string oldest_month_for(const python::Version& python) {
  constexpr int kYearLessMinor = 2011;
  constexpr int kFirstWithoutDistutils = 12;
  return python.minor() < kFirstWithoutDistutils
             ? "2021-01"
             : fmt::format("{}-10", kYearLessMinor + python.minor());
}

}  // namespace

Strings bounds_for_old_sdist(const project::LockedBuild& build, const build::SourceTraits& traits,
                             index::PackageIndex& pages, const python::WheelPlatform& platform) {
  const project::LockedPackage& entry = build.package;
  if (!entry.sdist || !entry.version) {
    return {};
  }
  index::UploadTimes times(pages);
  index::PlatformIndex index(pages, platform);
  const std::string uploaded = times.of(entry.name, *entry.version);
  Strings bounds;
  for (const auto& text : uploaded.empty() ? Strings() : traits.build_requires) {
    const python::Requirement need = python::Requirement::parse(text);
    const auto markers = python::MarkerEnvironment::of_cpython(platform.python, platform.arch);
    if (!need.url.empty() || need.name == build.extends ||
        !python::marker_holds(need.marker, markers)) {
      continue;
    }
    std::vector<const index::Release*> releases;
    for (const index::Release& release : index.releases(need.name)) {
      if (release.wheel && !release.yanked && !release.version.is_prerelease() &&
          need.specifier.admits(release.version)) {
        releases.push_back(&release);
      }
    }
    const bool is_exact = need.name == "setuptools" || need.name == "wheel";
    const index::Release* then =
        times.newest_at(is_exact ? std::max(uploaded, oldest_month_for(platform.python)) : uploaded,
                        need.name, releases);
    if (then == nullptr) {
      continue;
    }
    const std::string bound = is_exact ? "<=" + then->version.without_local().text()
                                       : fmt::format("<{}", then->version.major() + 1);
    if (!python::Specifier::parse(bound).admits(releases.front()->version)) {
      add_once(bounds, need.name + bound);
    }
  }
  return bounds;
}

}  // namespace sw::resolve
