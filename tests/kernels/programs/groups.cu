// Cooperative groups, asynchronous copies and cuda::barrier.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>

#include "check.hpp"

namespace cg = cooperative_groups;

__global__ void use_block(const int* in, int* out) {
  __shared__ int values[max_threads];
  const cg::thread_block block = cg::this_thread_block();
  const auto i = cg::this_grid().thread_rank();
  values[block.thread_rank()] = in[i];
  block.sync();
  out[global_rank()] = values[block.size() - 1 - block.thread_rank()];
}

/// `shared_per_thread` is the bytes of dynamic shared memory that the kernel needs.
static void check_reversal(void (*kernel)(const int*, int*), size_t shared_per_thread = 0) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    kernel<<<s.grid, s.block, shared_per_thread * s.threads>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], in[block_of(s, i).end - 1 - i % s.threads]);
  }
}

CASE(thread_block) { check_reversal(use_block); }

struct Results {
  int rank, size, from_last, any, sum, greatest, inclusive, exclusive;
};

template <typename Group>
__device__ Results collect(const Group& group, int value) {
  group.sync();
  return {int(group.thread_rank()),
          int(group.size()),
          group.shfl(value, group.size() - 1),
          group.any(value > 900),
          cg::reduce(group, value, cg::plus<int>()),
          cg::reduce(group, value, cg::greater<int>()),
          cg::inclusive_scan(group, value),
          cg::exclusive_scan(group, value)};
}

/// The group of thread `i` is those threads in `range` that have the same label.
static void check_results(const Results& found, const int* in, const int* labels, int i,
                          Range range) {
  Results expected{0, 0, 0, 0, 0, -9999, 0, 0};
  for (int k = range.begin; k < range.end; ++k) {
    if (labels[k] != labels[i]) continue;
    expected.rank += k < i;
    expected.size += 1;
    expected.from_last = in[k];
    expected.sum += in[k];
    expected.greatest = std::max(expected.greatest, in[k]);
    expected.exclusive += k < i ? in[k] : 0;
  }
  EQUAL(found.rank, expected.rank);
  EQUAL(found.size, expected.size);
  EQUAL(found.from_last, expected.from_last);
  EQUAL(found.any != 0, expected.greatest > 900);
  EQUAL(found.sum, expected.sum);
  EQUAL(found.greatest, expected.greatest);
  EQUAL(found.inclusive, expected.exclusive + in[i]);
  EQUAL(found.exclusive, expected.exclusive);
}

static void check_groups(void (*kernel)(const int*, const int*, Results*), int width,
                         int labels_used) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total), labels = random_ints(s.total, 0, labels_used - 1);
    Array<Results> out(s.total);
    kernel<<<s.grid, s.block>>>(in, labels, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) check_results(out[i], in, labels, i, warp_of(s, i, width));
  }
}

template <int size>
__global__ void use_tile(const int* in, const int*, Results* out) {
  out[global_rank()] =
      collect(cg::tiled_partition<size>(cg::this_thread_block()), in[global_rank()]);
}

CASE(tiles_of_4) { check_groups(use_tile<4>, 4, 1); }
CASE(tiles_of_32) { check_groups(use_tile<32>, 32, 1); }
CASE(tiles_of_64) { check_groups(use_tile<64>, 64, 1); }
CASE(tiles_of_128) { check_groups(use_tile<128>, 128, 1); }

__global__ void use_labels(const int* in, const int* labels, Results* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int i = global_rank();
  out[i] = collect(cg::labeled_partition(warp, labels[i]), in[i]);
}

__global__ void use_predicate(const int* in, const int* labels, Results* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int i = global_rank();
  out[i] = collect(cg::binary_partition(warp, labels[i] != 0), in[i]);
}

CASE(labeled_partition) { check_groups(use_labels, 32, 5); }
CASE(binary_partition) { check_groups(use_predicate, 32, 2); }

__global__ void use_nested_tiles(const double* in, double* sums, int3* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto tile = cg::tiled_partition<8>(warp);
  const cg::thread_group pair = cg::tiled_partition(cg::this_thread_block(), 2);
  pair.sync();
  const int i = global_rank();
  sums[i] = cg::reduce(tile, in[i], cg::plus<double>());
  out[i] = {int(tile.meta_group_rank()), int(tile.ballot(in[i] > 0)), int(pair.thread_rank())};
}

