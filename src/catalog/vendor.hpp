#pragma once

#include <string>

#include "util/toml.hpp"
#include "util/url.hpp"

namespace sw::catalog {

// Someone who publishes builds on an index of their own.
struct Vendor {
  std::string name;
  std::string index;   // may hold "{variant}"
  Strings file_hosts;  // the other hosts to which its pages link
  Strings packages;    // patterns for those that we look for there
  // Patterns for the others that its index serves when a user gives that as an extra index.
  Strings also_publishes;
  // Packages whose sdists on the usual index only fetch the real files from the vendor.
  Strings placeholders;
  Strings placeholder_backends;  // the build backends of such sdists
  Strings known_indexes;         // `index`, and those that a catalog file has replaced

  // Lays a catalog's table over what is known.
  void add(const TomlValue& table);

  bool publishes(const std::string& package) const;
  bool has_index_at(const Url& url) const;
  bool is_on_its_host(const Url& url) const;
};

}  // namespace sw::catalog
