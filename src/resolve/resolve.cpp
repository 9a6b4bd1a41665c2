// A resolution has five layers, each of which narrows the problem for the next:
//   hashes/     holds it to the files whose hashes are listed;
//   source/     reads source packages, and stands stubs in for them;
//   prebuilt/   is asked by source/ for wheels that spare an extension's build;
//   sdk/        takes NVIDIA's SDKs out, and chooses them around the rest;
//   Resolver    chooses the CUDA series and the builds, and has uv solve.
// Results are typed all the way up, and explain/ has the words for them.

#include "resolve/resolve.hpp"

#include <fmt/format.h>

#include "build/engine.hpp"
#include "build/sdk/product.hpp"
#include "index/routing/index_router.hpp"
#include "resolve/conflict.hpp"
#include "resolve/default_glibc.hpp"
#include "resolve/explain/reasons.hpp"
#include "resolve/hashes/file_checks.hpp"
#include "resolve/hashes/hash_steering.hpp"
#include "resolve/hashes/listed_hashes.hpp"
#include "resolve/misnamed.hpp"
#include "resolve/source/source_packages.hpp"

namespace sw::resolve {
namespace {

void drop_requests_for_other_targets(Problem& problem) {
  std::erase_if(problem.requests, [&](const auto& each) {
    return !python::marker_holds(each.marker, problem.markers());
  });
}

// What is installed may have been built with other settings, and an external package stays wherever
// a constraint would have it come from.
void reconcile_with_installed(Problem& problem) {
  for (const auto& request : problem.requests) {
    if (!request.config_settings.empty()) {
      std::erase_if(problem.installed,
                    [&](const python::Metadata& each) { return each.name == request.name; });
    }
  }
  std::erase_if(problem.constraints, [&](const python::Requirement& each) {
    return !each.url.empty() && problem.is_fixed(each.name);
  });
}

Resolution resolve_within_hashes(Problem problem, SourceScope scope,
                                 const project::Lockfile& earlier, ResolveServices services) {
  drop_requests_for_other_targets(problem);
  reconcile_with_installed(problem);
  add_hashed_urls_of_projects(problem);
  verify_named_archives(problem, services.engine.store());
  Problem steered = problem;
  const Strings hints = steer_by_hashes(steered, earlier, services);
  Resolution resolution;
  try {
    resolution = resolve_with_sources(steered, scope, earlier, services);
  } catch (Error& conflict) {
    if (conflict.kind() == Error::Kind::Incompatible) {
      set_hints(conflict, concatenated(hints, split_lines(conflict.hint())));
    }
    throw;
  }
  check_locked_files(resolution.lock, problem, earlier, services);
  return resolution;
}

// Only its build backend can tell. One that needs a framework is read later, beside that framework.
std::string name_from_backend(const python::Requirement& request, const Problem& problem,
                              const index::Solver& solver) {
  try {
    return solver.name_of(request, problem.platform());
  } catch (const index::UnreadableSource&) {
    return "";
  }
}

// Those that have a newer release, or that have to be built. What a lock already had is left out.
Strings packages_held_back(const Resolution& resolution, const Problem& problem) {
  Strings names;
  for (const auto& release : resolution.passed_over) {
    add_once(names, release.package);
  }
  for (const auto& package : resolution.lock.packages) {
    if (package.sdist && package.wheels.empty() && !problem.settings_for(package.name).has_mode) {
      add_once(names, package.name);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return problem.preferences.contains(name); });
  return names;
}

}  // namespace

Resolution resolve(const ResolveRequest& request, ResolveServices services) {
  Problem problem = request.problem;
  index::IndexRouter& router = services.router;
  Reporter& reporter = services.reporter;
  std::erase_if(problem.installed,
                [&](const python::Metadata& each) { return router.must_be_replaced(each.name); });
  if (const Strings& ignored = services.engine.context().uv.settings().uv.ignored;
      !ignored.empty()) {
    reporter.warning(fmt::format("these uv settings do not apply here: {}", join_prose(ignored)));
  }
  refuse_misnamed_requests(problem, services);
  Resolution resolution;
  try {
    resolution = resolve_within_hashes(problem, request.scope, request.earlier, services);
  } catch (index::Unresolvable& conflict) {
    Strings hints = explain_default_glibc(conflict.packages(), nullptr, problem, services);
    append(hints, split_lines(conflict.hint()));
    set_hints(conflict, concatenated(hints, router.hints_for(conflict)));
    throw;
  }
  for (const auto& sentence : explain_default_glibc(packages_held_back(resolution, problem),
                                                    &resolution.lock, problem, services)) {
    reporter.note(sentence);
  }
  resolution.lock.rejections = describe(resolution.passed_over);
  router.record_in(resolution.lock, reporter);
  return resolution;
}

void name_requests(Problem& problem, ResolveServices services) {
  const project::Lockfile no_lock;
  SourceReader reader(problem, services, no_lock);
  drop_requests_for_other_targets(problem);
  verify_named_archives(problem, services.engine.store());
  for (auto& request : problem.requests) {
    if (!request.name.empty()) {
      continue;
    }
    if (const build::SdkCatalog sdks(services.catalog);
        const build::SdkProduct* sdk = sdks.of_request(request)) {
      request.name = sdk->name;
    } else if (!build::source_of_url(request.url)) {
      request.name = services.solver.name_of(request, problem.platform());
    } else if (const SourcePackage package = reader.read_request(request);
               !package.is_name_a_guess) {
      request.name = package.name();
    } else if (!package.build.package.directory) {
      request.name = name_from_backend(request, problem, services.solver);
    }
  }
}

void release_pins(Problem& problem, bool all, const Strings& names) {
  if (all) {
    problem.preferences.clear();
  }
  for (const auto& name : names) {
    // With its variants, such as tensorrt-cu12.
    std::erase_if(problem.preferences, [&, own = python::normalize_name(name)](const auto& each) {
      return each.first == own || matches_glob(own + "-cu[0-9][0-9]", each.first);
    });
  }
}

project::Lockfile without_released_pins(project::Lockfile lock, bool all, const Strings& names) {
  for (const auto& name : names) {
    std::erase_if(lock.builds, [&](const project::LockedBuild& build) {
      return build.package.name == python::normalize_name(name);
    });
  }
  return all ? project::Lockfile{.learned = lock.learned} : lock;
}

}  // namespace sw::resolve
