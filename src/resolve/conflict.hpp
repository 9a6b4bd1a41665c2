#pragma once

#include "resolve/fitness.hpp"

namespace sw {

// Why nothing fits: a short chain of reasons, and then what to change.
struct Conflict {
  Strings reasons;
  Strings hints;
  bool names_a_version = false;  // among the hints
};

// `as_requested` is the solution that ignores the GPU, if there is one; `account` is uv's own.
Conflict explain_conflict(const Problem& problem, const Catalog& catalog, PackageIndex& index,
                          Fitness& fitness, const Solution& as_requested,
                          const std::string& account);

}  // namespace sw
