// The kernels of kernels.cu that have barriers, in OpenCL C for PoCL. OpenCL's core has no shuffle.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels.hpp"

inline constexpr const char* opencl_source = R"(
kernel void tiled_product(global const float* a, global const float* b, global float* product,
                          int n) {
  local float a_tile[TILE][TILE];
  local float b_tile[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int row = get_group_id(1) * TILE + y, column = get_group_id(0) * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * n + column] = sum;
}

kernel void tree_sum(global const float* values, global float* sums, int n) {
  local float partial[BLOCK_SIZE];
  int t = get_local_id(0), i = get_global_id(0);
  partial[t] = i < n ? values[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
    if (t < width) partial[t] += partial[t + width];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}
)";

/// PoCL's CPU device. What it creates lasts as long as the process.
class Pocl {
 public:
  using Size = std::array<std::size_t, 2>;

  /// Empty where PoCL is not installed.
  static std::optional<Pocl> find() {
    cl_uint count = 0;
    if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return std::nullopt;
    std::vector<cl_platform_id> platforms(count);
    check(clGetPlatformIDs(count, platforms.data(), nullptr));
    for (auto* platform : platforms) {
      std::array<char, 256> name{};
      check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
      if (std::string(name.data()) == "Portable Computing Language") return Pocl(platform);
    }
    return std::nullopt;
  }

  /// A function that runs `name(arrays..., n)` and waits for it. The kernel works in the arrays
  /// themselves, as PoCL's CPU device copies no aligned memory that the host gives it.
  std::function<void()> launcher(const char* name, std::vector<std::span<float>> arrays, int n,
                                 Size threads, Size block) const {
    cl_int status = CL_SUCCESS;
    auto* kernel = clCreateKernel(program_, name, &status);
    check(status);
    cl_uint index = 0;
    for (const auto array : arrays) {
      auto* buffer =
          clCreateBuffer(context_, CL_MEM_USE_HOST_PTR, array.size_bytes(), array.data(), &status);
      check(status);
      check(clSetKernelArg(kernel, index++, sizeof buffer, &buffer));
    }
    check(clSetKernelArg(kernel, index, sizeof n, &n));
    return [=, queue = queue_] {
      check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, threads.data(), block.data(), 0,
                                   nullptr, nullptr));
      check(clFinish(queue));
    };
  }

 private:
  explicit Pocl(cl_platform_id platform) {
    cl_device_id device = nullptr;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status);
    queue_ = clCreateCommandQueue(context_, device, 0, &status);
    check(status);
    const char* source = opencl_source;
    program_ = clCreateProgramWithSource(context_, 1, &source, nullptr, &status);
    check(status);
    const auto options =
        "-DTILE=" + std::to_string(tile) + " -DBLOCK_SIZE=" + std::to_string(block_size);
    check(clBuildProgram(program_, 1, &device, options.c_str(), nullptr, nullptr));
  }

  static void check(cl_int status) {
    if (status != CL_SUCCESS) throw std::runtime_error("OpenCL's error " + std::to_string(status));
  }

  cl_context context_;
  cl_command_queue queue_;
  cl_program program_;
};
