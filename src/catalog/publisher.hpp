#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "catalog/catalog.hpp"

namespace sw::catalog {

// The framework for each of whose builds publishers make a wheel of an extension.
inline const std::string kPrebuiltFramework = "torch";

// Someone who publishes prebuilt extensions away from the package index.
struct Publisher {
  enum class Layout {
    Index,  // a simple index
    Links,  // a page of links
    File,   // no list at all, but addresses that follow a pattern
  };

  // The word by which users name a package's makers, whatever their table is called.
  static constexpr const char* kMakers = "makers";

  std::string name;
  std::string title;
  bool is_makers = false;
  Strings packages;
  Layout layout = Layout::Index;
  std::string address;  // with placeholders such as {torch}
  // What {cuda} stands for in these releases. In all others it is the major.
  std::vector<std::pair<python::Specifier, Strings>> cuda_labels;

  // What follows `--from PACKAGE=`.
  std::string word() const { return is_makers ? kMakers : name; }
  // "its makers (PyG)", "a third party (Astral)".
  std::string display() const;
};

std::vector<Publisher> all_publishers(const Catalog& catalog);
// Those that have wheels of this package, in the order of the catalog.
std::vector<Publisher> publishers_of(const std::string& package, const Catalog& catalog);
// By its name or its word. A project's makers outrank the built-in ones.
std::optional<Publisher> find_publisher(const std::string& package, const std::string& name,
                                        const Catalog& catalog);

}  // namespace sw::catalog
