#include "install/target_session.hpp"

#include "resolve/explain/remarks.hpp"
#include "util/stopwatch.hpp"

namespace sw::install {
namespace {

std::optional<build::ExternalPackages> packages_to_borrow(const EnvironmentState* environment) {
  if (environment == nullptr || environment->is_new || environment->is_native_only) {
    return std::nullopt;
  }
  return build::ExternalPackages{environment->python, environment->installed};
}

// The ties depend on the extras and groups, and one command may lock for several choices of them.
index::SourceOptions sources_of_project(const Session& session) {
  index::SourceOptions sources = session.sources();
  if (const auto& manifest = session.project().manifest; manifest && manifest->declared) {
    sources.project_indexes.add_weaker({.ties = manifest->declared->ties()});
  }
  return sources;
}

}  // namespace

TargetSession::TargetSession(Session session, ResolvedTarget resolved,
                             const build::BuildOptions& options,
                             const std::vector<python::Requirement>& requests,
                             const EnvironmentState* environment)
    : session_(std::move(session)),
      resolved_(std::move(resolved)),
      uses_check_results_(options.check),
      clients_(index::NetworkClients::open(
          sources_of_project(session_), session_.reporter(),
          resolved_.has_python() ? resolved_.python.base_executable : resolved_.python.executable,
          session_.project().with_source_urls(requests))),
      builds_({session_.catalog(), clients_.http, clients_.uv, session_.reporter(),
               session_.cache(), session_.project().root, resolved_.target, resolved_.python,
               options, packages_to_borrow(environment), session_.team_cache(),
               session_.sources().vendor_indexes &&
                   (!session_.project().manifest || session_.project().manifest->vendor_indexes)},
              router(), session_.project()) {
  router().set_markers(
      python::MarkerEnvironment::of_cpython(resolved_.python.version, target().arch));
}

python::WheelPlatform TargetSession::platform() const {
  return {resolved_.python.version, resolved_.python.free_threaded, target().arch, target().glibc};
}

cache::Store& TargetSession::store() {
  if (!store_) {
    store_.emplace(session_.cache(), clients_.http, session_.reporter(), session_.team_cache());
  }
  return *store_;
}

resolve::Problem TargetSession::problem(const project::Requests& requests,
                                        const target::Target& target) const {
  resolve::Problem problem{.requests = requests.requirements,
                           .constraints = requests.constraints,
                           .target = target,
                           .free_threaded = resolved_.python.free_threaded,
                           .vendor_indexes = session_.sources().vendor_indexes,
                           .use_check_results = uses_check_results_,
                           .file_rules = requests.file_rules};
  problem.add_settings(session_.project(), session_.configured());
  return problem;
}

resolve::ResolveServices TargetSession::resolve_services() {
  return {{session_.catalog(), clients_.uv, *clients_.index, session_.cache(), session_.reporter()},
          router(),
          builds_.engine(),
          *clients_.published};
}

project::Lockfile TargetSession::resolve(const resolve::ResolveRequest& request,
                                         const Lessons& lessons) {
  const Stopwatch resolving;
  const auto activity = session_.reporter().begin_activity("Resolving");
  const auto solve = [&](const resolve::ResolveRequest& constrained) {
    ++solves_;
    return resolve::resolve(constrained, resolve_services());
  };
  const RepairMemory remembered = memory();
  resolve::Resolution resolution =
      resolve_with_lessons(request, lessons, uses_check_results_ ? &remembered : nullptr, solve);
  resolve::report_resolution(resolution, resolving.text(), session_.reporter());
  for (const auto& learned : resolution.lock.learned) {
    const bool has_lapsed =
        learned.needed_by() && !has_release(resolution.lock, *learned.needed_by());
    if (!has_lapsed && !has_constraint(request.earlier.learned, learned) &&
        !has_constraint(announced_, learned)) {
      announced_.push_back(learned);
      session_.reporter().note(describe_learned(learned, resolution.lock));
    }
  }
  return std::move(resolution.lock);
}

RepairMemory TargetSession::memory() const {
  return {session_.cache(), target(), session_.project().check_settings()};
}

}  // namespace sw::install
