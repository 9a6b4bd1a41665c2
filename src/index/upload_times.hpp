#pragma once

#include <map>
#include <string>
#include <vector>

#include "index/platform_index.hpp"

namespace sw::index {

// When releases came out. A time is in UTC and in ISO 8601, so times sort as their texts do.
class UploadTimes {
 public:
  explicit UploadTimes(PackageIndex& index) : index_(index) {}

  // Returns the time of its first file. It is empty if the indexes do not say.
  const std::string& of(const std::string& name, const python::Version& version);
  // Returns the first of `releases` that was out at `time`, or else the last. They go from newest
  // to oldest. It is null if no time is known.
  const Release* newest_at(const std::string& time, const std::string& name,
                           const std::vector<const Release*>& releases);

 private:
  PackageIndex& index_;
  std::map<std::string, std::map<python::Version, std::string>> times_;
};

}  // namespace sw::index
