// Kernels as a textbook writes them. This is also the small file whose build is timed.
#include <cstdio>
#include <cstdlib>

#include "kernels.hpp"

__global__ void empty() {}

__global__ void add(const float* a, const float* b, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

__global__ void grid_stride_add(const float* a, const float* b, float* sum, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum[i] = a[i] + b[i];
}

__global__ void tiled_product(const float* a, const float* b, float* product, int n) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  product[row * n + column] = sum;
}

__global__ void tree_sum(const float* values, float* sums, int n) {
  __shared__ float partial[block_size];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  partial[t] = i < n ? values[i] : 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__device__ float warp_sum(float value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void shuffle_sum(const float* values, float* sums, int n) {
  __shared__ float of_warp[32];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  float value = warp_sum(i < n ? values[i] : 0);
  if (lane == 0) of_warp[warp] = value;
  __syncthreads();
  if (warp == 0) {
    value = warp_sum(lane < blockDim.x / warpSize ? of_warp[lane] : 0);
    if (lane == 0) sums[blockIdx.x] = value;
  }
}

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

int blocks_for(int n) { return (n + block_size - 1) / block_size; }

}  // namespace

float* allocate_floats(int count) {
  float* start = nullptr;
  check(cudaMallocManaged(&start, count * sizeof(float)));
  return start;
}

void launch_empty() {
  empty<<<1, block_size>>>();
  finish();
}

void launch_add(const float* a, const float* b, float* sum, int n) {
  add<<<blocks_for(n), block_size>>>(a, b, sum, n);
  finish();
}

void launch_grid_stride_add(const float* a, const float* b, float* sum, int n) {
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  grid_stride_add<<<32 * multiprocessors, block_size>>>(a, b, sum, n);
  finish();
}

void launch_tiled_product(const float* a, const float* b, float* product, int n) {
  tiled_product<<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(a, b, product, n);
  finish();
}

void launch_tree_sum(const float* values, float* sums, int n) {
  tree_sum<<<blocks_for(n), block_size>>>(values, sums, n);
  finish();
}

void launch_shuffle_sum(const float* values, float* sums, int n) {
  shuffle_sum<<<blocks_for(n), block_size>>>(values, sums, n);
  finish();
}
