#include "solver.hpp"

#include <kernels.hpp>

Array approach(const Array& goals) {
  Array values(goals.size());
  for (int step = 0; step < SOLVER_STEPS; ++step) {
    blend(values, goals);
  }
  return values;
}
