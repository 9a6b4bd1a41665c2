#include "index/upload_times.hpp"

#include <algorithm>

#include "index/listings.hpp"

namespace sw::index {

const std::string& UploadTimes::of(const std::string& name, const python::Version& version) {
  const auto [times, is_new] = times_.try_emplace(name);
  if (is_new) {
    for (const auto& files : index_.listings(name)) {
      for (const IndexFile& file : files) {
        const auto of_file = version_of_file(file.artifact.file_name, name);
        if (of_file && !file.upload_time.empty()) {
          std::string& first = times->second[of_file->without_local()];
          first = first.empty() ? file.upload_time : std::min(first, file.upload_time);
        }
      }
    }
  }
  return times->second[version.without_local()];
}

const Release* UploadTimes::newest_at(const std::string& time, const std::string& name,
                                      const std::vector<const Release*>& releases) {
  const Release* oldest = nullptr;
  for (const Release* release : releases) {
    const std::string& its = of(name, release->version);
    if (time.empty() || its.empty()) {
      continue;
    }
    if (its <= time) {
      return release;
    }
    oldest = release;
  }
  return oldest;
}

}  // namespace sw::index
