// Shared memory, and the barriers of a block.
#include "check.hpp"

__global__ void reverse_static(const int* in, int* out) {
  __shared__ int values[1024];
  __shared__ char signs[1024];
  const int t = thread_rank(), mirror = block_size() - 1 - t;
  values[t] = abs(in[global_rank()]);
  signs[t] = in[global_rank()] < 0;
  __syncthreads();
  out[global_rank()] = signs[mirror] ? -values[mirror] : values[mirror];
}

__device__ double* dynamic_doubles() {
  extern __shared__ double doubles[];
  return doubles;
}

/// Every `extern __shared__` array starts at the same address, apart from the static variables.
__global__ void reverse_dynamic(const int* in, int* out) {
  extern __shared__ __align__(8) char bytes[];
  __shared__ int last;
  if (thread_rank() == 0) last = block_size() - 1;
  dynamic_doubles()[thread_rank()] = in[global_rank()];
  __syncthreads();
  out[global_rank()] = int(reinterpret_cast<double*>(bytes)[last - thread_rank()]);
}

static void check_reversal(void (*kernel)(const int*, int*), const Shape& s, size_t shared) {
  auto in = random_ints(s.total);
  Array<int> out(s.total);
  kernel<<<s.grid, s.block, shared>>>(in, out);
  finish(s);
  for (int i = 0; i < s.total; ++i) EQUAL(out[i], in[block_of(s, i).end - 1 - i % s.threads]);
}

CASE(static_shared) {
  for (const Shape& s : shapes()) check_reversal(reverse_static, s, 0);
}

CASE(dynamic_shared) {
  for (const Shape& s : shapes()) check_reversal(reverse_dynamic, s, s.threads * sizeof(double));
}

CASE(largest_blocks) {
  check_reversal(reverse_static, {3, 1024}, 0);
  check_reversal(reverse_static, {2, dim3(4, 4, 64)}, 0);
}

CASE(many_blocks) { check_reversal(reverse_static, {dim3(50, 9, 7), 37}, 0); }

CASE(more_than_48_kib_on_request) {
  CUDA(cudaFuncSetAttribute(reverse_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  check_reversal(reverse_dynamic, {3, 100}, 60000);
}

__global__ void tree_sum(const int* in, int count, int* sums) {
  __shared__ int values[max_threads];
  const int t = thread_rank();
  values[t] = global_rank() < count ? in[global_rank()] : 0;
  for (int distance = max_threads / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (t < distance && t + distance < block_size()) values[t] += values[t + distance];
  }
  if (t == 0) sums[block_rank()] = values[0];
}

/// Half of the remaining threads leave before each barrier, which waits only for the others.
__global__ void shrinking_sum(const int* in, int count, int* sums) {
  __shared__ int values[max_threads];
  const int t = thread_rank(), size = min(block_size(), count - block_rank() * block_size());
  if (t >= size) return;
  values[t] = in[global_rank()];
  for (int distance = max_threads / 2; distance > 0; distance /= 2) {
    if (t >= 2 * distance) return;
    __syncthreads();
    if (t < distance && t + distance < size) values[t] += values[t + distance];
  }
  if (t == 0) sums[block_rank()] = values[0];
}

static void check_sums(void (*kernel)(const int*, int, int*)) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> sums(s.blocks);
    kernel<<<s.grid, s.block>>>(in, s.count, sums);
    finish(s);
    for (int b = 0; b < s.blocks; ++b)
      EQUAL(sums[b], sum_of(in, {b * s.threads, std::min((b + 1) * s.threads, s.count)}));
  }
}

CASE(barrier_in_a_loop) { check_sums(tree_sum); }
CASE(barrier_after_early_exits) { check_sums(shrinking_sum); }

/// Even blocks rotate left and odd blocks right, each as often as its rank says.
__global__ void rotate_by_rank(const int* in, int* out) {
  __shared__ int values[max_threads];
  const int t = thread_rank(), n = block_size();
  int value = in[global_rank()];
  for (int step = 0; step < block_rank(); ++step) {
    values[t] = value;
    if (block_rank() % 2 == 0) {
      __syncthreads();
      value = values[(t + 1) % n];
    } else {
      __syncthreads();
      value = values[(t + n - 1) % n];
    }
    __syncthreads();
  }
  out[global_rank()] = value;
}

CASE(barriers_that_depend_on_the_block) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    rotate_by_rank<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      const int b = i / s.threads, shift = b % 2 == 0 ? b : b * (s.threads - 1);
      EQUAL(out[i], in[b * s.threads + (i + shift) % s.threads]);
    }
  }
}

/// The first load cannot be repeated after the barriers, as a neighbour overwrites its source.
__global__ void keep_loaded_value(int* values, int* out) {
  const int old = values[global_rank()];
  __syncthreads();
  values[block_rank() * block_size() + (thread_rank() + 1) % block_size()] = 2 * old;
  __syncthreads();
  out[global_rank()] = old + values[global_rank()];
}

CASE(values_survive_barriers) {
  for (const Shape& s : shapes()) {
    auto values = random_ints(s.total);
    const std::vector<int> in(values.begin(), values.end());
    Array<int> out(s.total);
    keep_loaded_value<<<s.grid, s.block>>>(values, out);
    finish(s);
    for (int i = 0; i < s.total; ++i)
      EQUAL(out[i], in[i] + 2 * in[block_of(s, i).begin + (i + s.threads - 1) % s.threads]);
  }
}

