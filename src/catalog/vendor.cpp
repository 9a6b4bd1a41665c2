#include "catalog/vendor.hpp"

#include <algorithm>

namespace sw::catalog {
namespace {

// What all variants of the index have in common, with a slash at its end.
std::string vendor_index_root(const std::string& index) {
  const auto variant = index.find("{variant}");
  const std::string root = index.substr(0, variant);
  return root.ends_with('/') || variant != std::string::npos ? root : root + "/";
}

}  // namespace

void Vendor::add(const TomlValue& table) {
  table.allow_only({"index", "file-hosts", "packages", "also-publishes", "placeholders",
                    "placeholder-backends", "source"});
  if (const auto stated = table.find("index")) {
    index = stated->text();
    known_indexes.push_back(index);
  }
  if (table.find("index") || table.find("file-hosts")) {
    file_hosts = table.texts_at("file-hosts");
  }
  packages = table.find("packages") ? table.texts_at("packages") : packages;
  append(also_publishes, table.texts_at("also-publishes"));
  append(placeholders, table.texts_at("placeholders"));
  append(placeholder_backends, table.texts_at("placeholder-backends"));
}

bool Vendor::publishes(const std::string& package) const {
  return matches_any_glob(packages, package) || matches_any_glob(also_publishes, package);
}

bool Vendor::has_index_at(const Url& url) const {
  const std::string location = vendor_index_root(url.display());
  return std::ranges::any_of(known_indexes, [&](const std::string& each) {
    return location == vendor_index_root(each) || location == vendor_index_root(each) + "simple/" ||
           matches_glob(vendor_index_root(replace_all(each, "{variant}", "*")), location);
  });
}

bool Vendor::is_on_its_host(const Url& url) const {
  return contains(file_hosts, url.host()) ||
         (!index.empty() &&
          Url::parse(replace_all(index, "{variant}", "")).origin() == url.origin());
}

}  // namespace sw::catalog
