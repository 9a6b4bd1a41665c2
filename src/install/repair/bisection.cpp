// Releases can be too old as well as too new, so the far end is not known to work, and bisection
// cannot start there. A working one is first sought around the guess, in steps that double.

#include "install/repair/bisection.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

namespace sw::install {
namespace {

struct Step {
  std::size_t place = 0;
  std::size_t origin = 0;  // is the place of the step before it on that side of the guess
};

// Each candidate comes at least once.
std::vector<Step> steps_around(std::size_t guess, std::size_t count) {
  std::vector<Step> steps = {{guess, guess}};
  const auto add = [&](std::size_t distance, std::size_t before) {
    steps.push_back({std::min(guess + distance, count - 1), std::min(guess + before, count - 1)});
    steps.push_back({guess - std::min(distance, guess), guess - std::min(before, guess)});
  };
  for (std::size_t distance = 1; distance < count; distance *= 2) {
    add(distance, distance / 2);
  }
  for (std::size_t distance = 1; distance < count; ++distance) {
    add(distance, distance);
  }
  return steps;
}

}  // namespace

std::optional<Boundary> find_boundary(std::size_t count, std::size_t first_guess,
                                      std::size_t patience,
                                      const std::function<Probe(std::size_t)>& probe) {
  if (count == 0) {
    return std::nullopt;
  }
  std::map<std::size_t, Probe> known;
  std::optional<Boundary> boundary;
  for (auto [place, origin] : steps_around(std::min(first_guess, count - 1), count)) {
    // A long step may pass over all that works and land among releases too old to install.
    Probe result = Probe::Unusable;
    while (!known.contains(place) && (result = known[place] = probe(place)) == Probe::Unusable) {
      place = std::midpoint(place, origin);
    }
    if (result == Probe::Works) {
      boundary = {.working = place};
      break;
    }
    if (result == Probe::TooCostly || (result == Probe::Fails && --patience == 0)) {
      break;
    }
  }
  if (!boundary) {
    return std::nullopt;
  }

  std::vector<std::size_t> open;
  for (std::size_t each = 0; each < boundary->working; ++each) {
    if (!known.contains(each)) {
      open.push_back(each);
    } else if (known.at(each) == Probe::Fails) {
      boundary->failing = each;
      open.clear();
    }
  }
  while (!open.empty()) {
    const auto middle = open.begin() + static_cast<std::ptrdiff_t>(open.size() / 2);
    switch (probe(*middle)) {
      case Probe::Works:
        boundary->working = *middle;
        open.erase(middle, open.end());
        break;
      case Probe::Fails:
        boundary->failing = *middle;
        open.erase(open.begin(), middle + 1);
        break;
      case Probe::Unusable:
        open.erase(middle);
        break;
      case Probe::TooCostly:
        return boundary;
    }
  }
  return boundary;
}

}  // namespace sw::install
