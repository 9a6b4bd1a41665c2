#include "kernels.hpp"

bool blend_on_gpu(float* values, const float* goals, int count);

void blend(Array& values, const Array& goals) {
#ifdef USE_CUDA
  if (blend_on_gpu(values.data(), goals.data(), static_cast<int>(values.size()))) {
    return;
  }
#endif
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (values[i] + goals[i]) / 2;
  }
}
