#include "resolve/source/source_stubs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/source/local_projects.hpp"

namespace sw::resolve {

void enter_in_problem(const SourcePackage& package, Problem& problem) {
  const std::string& name = package.name();
  if (package.build.is_native) {
    // A library and a Python package may share a name, but then the request means the library.
    std::erase_if(problem.requests,
                  [&](const python::Requirement& each) { return each.name == name; });
    return;
  }
  if (!problem.is_requested(name)) {
    problem.requests.push_back({.name = name});
  }
  std::erase_if(problem.installed, [&](const python::Metadata& each) { return each.name == name; });
  std::erase_if(problem.external, [&](const python::Metadata& each) { return each.name == name; });
  for (auto& request : problem.requests) {
    if (request.name == name) {
      if (const auto version = package.build.package.version;
          version && !request.specifier.admits(*version)) {
        throw incompatible(fmt::format("{} was requested, but its source is version {}",
                                       request.display(), version->text()),
                           "change the requirement or the source");
      }
      // uv reads a static pyproject.toml without running anything, and knows [tool.uv.sources].
      request.url = package.metadata ? "" : Url::of_file(package.source->traits.folder).address();
      request.specifier = package.metadata ? request.specifier : python::Specifier();
      request.editable = request.editable && !package.metadata;
    }
  }
  if (package.metadata) {
    problem.stubs.push_back(without_limits_on_members(package, problem));
  }
}

Strings needs_of_stub(const python::Metadata& metadata, const Problem& problem) {
  Strings extras;
  for (const auto& request : problem.requests) {
    if (request.name == metadata.name) {
      append(extras, request.extras);
    }
  }
  Strings names;
  for (const auto& each : metadata.requirements_for(problem.markers().with_extras(extras))) {
    add_once(names, each.name);
  }
  std::ranges::sort(names);
  return names;
}

void enter_in_lock(SourcePackage& package, const Problem& problem, project::Lockfile& lock) {
  project::LockedPackage& entry = package.build.package;
  if (!package.build.is_native) {
    const project::LockedPackage* solved = lock.find(entry.name);
    entry.dependencies = solved != nullptr ? solved->dependencies : Strings();
    for (const auto& name : needs_of_stub(package.metadata.value_or(python::Metadata()), problem)) {
      add_once(entry.dependencies, name);
    }
    std::ranges::sort(entry.dependencies);
    std::erase(lock.external, entry.name);
    std::erase_if(lock.packages,
                  [&](const project::LockedPackage& each) { return each.name == entry.name; });
    lock.packages.push_back(entry);
  }
  lock.builds.push_back(package.build);
}

}  // namespace sw::resolve
