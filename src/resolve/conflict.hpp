#pragma once

// Why nothing fits and what to change, as data. explain/conflicts.cpp has the sentences.

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "index/solver.hpp"
#include "resolve/reason.hpp"
#include "target/target.hpp"

namespace sw::resolve {
namespace conflict {

struct SeriesOfRequest {
  std::string request;
  std::vector<catalog::CudaSeries> series;  // for which it has a build that fits
};

// The requirements contradict each other, or the solver knows why better than we do.
struct Unsatisfiable {
  Strings steps;
};
// The target rules out every CUDA series, for these reasons.
struct NoSeries {
  std::vector<Reason> reasons;
};
// No release of a request fits, whatever else is asked for.
struct UnfitRequest {
  python::Requirement request;
  std::vector<Rejection> ends;  // its newest release, and its oldest if it has several
};
// The same, with every release's reason.
struct NoRelease {
  std::string request;
  std::vector<Rejection> releases;
};
// Each request fits, but they have no CUDA series in common.
struct SplitSeries {
  std::vector<SeriesOfRequest> requests;
};
// A package that does not fit is brought in by another.
struct UnfitDependency {
  std::vector<project::LockedPackage> dependents;  // each needs the next; the first is requested
  Rejection release;
};
// The newest release of a package rules a pin out, and no older release will do either.
struct BlockedPin {
  python::Requirement pin;
  ReleaseId dependent;
  python::Requirement demand;
};

// No known release of an SDK meets the request.
struct UnknownSdk {
  std::string request;
};
// Every release of an SDK is for another CUDA or cuDNN than the target asks for.
struct NoSdkForCuda {
  std::string request;
  std::vector<Rejection> releases;
};
struct SdkClashesWithStack {
  std::string request;
  std::vector<Rejection> releases;
};
struct SplitSdkSeries {
  std::vector<SeriesOfRequest> requests;
};
// Externally installed packages hold the stack to another series than the one that is being tried.
struct FixedOnOtherSeries {
  catalog::CudaSeries series;
};

using Any = std::variant<Unsatisfiable, NoSeries, UnfitRequest, NoRelease, SplitSeries,
                         UnfitDependency, BlockedPin, UnknownSdk, NoSdkForCuda, SdkClashesWithStack,
                         SplitSdkSeries, FixedOnOtherSeries>;

}  // namespace conflict

namespace hint {

struct FromSolver {
  std::string sentence;
};
struct NewerDriver {
  python::Version driver;
  std::optional<ReleaseId> release;  // that would then work
};
struct NearestRelease {
  ReleaseId release;
  python::Version build;  // differs from the release if it is a vendor's
  bool is_newer = false;
  bool is_certain = false;  // the catalog knows it, and no check has rejected its package
};
struct OtherPin {
  python::Requirement request;
  python::Version version;
};
struct VendorHasBuild {
  ReleaseId build;
};
struct NameExternalPackage {
  ReleaseId installed;
};
struct KnownSdkReleases {
  std::string sdk;
  Strings versions;
};
struct RunCompat {
  std::string package;
};
// These need no details.
enum class Plain {
  VendorIndexesOff,
  TargetForOldestGpus,
  TargetForEachGpu,
  DropCudaRequest,
  CheckIndex,
  ChooseCuda,
  LoosenEitherSide,
  LoosenOrChooseCuda,
  NameExternalPackages,
};

using Any = std::variant<FromSolver, NewerDriver, NearestRelease, OtherPin, VendorHasBuild,
                         NameExternalPackage, KnownSdkReleases, RunCompat, Plain>;

}  // namespace hint

struct Conflict {
  conflict::Any cause;
  std::vector<hint::Any> hints;
  Strings packages;            // that it is about
  bool lacks_package = false;  // no index has one of them at all

  template <typename Hint>
  bool has_hint() const {
    return std::ranges::any_of(
        hints, [](const hint::Any& each) { return std::holds_alternative<Hint>(each); });
  }
};

// How a conflict leaves the resolver. Its message and hint are the conflict in words.
class ConflictError : public index::Unresolvable {
 public:
  ConflictError(Conflict conflict, const target::Target& target);

  const Conflict& conflict() const { return conflict_; }

 private:
  Conflict conflict_;
};

// Changes the error in place, so that it keeps its type when it is thrown again.
inline void set_hints(Error& error, const Strings& hints) {
  error = Error(error.kind(), error.what(), join(hints, "\n"));
}

}  // namespace sw::resolve
