#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "resolve/fit.hpp"
#include "resolve/resolution.hpp"

namespace sw::resolve {

// The CUDA series that a resolution may end on, and what speaks for one of them.
struct SeriesOptions {
  std::vector<SeriesFilter> allowed;  // newest first
  SeriesFilter of_stack;              // of what is already settled; its cuDNN is 0 if that is open
  SeriesFilter earlier;               // of the lock that this one follows
};

// Is given series that are favoured equally, newest first. Nothing if none of them will do.
using SeriesAttempt = std::function<std::optional<Resolution>(const std::vector<SeriesFilter>&)>;

// The one loop over CUDA series, for frameworks and for SDKs. It tries the series of the stack,
// then the earlier one, then the catalog's default major unless the driver is known, and then the
// others, until an attempt gives a resolution.
std::optional<Resolution> search_series(const SeriesOptions& options, const target::Target& target,
                                        const catalog::Catalog& catalog,
                                        const SeriesAttempt& attempt);

}  // namespace sw::resolve
