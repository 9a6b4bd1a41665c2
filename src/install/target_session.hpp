#pragma once

#include <optional>
#include <vector>

#include "cache/store.hpp"
#include "install/builds.hpp"
#include "install/environment/state.hpp"
#include "install/repair/memory.hpp"
#include "install/session.hpp"
#include "resolve/resolve.hpp"

namespace sw::install {

// A session's services for one resolved target: uv, the indexes, the store and the source builds.
// Making one contacts nothing. `lock` has one for each target of the manifest.
class TargetSession {
 public:
  // The URLs among `requests` lend their credentials to downloads. Builds borrow from `environment`
  // what a lock leaves to others.
  TargetSession(Session session, ResolvedTarget resolved, const build::BuildOptions& options,
                const std::vector<python::Requirement>& requests = {},
                const EnvironmentState* environment = nullptr);
  TargetSession(const TargetSession&) = delete;
  TargetSession& operator=(const TargetSession&) = delete;

  const Session& session() const { return session_; }
  const ResolvedTarget& resolved() const { return resolved_; }
  const target::Target& target() const { return resolved_.target; }
  python::WheelPlatform platform() const;

  const index::NetworkClients& clients() const { return clients_; }
  index::IndexRouter& router() const { return *clients_.router; }
  cache::Store& store();
  Builds& builds() { return builds_; }

  // Returns the problem of these requests, under the project's and the user's settings. A lock
  // passes its own target, whose Python is less exact than an environment's.
  resolve::Problem problem(const project::Requests& requests, const target::Target& target) const;
  resolve::ResolveServices resolve_services();
  // Resolves, and tells the user what came of it.
  project::Lockfile resolve(const resolve::ResolveRequest& request, const Lessons& lessons = {});
  std::size_t solves() const { return solves_; }
  RepairMemory memory() const;

 private:
  Session session_;
  ResolvedTarget resolved_;
  bool uses_check_results_;
  index::NetworkClients clients_;
  Builds builds_;
  std::optional<cache::Store> store_;
  std::size_t solves_ = 0;
  LearnedConstraints announced_;
};

}  // namespace sw::install
