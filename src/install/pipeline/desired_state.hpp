#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cache/store.hpp"
#include "check/findings/fix.hpp"
#include "install/pipeline/plan.hpp"
#include "install/repair/lessons.hpp"

namespace sw::install {

// What a bundle brings beside its lock.
struct BundlePayload {
  std::vector<env::NativePackage> native;
  // Puts what the plan adds into the cache. Unset if it is there already.
  std::function<void(Plan&, cache::Store&)> unpack;
};

// What an environment is to hold.
struct DesiredState {
  project::Lockfile lock;
  bool lock_existed = true;  // this command did not resolve it
  // See PlanOptions for these two.
  Strings left_alone;
  std::optional<Strings> native_builds;
  std::optional<BundlePayload> bundle;
  Strings removed;  // These go, whoever installed them.
  Limits limits;
  std::vector<check::Preload> preloads;  // that the environment does not have yet
};

}  // namespace sw::install
