#pragma once

#include "cache/cache.hpp"
#include "catalog/catalog.hpp"
#include "index/package_index.hpp"
#include "index/solver.hpp"
#include "util/reporter.hpp"

namespace sw::build {
class BuildEngine;
}
namespace sw::index {
class IndexRouter;
class PublishedWheels;
}  // namespace sw::index

namespace sw::resolve {

// What it takes to choose among the releases on indexes. Unit tests give fakes for all of it.
struct SolveServices {
  const catalog::Catalog& catalog;
  const index::Solver& solver;
  index::PackageIndex& index;
  const cache::Cache& cache;
  Reporter& reporter;
};

// What a whole resolution borrows from its command.
struct ResolveServices : SolveServices {
  index::IndexRouter& router;
  build::BuildEngine& engine;  // fetches sources, and asks their backends for metadata
  index::PublishedWheels& published;
};

}  // namespace sw::resolve
