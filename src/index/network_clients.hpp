#pragma once

#include <filesystem>
#include <memory>

#include "cache/cache.hpp"
#include "cache/team/team_settings.hpp"
#include "index/configured_requests.hpp"
#include "index/package_index.hpp"
#include "index/prebuilt/published_wheels.hpp"
#include "index/routing/index_router.hpp"
#include "index/uv/uv.hpp"
#include "net/http.hpp"
#include "project/requests.hpp"
#include "util/reporter.hpp"

namespace sw::index {

// What the command line says about where packages come from.
struct SourceOptions {
  cache::Cache cache;
  project::IndexChoice indexes;
  bool vendor_indexes = true;
  bool offline = false;
  cache::TeamCacheSettings team;
  project::IndexChoice project_indexes;  // from the [tool.uv] of a pyproject.toml that was named
  std::vector<catalog::Vendor> vendors;
  std::vector<project::UvConfigTable> uv_tables;  // of the pyproject.toml files that were named
  std::shared_ptr<ConfiguredRequests> configured;
};

// The ways out to the indexes, under the user's settings. Making them contacts nothing.
struct NetworkClients {
  net::Http http;
  Uv uv;
  std::shared_ptr<IndexRouter> router;
  std::shared_ptr<PackageIndex> index;
  std::shared_ptr<PublishedWheels> published;

  // The URLs among `requirements` lend their credentials to the downloads, and the local projects
  // among them their ties to indexes.
  static NetworkClients open(const SourceOptions& options, Reporter& reporter,
                             const std::filesystem::path& python,
                             const std::vector<python::Requirement>& requirements = {});
};

}  // namespace sw::index
