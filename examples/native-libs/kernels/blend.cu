__global__ void blend_kernel(float* values, const float* goals, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    values[i] = (values[i] + goals[i]) / 2;
  }
}

// False if there is no GPU to do it on.
bool blend_on_gpu(float* values, const float* goals, int count) {
  const size_t bytes = count * sizeof(float);
  float* both = nullptr;
  if (cudaMalloc(&both, 2 * bytes) != cudaSuccess) {
    return false;
  }
  cudaMemcpy(both, values, bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(both + count, goals, bytes, cudaMemcpyHostToDevice);
  blend_kernel<<<(count + 255) / 256, 256>>>(both, both + count, count);
  const bool done = cudaGetLastError() == cudaSuccess &&
                    cudaMemcpy(values, both, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
  cudaFree(both);
  return done;
}
