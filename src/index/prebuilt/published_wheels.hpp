#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/publisher.hpp"
#include "index/page_cache.hpp"
#include "index/prebuilt/build_label.hpp"
#include "python/wheel_name.hpp"

namespace sw::index {

struct PublishedWheel {
  python::Version version;  // with its label
  net::Artifact file;       // It has a hash only if its publisher lists one.
};

struct WheelQuery {
  std::string package;
  // These are looked for where a publisher has no list of its files.
  std::vector<python::Version> releases;
  python::WheelPlatform platform;
  TorchBuild torch;
  Strings variants;  // the values of {variant} that would do, such as "cu128", the best first
};

struct PublisherListing {
  std::vector<net::Artifact> files;  // of any package
  std::vector<Url> pages;            // that were asked for
  bool has_page = false;             // whether one of them exists
};

// Asks the publishers of prebuilt extensions, each about a thing once. It is safe to share between
// threads.
class PublishedWheels {
 public:
  PublishedWheels(net::NetworkSettings settings, const cache::Cache& cache);

  // Returns the wheels whose tags and labels fit: the newest release first, and of each release the
  // best first. Throws if the publisher cannot be reached.
  std::vector<PublishedWheel> find(const catalog::Publisher& publisher, const WheelQuery& query);
  // Only for a publisher who has a list of files.
  PublisherListing listing(const catalog::Publisher& publisher, const WheelQuery& query);
  // Returns nothing if it cannot be had without downloading the wheel.
  const std::optional<python::Metadata>& metadata(const net::Artifact& wheel);

 private:
  bool exists(const net::Artifact& file);

  net::Http http_;
  PageCache pages_;
  std::mutex mutex_;
  std::map<std::string, bool> probed_;    // by address
  std::map<std::string, Error> outages_;  // by the publisher's name
};

}  // namespace sw::index
