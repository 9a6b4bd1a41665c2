#include "index/configured_index.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "index/listings.hpp"
#include "project/sdk.hpp"
#include "util/workers.hpp"

namespace sw::index {

const PackageIndex::Page& ConfiguredIndex::page(const Url& index, const std::string& name) {
  return pages_->page(project::url_in_folder(index, name + "/"));
}

std::vector<std::span<const IndexFile>> ConfiguredIndex::listings(const std::string& name) {
  if (const TiedPackage* tie = find_tie(name)) {
    return {tie->files};
  }
  const std::vector<Url> indexes = uv_.indexes();
  std::vector<std::span<const IndexFile>> found;
  for (const auto& links : uv_.find_links()) {
    found.emplace_back(pages_->page(links).files);
  }
  const auto is_of_package = [&](const IndexFile& file) {
    return version_of_file(file.artifact.file_name, name).has_value();
  };
  for (const auto& index : indexes) {
    const auto& [status, files] = page(index, name);
    // Where uv minds a 403, it says so itself.
    if (status != kPageFound && status != kPageAbsent && status != kPageForbidden) {
      throw fault(fmt::format("{} answered HTTP {} for {}", index.display(), status, name),
                  "check the index's address, and the credentials in its URL or in netrc");
    }
    found.emplace_back(files);
    // As in uv, the first index that knows the name is the only one asked.
    if (!uv_.merges_indexes() && std::ranges::any_of(files, is_of_package)) {
      break;
    }
  }
  return found;
}

const std::optional<python::Metadata>& ConfiguredIndex::metadata(const net::Artifact& wheel) {
  return pages_->metadata(wheel);
}

void ConfiguredIndex::prefetch_listings(const Strings& names) {
  parallel_for(names.size(), [&](std::size_t i) { listings(names[i]); }, kIndexLookups);
}

void ConfiguredIndex::prefetch_metadata(const std::vector<net::Artifact>& wheels) {
  std::vector<net::Artifact> missing = wheels;
  std::erase_if(missing, [&](const net::Artifact& wheel) { return pages_->has_metadata(wheel); });
  parallel_for(missing.size(), [&](std::size_t i) { metadata(missing[i]); }, kIndexLookups);
}

}  // namespace sw::index
