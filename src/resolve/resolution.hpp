#pragma once

#include <string>
#include <variant>
#include <vector>

#include "catalog/publisher.hpp"
#include "index/solver.hpp"
#include "project/lockfile.hpp"
#include "resolve/reason.hpp"

namespace sw::resolve {

// What users should know about a resolution. explain/remarks.cpp has the sentences.
namespace remark {

struct HeldBack {
  python::Version chosen;
  Rejection newest;
};
struct CudaBuildOnCpu {
  ReleaseId release;
};
// The catalog has an unconfirmed report that it needs a newer driver than the target's.
struct ReportedDriver {
  ReleaseId release;
  python::Version driver;
};
struct SdkDiffersFromWheel {
  ReleaseId sdk;
  python::Version wheel;
};
struct SdkOlderThanLoader {
  ReleaseId sdk;
  ReleaseId loader;
  python::Version built_with;
};
struct UnusedBuildSettings {
  std::string package;
};
struct UnusedMode {
  std::string package;
  std::optional<std::string> nearest;
};
struct PrebuiltWheel {
  project::LockedPackage package;
  catalog::Publisher publisher;
};
// It is built, although its makers publish wheels.
struct NoPrebuiltWheel {
  ReleaseId release;
  std::string torch;
  std::optional<PrebuiltPair> nearest;
  std::optional<Reason> failed_check;  // They have one, and an earlier check found this in it.
  std::string outage;
};

using Any = std::variant<HeldBack, CudaBuildOnCpu, ReportedDriver, SdkDiffersFromWheel,
                         SdkOlderThanLoader, UnusedBuildSettings, UnusedMode, PrebuiltWheel,
                         NoPrebuiltWheel, index::UnknownExtra>;

}  // namespace remark

struct Resolution {
  project::Lockfile lock;
  std::vector<Rejection> passed_over;  // releases that are newer than the chosen ones
  std::vector<remark::Any> notes;
  std::vector<remark::Any> warnings;
};

}  // namespace sw::resolve
