#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "net/artifact.hpp"
#include "project/indexes.hpp"

namespace sw::index {

// A file as an index lists it.
struct IndexFile {
  net::Artifact artifact;
  std::string requires_python;
  bool yanked = false;
  bool has_metadata_file = false;  // PEP 658
  std::string upload_time;
};

// A package that is held to one index, with what that index has of it.
struct TiedPackage {
  enum class Reason {
    Stated,   // by a manifest or by [tool.uv.sources]
    Earlier,  // it came from there
    Vendor,   // the index is its vendor's, and was given as an extra index
    Current,  // the settings lead there, and an index of the earlier lock would be asked before it
  };

  Reason reason = Reason::Stated;
  project::UsedIndex index;
  std::vector<IndexFile> files;
  Strings constraints;  // rule out the releases that uv would also find elsewhere
  std::string failure;  // why the index could not be read
  bool allows_vendor_builds = false;
  bool is_found_there = false;  // by uv itself, which then needs no copy and can use its cache
};

// By the package's name.
using TiedPackages = std::map<std::string, TiedPackage>;

// uv can tie only a direct requirement to an index. So it is handed a copy of the page of each tied
// package, in an index on disk that comes before all others. Any call may contact the indexes,
// and come from any thread.
class IndexTies {
 public:
  virtual ~IndexTies() = default;

  // For a solve of these requirements.
  virtual TiedPackages for_requests(const Strings& names) = 0;
  // Null unless the package is held to one index.
  virtual const TiedPackage* find_tie(const std::string& name) = 0;
  // For a solve or an install of these build requirements.
  virtual TiedPackages for_building(const Strings& names) = 0;
  // Ties those of these packages that uv would take from the wrong place, such as the ones that a
  // vendor's extra index serves. Returns whether any is new.
  virtual bool add_packages(const Strings& names) = 0;
  // Adds the indexes that are still in use, though no longer given.
  virtual project::IndexChoice with_remembered_indexes(project::IndexChoice choice) = 0;
};

}  // namespace sw::index
