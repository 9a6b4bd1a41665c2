#include "resolve/source/local_projects.hpp"

#include <algorithm>

#include "project/pyproject/pyproject_reader.hpp"
#include "util/ranges.hpp"

namespace sw::resolve {
namespace {

// uv follows the sources of a static member to other members, and cannot read one whose version is
// dynamic. Once all that the member needs is requested anyway, a stub can stand in for it.
std::optional<python::Metadata> stub_of_member(const SourcePackage& package,
                                               const Problem& problem) {
  const build::SourceTraits& traits = package.source->traits;
  const auto workspace = project::UvWorkspace::of(package.build.package.directory->path);
  if (!workspace || !workspace->members.contains(package.name())) {
    return std::nullopt;
  }
  project::PyprojectNeeds needs;
  project::PyprojectReader reader(
      workspace->members.at(package.name()) / project::Pyproject::kFileName, workspace, needs);
  reader.add_dependencies();
  python::Metadata metadata{.name = package.name(),
                            .version = traits.version.value(),
                            .extras = reader.pyproject().parts().extras};
  Strings extras;
  for (const auto& request : problem.requests) {
    if (request.name == metadata.name) {
      std::ranges::copy_if(request.extras, std::back_inserter(extras),
                           [&](const auto& extra) { return contains(metadata.extras, extra); });
    }
  }
  for (const auto& extra : extras) {
    reader.add_extra(extra);
  }
  const auto own = transformed(reader.pyproject().dependencies(extras), python::Requirement::parse);
  for (const auto& need : needs.requirements) {
    if (!python::marker_holds(need.marker, problem.markers())) {
      continue;
    }
    if (std::ranges::none_of(problem.requests, [&](const python::Requirement& request) {
          return request.name == need.name && request.url == need.url;
        })) {
      return std::nullopt;
    }
    if (find_by(own, need.name, &python::Requirement::name) != nullptr) {
      metadata.requirements.push_back({need.name, need.extras, need.specifier});
    }
  }
  return metadata;
}

}  // namespace

std::optional<python::Metadata> metadata_of_local_project(const SourcePackage& package,
                                                          std::optional<python::Metadata> stated,
                                                          const Problem& problem) {
  const build::SourceTraits& traits = package.source->traits;
  if (!package.build.package.directory || package.recipe.has(&catalog::Recipe::requirements)) {
    return stated;
  }
  // An unpacked sdist keeps its PKG-INFO, whatever has been edited since.
  const auto pyproject = project::Pyproject::in_folder(traits.folder);
  if (!pyproject || !pyproject->project() || pyproject->is_dynamic("dependencies")) {
    return stated;
  }
  return traits.has_static_project ? stub_of_member(package, problem) : std::nullopt;
}

python::Metadata without_limits_on_members(const SourcePackage& package, const Problem& problem) {
  python::Metadata metadata = package.metadata.value();
  const auto& directory = package.build.package.directory;
  const auto workspace = directory ? project::UvWorkspace::of(directory->path) : std::nullopt;
  for (auto& requirement : metadata.requirements) {
    if (workspace && workspace->members.contains(requirement.name) &&
        problem.is_requested(requirement.name)) {
      requirement.specifier = {};
    }
  }
  return metadata;
}

}  // namespace sw::resolve
