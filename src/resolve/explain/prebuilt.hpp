#pragma once

#include <optional>
#include <string>

#include "catalog/publisher.hpp"
#include "index/prebuilt/published_wheels.hpp"
#include "resolve/resolution.hpp"

// The words for prebuilt extensions. `has_source` says whether a build would be a way out.

namespace sw::resolve {

// Says who built the wheel. A lock may name a publisher that this catalog lacks.
std::string describe_prebuilt(const project::LockedPackage& package,
                              const std::optional<catalog::Publisher>& publisher);
std::string describe_lack(const remark::NoPrebuiltWheel& lack);
// Tells whose wheels would spare a build.
std::string advice_on_publishers(const std::string& package,
                                 const std::vector<catalog::Publisher>& publishers);
std::string hint_on_held_torch(const cause::NoPrebuiltWheel& cause);

Error no_wheel_for_torch(const std::string& package, const catalog::Publisher& publisher,
                         const std::string& torch, const std::optional<PrebuiltPair>& nearest,
                         const index::PublisherListing& listing, bool has_source);
Error no_wheel_for_own_torch(const std::string& package, const catalog::Publisher& publisher,
                             bool has_source);
Error publisher_not_in_catalog(const std::string& package, const catalog::Publisher& publisher,
                               bool has_source);
Error publisher_unreachable(const std::string& package, const catalog::Publisher& publisher,
                            const Error& cause, bool has_source);

}  // namespace sw::resolve
