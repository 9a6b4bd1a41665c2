#pragma once

#include "catalog/catalog.hpp"
#include "index/package_index.hpp"
#include "resolve/problem.hpp"

namespace sw::resolve {

// Fetches the pages that it will probably take to judge uv's answer, and so is meant to run while
// uv solves. They are those of the GPU packages that are requested or locked, and of the GPU
// packages that the likeliest release of each requires. A wrong guess changes no result.
void prefetch_gpu_packages(const Problem& problem, const catalog::Catalog& catalog,
                           index::PackageIndex& packages);

}  // namespace sw::resolve
