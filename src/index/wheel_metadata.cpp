#include "index/wheel_metadata.hpp"

#include <algorithm>

#include "archive/zip_reader.hpp"
#include "index/remote_wheel.hpp"
#include "python/wheel_layout.hpp"

namespace sw::index {
namespace {

// As a rule, one such block holds the directory, or METADATA with its header.
constexpr std::uint64_t kRemoteBlock = std::uint64_t{128} << 10;

std::string metadata_in(const archive::ZipReader& archive) {
  const std::string info =
      python::find_dist_info(python::metadata_paths(archive.members()), archive.name());
  return archive.read(*archive.find(info + "/METADATA"));
}

std::optional<std::string> metadata_beside(const Url& wheel, const net::Http& http) {
  std::string address = wheel.address();
  address.insert(std::min(address.find('?'), address.size()), ".metadata");
  net::Page page = http.get(Url::parse(address).with_user(wheel.user(), wheel.password()));
  // Some servers answer every address, with a page of their own.
  if (page.status != 200 || !contains(to_lower(page.body), "metadata-version:")) {
    return std::nullopt;
  }
  return std::move(page.body);
}

}  // namespace

std::optional<std::string> read_wheel_metadata(const net::Artifact& wheel, const net::Http& http) {
  if (const auto path = wheel.url.local_path()) {
    return metadata_in(archive::ZipReader(*path));
  }
  if (auto metadata = metadata_beside(wheel.url, http)) {
    return metadata;
  }
  const auto archive = open_remote_wheel(wheel, http, kRemoteBlock);
  return archive ? std::optional(metadata_in(*archive)) : std::nullopt;
}

}  // namespace sw::index