__global__ void vote(const int* in, int3* out) {
  const int value = in[global_rank()];
  out[global_rank()] = {__syncthreads_count(value), __syncthreads_and(value),
                        __syncthreads_or(value)};
}

CASE(count_and_or) {
  for (const Shape& s : shapes()) {
    for (const int2 range : {int2{0, 0}, int2{2, 9}, int2{-1, 1}, int2{0, 200}}) {
      auto in = random_ints(s.total, range.x, range.y);
      Array<int3> out(s.total);
      vote<<<s.grid, s.block>>>(in, out);
      finish(s);
      for (int i = 0; i < s.total; ++i) {
        const Range block = block_of(s, i);
        const int zeros = std::count(in + block.begin, in + block.end, 0);
        EQUAL(out[i].x, s.threads - zeros);
        EQUAL(out[i].y != 0, zeros == 0);
        EQUAL(out[i].z != 0, zeros < s.threads);
      }
    }
  }
}

__global__ void count_rounds(const int* in, int* out) {
  int left = in[global_rank()], rounds = 0;
  while (__syncthreads_or(left-- > 0)) ++rounds;
  out[global_rank()] = rounds;
}

CASE(loop_until_all_agree) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total, 0, 40);
    Array<int> out(s.total);
    count_rounds<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i)
      EQUAL(out[i], *std::max_element(in + block_of(s, i).begin, in + block_of(s, i).end));
  }
}

__global__ void scan_with_two_buffers(const int* in, int* out) {
  __shared__ int buffers[2][max_threads];
  int *from = buffers[0], *to = buffers[1];
  const int t = thread_rank();
  from[t] = in[global_rank()];
  for (int distance = 1; distance < block_size(); distance *= 2) {
    __syncthreads();
    to[t] = from[t] + (t >= distance ? from[t - distance] : 0);
    int* const written = to;
    to = from;
    from = written;
  }
  out[global_rank()] = from[t];
}

CASE(scan) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    scan_with_two_buffers<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], sum_of(in, {block_of(s, i).begin, i + 1}));
  }
}

template <int tile>
__global__ void multiply(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float left[tile][tile], right[tile][tile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < k; start += tile) {
    left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    right[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < tile; ++i) sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

/// The elements are small integers, so the sums are exact in any order.
template <int tile>
void check_product() {
  const int m = random_int(1, 70), n = random_int(1, 70), k = random_int(1, 70);
  auto a = random_ints<float>(m * k, -9, 9), b = random_ints<float>(k * n, -9, 9);
  Array<float> c(m * n);
  const Shape s(dim3((n + tile - 1) / tile, (m + tile - 1) / tile), dim3(tile, tile));
  multiply<tile><<<s.grid, s.block>>>(a, b, c, m, n, k);
  finish(s);
  for (int i = 0; i < m * n; ++i) {
    float sum = 0;
    for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[j * n + i % n];
    EQUAL(c[i], sum);
  }
}

CASE(tiled_product) {
  for (int round = 0; round < 3; ++round) {
    check_product<7>();
    check_product<16>();
  }
}

__device__ void wait_at(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/// Each half of the block has a barrier of its own. One half rotates once, the other three times.
__global__ void rotate_halves(const int* in, int* out) {
  __shared__ int values[max_threads];
  const int size = block_size() / 2, t = thread_rank(), half = t / size;
  int value = in[global_rank()];
  for (int step = 0; step < 1 + 2 * half; ++step) {
    values[t] = value;
    wait_at(1 + half, size);
    value = values[half * size + (t + 1) % size];
    wait_at(1 + half, size);
  }
  out[global_rank()] = value;
}

CASE(named_barriers) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    rotate_halves<<<s.grid, s.block>>>(in, out);
    finish(s);
    const int size = s.threads / 2;
    for (int i = 0; i < s.total; ++i)
      EQUAL(out[i], in[i / size * size + (i + 1 + 2 * (i / size % 2)) % size]);
  }
}

/// The second warp produces and goes on without waiting. The first warp consumes.
__global__ void hand_over(const int* in, int* out) {
  __shared__ int values[32];
  if (threadIdx.x >= 32) {
    values[lane()] = in[lane()];
    __threadfence_block();
    asm volatile("bar.arrive 3, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 3, 64;" ::: "memory");
    out[lane()] = values[31 - lane()];
  }
}

CASE(arrive_without_waiting) {
  auto in = random_ints(32);
  Array<int> out(32);
  hand_over<<<1, 64>>>(in, out);
  finish();
  for (int i = 0; i < 32; ++i) EQUAL(out[i], in[31 - i]);
}

// nvcc does not run a shared variable's constructor.
#pragma nv_diag_suppress static_var_with_dynamic_init
__device__ int constructions = 0;

struct Counted {
  __device__ Counted() { atomicAdd(&constructions, 1); }
  int value;
};

template <int offset>
__global__ void pass_counted(int* out) {
  __shared__ Counted counted;
  if (threadIdx.x == 5) counted.value = blockIdx.x + offset;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = counted.value + 1000 * constructions;
}

CASE(shared_variable_with_a_constructor) {
  Array<int> out(300);
  pass_counted<7><<<300, 40>>>(out);
  finish();
  for (int block = 0; block < 300; ++block) EQUAL(out[block], block + 7);
}
