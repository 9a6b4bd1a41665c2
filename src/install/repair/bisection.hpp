#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace sw::install {

enum class Probe {
  Works,
  Fails,
  Unusable,   // It cannot be installed here, which says nothing of its neighbours.
  TooCostly,  // The search has to end with what it knows.
};

struct Boundary {
  std::size_t working = 0;
  std::optional<std::size_t> failing;  // is the nearest before it that was seen to fail
};

// The candidates are numbered from the one next to a release that fails. This returns the first
// that works, if those that work lie together, and probes none twice. It gives up after `patience`
// failures with no success.
std::optional<Boundary> find_boundary(std::size_t count, std::size_t first_guess,
                                      std::size_t patience,
                                      const std::function<Probe(std::size_t)>& probe);

}  // namespace sw::install