CASE(nested_tiles) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints<double>(s.total);
    Array<double> sums(s.total);
    Array<int3> out(s.total);
    use_nested_tiles<<<s.grid, s.block>>>(in, sums, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      double sum = 0;
      int positive = 0;
      for (int k = 0; k < 8; ++k) {
        sum += in[i / 8 * 8 + k];
        positive |= (in[i / 8 * 8 + k] > 0) << k;
      }
      EQUAL(sums[i], sum);
      EQUAL(out[i].x, i % 32 / 8);
      EQUAL(out[i].y, positive);
      EQUAL(out[i].z, i % 2);
    }
  }
}

__global__ void keep_positive(const int* in, int* kept, int* count, int* sum) {
  const int value = in[global_rank()];
  if (value <= 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  const int group_sum = cg::reduce(active, value, cg::plus<int>());
  int first = 0;
  if (active.thread_rank() == 0) {
    first = atomicAdd(count, active.size());
    atomicAdd(sum, group_sum);
  }
  kept[active.shfl(first, 0) + active.thread_rank()] = value;
}

CASE(coalesced_threads) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> kept(s.total), count(1), sum(1);
    keep_positive<<<s.grid, s.block>>>(in, kept, count, sum);
    finish(s);
    std::sort(in.begin(), in.end());
    const int* positive = std::upper_bound(in.begin(), in.end(), 0);
    EQUAL(count[0], in.end() - positive);
    EQUAL(sum[0], sum_of(positive, {0, count[0]}));
    std::sort(kept.begin(), kept + count[0]);
    for (int i = 0; i < count[0]; ++i) EQUAL(kept[i], positive[i]);
  }
}

extern __shared__ int staged[];

__global__ void copy_with_group(const int* in, int* out) {
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, in + block_rank() * block_size(), sizeof(int) * block_size());
  cg::wait(block);
  out[global_rank()] = staged[block_size() - 1 - thread_rank()];
}

CASE(memcpy_async) { check_reversal(copy_with_group, sizeof(int)); }

using Barrier = cuda::barrier<cuda::thread_scope_block>;

__device__ Barrier& block_barrier() {
  __shared__ __align__(8) char storage[sizeof(Barrier)];
  Barrier* barrier = reinterpret_cast<Barrier*>(storage);
  if (thread_rank() == 0) init(barrier, block_size());
  __syncthreads();
  return *barrier;
}

/// Three reversals, so that the barrier goes through several phases.
__global__ void reverse_with_barrier(const int* in, int* out) {
  Barrier& barrier = block_barrier();
  int value = in[global_rank()];
  for (int round = 0; round < 3; ++round) {
    staged[thread_rank()] = value;
    barrier.arrive_and_wait();
    value = staged[block_size() - 1 - thread_rank()];
    auto token = barrier.arrive();
    out[global_rank()] = value;
    barrier.wait(static_cast<Barrier::arrival_token&&>(token));
  }
}

__global__ void copy_with_barrier(const int* in, int* out) {
  Barrier& barrier = block_barrier();
  cuda::memcpy_async(cg::this_thread_block(), staged, in + block_rank() * block_size(),
                     sizeof(int) * block_size(), barrier);
  barrier.arrive_and_wait();
  out[global_rank()] = staged[block_size() - 1 - thread_rank()];
}

CASE(cuda_barrier) { check_reversal(reverse_with_barrier, sizeof(int)); }
CASE(memcpy_async_with_barrier) { check_reversal(copy_with_barrier, sizeof(int)); }

/// In each round, every value moves to the same thread of the block before.
__global__ void rotate_grid(int* values, int rounds) {
  __shared__ int held[max_threads];
  const cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < rounds; ++round) {
    held[thread_rank()] = values[(grid.thread_rank() + block_size()) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = held[thread_rank()] + 1;
    grid.sync();
  }
}

CASE(grid_sync) {
  int supported = 0, processors = 0;
  CUDA(cudaDeviceGetAttribute(&supported, cudaDevAttrCooperativeLaunch, 0));
  CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(supported);
  for (const Shape& any : shapes()) {
    int per_processor = 0, rounds = 5;
    CUDA(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, rotate_grid, any.threads, 0));
    const Shape s(std::min(per_processor * processors, any.blocks + 1), any.block);
    auto values = random_ints(s.total);
    const std::vector<int> before(values.begin(), values.end());
    int* pointer = values;
    void* arguments[] = {&pointer, &rounds};
    CUDA(cudaLaunchCooperativeKernel(rotate_grid, s.grid, s.block, arguments));
    finish(s);
    for (int i = 0; i < s.total; ++i)
      EQUAL(values[i], before[(i + rounds * s.threads) % s.total] + rounds);
  }
}
