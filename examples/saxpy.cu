// A program with a kernel, and not a line about gpushim. Only its link changes:
//
//   nvcc -c saxpy.cu && c++ saxpy.o $(pkg-config --libs gpushim-cudart)
#include <cstdio>
#include <numeric>
#include <vector>

__global__ void saxpy(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

cudaError_t on_gpu(float a, const std::vector<float>& x, std::vector<float>& y) {
  const int count = static_cast<int>(x.size());
  const size_t size = x.size() * sizeof(float);
  float* both = nullptr;
  if (const auto status = cudaMalloc(&both, 2 * size); status != cudaSuccess) return status;
  cudaMemcpy(both, x.data(), size, cudaMemcpyHostToDevice);
  cudaMemcpy(both + count, y.data(), size, cudaMemcpyHostToDevice);
  saxpy<<<(count + 255) / 256, 256>>>(count, a, both, both + count);
  auto status = cudaGetLastError();
  if (status == cudaSuccess)
    status = cudaMemcpy(y.data(), both + count, size, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return status;
}

int main() {
  std::vector<float> x(1024), y(1024, 3);
  std::iota(x.begin(), x.end(), 0.0F);
  if (const auto status = on_gpu(4, x, y); status == cudaSuccess) {
    std::puts("The kernel ran.");
  } else {
    std::printf("Using the CPU: %s\n", cudaGetErrorString(status));
    for (size_t i = 0; i < x.size(); ++i) y[i] += 4 * x[i];
  }
  std::printf("sum = %.0f\n", std::accumulate(y.begin(), y.end(), 0.0));
}
