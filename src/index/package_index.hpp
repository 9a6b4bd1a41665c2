#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/uv/ties.hpp"
#include "python/metadata.hpp"

namespace sw::index {

// What the user's indexes offer, for any platform. A command has one, which reads each page and the
// metadata of each wheel once. It is safe to share between threads, and what it
// returns lives as long as it does.
class PackageIndex {
 public:
  struct Page {
    long status = 0;  // as in HTTP
    std::vector<IndexFile> files;
  };

  virtual ~PackageIndex() = default;

  // The files of each place that uv would take the package from, in the order that they are asked.
  // A page of links also has the files of other packages.
  virtual std::vector<std::span<const IndexFile>> listings(const std::string& name) = 0;
  // The package's page on one index, which need not be one of the user's.
  virtual const Page& page(const Url& index, const std::string& name) = 0;
  // Null unless the package is held to one index.
  virtual const TiedPackage* find_tie(const std::string& name) = 0;
  // Nothing if it cannot be had without downloading the wheel.
  virtual const std::optional<python::Metadata>& metadata(const net::Artifact& wheel) = 0;

  // These fetch side by side what is about to be asked for.
  virtual void prefetch_listings(const Strings& /*names*/) {}
  virtual void prefetch_metadata(const std::vector<net::Artifact>& /*wheels*/) {}
};

}  // namespace sw::index
