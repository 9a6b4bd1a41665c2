#pragma once

#include <optional>
#include <string>
#include <vector>

#include "index/prebuilt/published_wheels.hpp"
#include "resolve/fitness.hpp"
#include "resolve/services.hpp"

namespace sw::resolve {

// Finds what a publisher has for the torch of a lock, or for another torch that fits the target.
class WheelSearch {
 public:
  enum class OtherTorch {
    Older,         // than the lock's
    OlderAllowed,  // and the requests allow it
    Any,
  };

  WheelSearch(const Problem& problem, ResolveServices services);

  // Returns nothing if the lock has no torch, or one that publishers do not build for.
  std::optional<index::TorchBuild> torch_of(const project::Lockfile& lock);

  // These throw if the publisher cannot be reached. The first has only wheels of `release`, and the
  // second those of any release that the requests allow. The best is first.
  std::vector<index::PublishedWheel> wheels_of(const ReleaseId& release,
                                               const catalog::Publisher& publisher,
                                               const index::TorchBuild& torch);
  std::vector<index::PublishedWheel> allowed_wheels(const std::string& name,
                                                    const catalog::Publisher& publisher,
                                                    const index::TorchBuild& torch);

  // All that the publisher lists for that torch, whether or not it fits.
  index::PublisherListing listing_of(const std::string& name, const catalog::Publisher& publisher,
                                     const index::TorchBuild& torch) const;

  // Returns the newest other minor release of torch that has an allowed wheel.
  std::optional<PrebuiltPair> newest_pair(const std::string& name,
                                          const catalog::Publisher& publisher, OtherTorch among,
                                          const python::Version& present);

  // This is false for a package that the user has tied to an index.
  bool allows_other_hosts(const std::string& name) const {
    return index_.allows_vendor_builds(name);
  }
  index::PlatformIndex& index() { return index_; }

 private:
  Strings variants_for(const index::TorchBuild& torch) const;
  std::vector<index::PublishedWheel> find(const std::string& name,
                                          std::vector<python::Version> releases,
                                          const catalog::Publisher& publisher,
                                          const index::TorchBuild& torch) const;

  const Problem& problem_;
  ResolveServices services_;
  index::PlatformIndex index_;
  KnownIncompatibilities memory_;
  Fitness fitness_;
};

}  // namespace sw::resolve
