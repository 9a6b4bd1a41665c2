#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "index/platform_index.hpp"
#include "util/reporter.hpp"

namespace sw::index {

// The vendors' own indexes. uv is never pointed at one: it is handed the single wheels chosen
// here, so nothing but a vendor's own packages can come from it.
class VendorIndexes {
 public:
  VendorIndexes(const catalog::Catalog& catalog, const PlatformIndex& index, Reporter& reporter)
      : catalog_(catalog), index_(index), reporter_(reporter) {}

  // Contacts the vendor of `name`. Throws if it cannot be reached.
  const std::vector<Release>& releases(const std::string& name, const std::string& variant);
  // `build` carries the variant as its suffix, even if the wheel has none.
  std::optional<net::Artifact> find_wheel(const std::string& name, const python::Version& build);

  // A 403 may mean "no such build" or "this host is blocked". It counts as blocked, and this
  // throws, unless the vendor has answered some other request.
  void require_reached() const;

 private:
  const catalog::Catalog& catalog_;
  const PlatformIndex& index_;
  Reporter& reporter_;
  std::map<std::string, std::vector<Release>> listings_;
  Strings reached_;
  std::map<std::string, Error> refusals_;
};

}  // namespace sw::index
