#pragma once

#include "resolve/resolution.hpp"
#include "resolve/series_search.hpp"

namespace sw::resolve {

// All of a resolution but its files: the CUDA series, the driver that it needs, and what was passed
// over.
Resolution summarise(const Resolving& with, const SeriesSearch& search, const Baseline& baseline);

}  // namespace sw::resolve
