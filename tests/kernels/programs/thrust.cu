// Thrust's algorithms and CUB's primitives, against the standard library's.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <numeric>

#include "check.hpp"

using Ints = std::vector<int>;
using DeviceInts = thrust::device_vector<int>;

/// From one element to enough for many blocks, which makes the algorithms take other paths.
static std::vector<Ints> inputs() {
  std::vector<Ints> all;
  for (const int size : {1, random_int(2, 300), random_int(3000, 9000), random_int(60000, 70000)}) {
    for (int& value : all.emplace_back(size)) value = random_int(-1000, 1000);
  }
  return all;
}

static void compare(const DeviceInts& on_device, const Ints& expected) {
  Ints found(on_device.size());
  thrust::copy(on_device.begin(), on_device.end(), found.begin());
  EQUAL(found.size(), expected.size());
  context = text(" (of ", found.size(), " elements)");
  for (size_t i = 0; i < found.size(); ++i) EQUAL(found[i], expected[i]);
}

CASE(sort) {
  for (Ints& in : inputs()) {
    DeviceInts values = in;
    thrust::sort(values.begin(), values.end());
    std::sort(in.begin(), in.end());
    compare(values, in);
  }
}

struct ByMagnitude {
  __host__ __device__ bool operator()(int a, int b) const { return a * a < b * b; }
};

// A comparison of the user's own makes it a merge sort, where the plain one is a radix sort.
CASE(stable_sort_by_key) {
  for (Ints& in : inputs()) {
    Ints order(in.size());
    std::iota(order.begin(), order.end(), 0);
    DeviceInts keys = in, values = order;
    thrust::stable_sort_by_key(keys.begin(), keys.end(), values.begin(), ByMagnitude());
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return ByMagnitude()(in[a], in[b]); });
    std::stable_sort(in.begin(), in.end(), ByMagnitude());
    compare(keys, in);
    compare(values, order);
  }
}

CASE(sort_by_key) {
  for (Ints& in : inputs()) {
    const auto negated = [&] {
      Ints result = in;
      for (int& value : result) value = -value;
      return result;
    };
    DeviceInts keys = in, values = negated();
    thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
    std::sort(in.begin(), in.end());
    compare(keys, in);
    compare(values, negated());
  }
}

CASE(reduce) {
  for (const Ints& in : inputs()) {
    const DeviceInts values = in;
    EQUAL(thrust::reduce(values.begin(), values.end(), 5),
          std::accumulate(in.begin(), in.end(), 5));
  }
}

CASE(scan) {
  for (Ints& in : inputs()) {
    DeviceInts values = in;
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    std::partial_sum(in.begin(), in.end(), in.begin());
    compare(values, in);
  }
}

CASE(transform_with_a_lambda) {
  for (Ints& in : inputs()) {
    DeviceInts values = in;
    int factor = random_int(2, 9);
    const auto scale = [=] __host__ __device__(int x) { return factor * x + 1; };
    thrust::transform(values.begin(), values.end(), values.begin(), scale);
    std::transform(in.begin(), in.end(), in.begin(), scale);
    compare(values, in);
  }
}

struct IsMultiple {
  int of;
  __host__ __device__ bool operator()(int x) const { return x % of == 0; }
};

CASE(copy_if) {
  for (const Ints& in : inputs()) {
    DeviceInts values = in, kept(in.size());
    kept.resize(thrust::copy_if(values.begin(), values.end(), kept.begin(), IsMultiple{3}) -
                kept.begin());
    Ints expected;
    std::copy_if(in.begin(), in.end(), std::back_inserter(expected), IsMultiple{3});
    compare(kept, expected);
  }
}

CASE(cub_device_reduce) {
  for (const Ints& in : inputs()) {
    Array<int> values(in.size()), greatest(1);
    std::copy(in.begin(), in.end(), values.begin());
    size_t bytes = 0;
    CUDA(cub::DeviceReduce::Max(nullptr, bytes, values.begin(), greatest.begin(), int(in.size())));
    Array<char> scratch(bytes);
    CUDA(cub::DeviceReduce::Max(scratch.begin(), bytes, values.begin(), greatest.begin(),
                                int(in.size())));
    finish();
    EQUAL(greatest[0], *std::max_element(in.begin(), in.end()));
  }
}

template <int x, int y>
__global__ void use_block_primitives(const int* in, int* sums, int* prefixes) {
  using Reduce = cub::BlockReduce<int, x, cub::BLOCK_REDUCE_WARP_REDUCTIONS, y>;
  using Scan = cub::BlockScan<int, x, cub::BLOCK_SCAN_RAKING, y>;
  __shared__ typename Reduce::TempStorage for_reduce;
  __shared__ typename Scan::TempStorage for_scan;
  const int sum = Reduce(for_reduce).Sum(in[global_rank()]);
  if (thread_rank() == 0) sums[block_rank()] = sum;
  Scan(for_scan).ExclusiveSum(in[global_rank()], prefixes[global_rank()]);
}

template <int x, int y>
void check_block_primitives() {
  const Shape s(3, dim3(x, y));
  auto in = random_ints(s.total);
  Array<int> sums(s.blocks), prefixes(s.total);
  use_block_primitives<x, y><<<s.grid, s.block>>>(in, sums, prefixes);
  finish(s);
  for (int i = 0; i < s.total; ++i) {
    EQUAL(sums[i / s.threads], sum_of(in, block_of(s, i)));
    EQUAL(prefixes[i], sum_of(in, {block_of(s, i).begin, i}));
  }
}

CASE(cub_block_reduce_and_scan) {
  check_block_primitives<128, 1>();
  check_block_primitives<15, 7>();
}

__global__ void sort_block(float* values) {
  using Sort = cub::BlockRadixSort<float, 64, 3>;
  __shared__ Sort::TempStorage storage;
  float own[3];
  for (int k = 0; k < 3; ++k) own[k] = values[3 * threadIdx.x + k];
  Sort(storage).Sort(own);
  for (int k = 0; k < 3; ++k) values[3 * threadIdx.x + k] = own[k];
}

CASE(cub_block_radix_sort) {
  auto values = random_reals<float>(192, -9, 9);
  std::vector<float> expected(values.begin(), values.end());
  std::sort(expected.begin(), expected.end());
  sort_block<<<1, 64>>>(values);
  finish();
  for (int i = 0; i < 192; ++i) EQUAL(values[i], expected[i]);
}

__global__ void use_warp_primitives(const int* in, double2* out) {
  using Reduce = cub::WarpReduce<double>;
  using Scan = cub::WarpScan<float, 8>;
  __shared__ Reduce::TempStorage for_reduce[max_threads / 32];
  __shared__ Scan::TempStorage for_scan[max_threads / 8];
  float prefix;
  Scan(for_scan[thread_rank() / 8]).InclusiveSum(in[global_rank()], prefix);
  out[global_rank()] = {Reduce(for_reduce[thread_rank() / 32]).Sum(double(in[global_rank()])),
                        prefix};
}

CASE(cub_warp_reduce_and_scan) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total);
    Array<double2> out(s.total);
    use_warp_primitives<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; i += 32) EQUAL(out[i].x, sum_of(in, warp_of(s, i)));
    for (int i = 0; i < s.total; ++i) EQUAL(out[i].y, sum_of(in, {i / 8 * 8, i + 1}));
  }
}
