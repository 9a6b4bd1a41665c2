#include "index/vendor_indexes.hpp"

#include <fmt/format.h>

namespace sw::index {
namespace {

Url index_of_variant(const catalog::Vendor& vendor, const std::string& variant) {
  return Url::parse(replace_all(vendor.index, "{variant}", variant));
}

Error vendor_unreachable(const catalog::Vendor& vendor, const std::string& name,
                         const std::string& variant, const std::string& cause) {
  const Url index = index_of_variant(vendor, variant);
  return fault(
      fmt::format("your index has no build of {} that fits, and its vendor's index cannot be "
                  "reached\n  wanted: {} from {}\n  cause: {}",
                  name, variant.empty() ? name : fmt::format("the {} build", variant),
                  index.display(), cause),
      fmt::format("allow connections to {}\n"
                  "or pass --no-vendor-indexes to choose only from your own indexes",
                  join_prose(concatenated({index.host()}, vendor.file_hosts))));
}

}  // namespace

const std::vector<Release>& VendorIndexes::releases(const std::string& name,
                                                    const std::string& variant) {
  const catalog::Vendor& vendor = *catalog_.vendor_of(name);
  const Url index = index_of_variant(vendor, variant);
  const std::string key = index.address() + " " + name;
  if (listings_.contains(key)) {
    return listings_.at(key);
  }
  reporter_.status(fmt::format("Asking {} for {}", index.display(), name));
  PlatformIndex::Listing listing;
  try {
    listing = index_.list(index, name);
  } catch (const Error& cause) {
    throw vendor_unreachable(vendor, name, variant, cause.what());
  }
  const Error refusal =
      vendor_unreachable(vendor, name, variant, fmt::format("HTTP {}", listing.status));
  if (listing.status == 200 || listing.status == 404) {
    reached_.push_back(vendor.name);
  } else if (listing.status == 403) {
    refusals_.try_emplace(vendor.name, refusal);
  } else {
    throw Error(refusal);
  }
  return listings_[key] = listing.releases;
}

std::optional<net::Artifact> VendorIndexes::find_wheel(const std::string& name,
                                                       const python::Version& build) {
  const catalog::PackageFacts* facts = catalog_.package(name);
  const python::Version plain = build.without_local();
  const bool may_lack_suffix =
      facts != nullptr && facts->hides_variant(plain, index_.platform().arch);
  for (const auto& release : releases(name, build.local())) {
    if ((release.version == build || (may_lack_suffix && release.version == plain)) &&
        release.wheel) {
      return release.wheel;
    }
  }
  reporter_.note(fmt::format("the vendor has no {} {} for this target", name, build.text()));
  return std::nullopt;
}

void VendorIndexes::require_reached() const {
  for (const auto& [vendor, refusal] : refusals_) {
    if (!contains(reached_, vendor)) {
      throw Error(refusal);
    }
  }
}

}  // namespace sw::index
