// A kernel and its test, with not a line about gpushim. The status is 0 if the result is right.
#include <cstdio>

constexpr int count = 100000, bins = 256;
__managed__ unsigned char values[count];
__managed__ unsigned totals[bins];

__global__ void histogram() {
  __shared__ unsigned own[bins];
  own[threadIdx.x] = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&own[values[i]], 1);
  __syncthreads();
  atomicAdd(&totals[threadIdx.x], own[threadIdx.x]);
}

int fail(cudaError_t status) {
  std::printf("failed: %s\n", cudaGetErrorString(status));
  return 1;
}

int main() {
  cudaDeviceProp device{};
  if (const auto status = cudaGetDeviceProperties(&device, 0); status != cudaSuccess)
    return fail(status);
  unsigned expected[bins] = {};
  for (int i = 0; i < count; ++i) ++expected[values[i] = i / 7 % bins];

  histogram<<<(count + bins - 1) / bins, bins>>>();
  cudaDeviceSynchronize();
  if (const auto status = cudaGetLastError(); status != cudaSuccess) return fail(status);
  int wrong = 0;
  for (int bin = 0; bin < bins; ++bin) wrong += totals[bin] != expected[bin];
  std::printf("%d wrong bins, on %s\n", wrong, device.name);
  return wrong == 0 ? 0 : 1;
}
