// Loops in kernels, where the threads of a block make different numbers of trips.
#include "check.hpp"

template <typename Index>
__global__ void add_by_index(const int* in, int* out, int count) {
  const Index stride = Index(gridDim.x) * blockDim.x;
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < Index(count); i += stride)
    out[i] += in[i];
}

__global__ void add_by_pointer(const int* in, int* out, int count) {
  const int stride = gridDim.x * blockDim.x;
  const int* end = in + count;
  for (in += global_rank(), out += global_rank(); in < end; in += stride, out += stride)
    *out += *in;
}

__global__ void add_backwards(const int* in, int* out, int count) {
  for (int i = count - 1 - global_rank(); i >= 0; i -= gridDim.x * blockDim.x) out[i] += in[i];
}

__global__ void add_by_block(const int* in, int* out, int count) {
  for (int begin = blockIdx.x * 100; begin < count; begin += gridDim.x * 100) {
    for (int i = begin + threadIdx.x; i < min(begin + 100, count); i += blockDim.x) out[i] += in[i];
  }
}

static void check_add(void (*kernel)(const int*, int*, int)) {
  for (const Shape& s : shapes()) {
    for (const int count : {0, s.count, 3 * s.total, 5 * s.total + s.count}) {
      const int size = count + s.total;  // So that a pointer that overshoots stays in its array.
      auto in = random_ints(size, 1, 1000);
      Array<int> out(size, 7);
      kernel<<<s.blocks, s.threads>>>(in, out, count);
      finish(s);
      for (int i = 0; i < size; ++i) EQUAL(out[i], i < count ? 7 + in[i] : 7);
    }
  }
}

CASE(grid_stride) { check_add(add_by_index<int>); }
CASE(grid_stride_unsigned) { check_add(add_by_index<unsigned>); }
CASE(grid_stride_size_t) { check_add(add_by_index<size_t>); }
CASE(grid_stride_pointer) { check_add(add_by_pointer); }
CASE(grid_stride_backwards) { check_add(add_backwards); }
CASE(block_stride) { check_add(add_by_block); }

__global__ void transpose(const int* in, int* out, int width, int height) {
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < height; y += gridDim.y * blockDim.y) {
    for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < width; x += gridDim.x * blockDim.x)
      out[x * height + y] += in[y * width + x];
  }
}

CASE(grid_stride_2d) {
  for (const Shape& s : shapes()) {
    const int width = random_int(1, 300), height = random_int(1, 150);
    auto in = random_ints(width * height);
    Array<int> out(width * height);
    transpose<<<dim3(s.grid.x, s.grid.y), dim3(s.block.x, s.block.y)>>>(in, out, width, height);
    finish(s);
    for (int i = 0; i < width * height; ++i) EQUAL(out[i % width * height + i / width], in[i]);
  }
}

__global__ void fold_column(const int* in, int count, unsigned* hashes, int* exits) {
  unsigned hash = 1;
  int i = global_rank();
  for (; i < count; i += block_count() * block_size()) {
    if (in[i] % 3 == 0) continue;
    if (in[i] > 900) break;
    if (in[i] < -950) return;
    hash = hash * 31 + in[i];
  }
  hashes[global_rank()] = hash;
  exits[global_rank()] = i;
}

CASE(grid_stride_with_break_continue_and_return) {
  for (const Shape& s : shapes()) {
    const int count = 9 * s.total + s.count;
    auto in = random_ints(count);
    Array<unsigned> hashes(s.total);
    Array<int> exits(s.total, -1);
    fold_column<<<s.grid, s.block>>>(in, count, hashes, exits);
    finish(s);
    for (int rank = 0; rank < s.total; ++rank) {
      unsigned hash = 1;
      int i = rank;
      for (; i < count && (in[i] % 3 == 0 || (in[i] >= -950 && in[i] <= 900)); i += s.total)
        hash = in[i] % 3 == 0 ? hash : hash * 31 + in[i];
      const bool returned = i < count && in[i] < -950;
      EQUAL(hashes[rank], returned ? 0 : hash);
      EQUAL(exits[rank], returned ? -1 : i);
    }
  }
}

__global__ void sum_by_block(const int* in, int count, int* sums) {
  __shared__ int partial[max_threads];
  int sum = 0;
  for (int i = global_rank(); i < count; i += block_count() * block_size()) sum += in[i];
  partial[thread_rank()] = sum;
  __syncthreads();
  if (thread_rank() != 0) return;
  for (int i = 0; i < block_size(); ++i) sums[block_rank()] += partial[i];
}

CASE(grid_stride_before_a_barrier) {
  for (const Shape& s : shapes()) {
    const int count = 4 * s.total + s.count / 2;
    auto in = random_ints(count);
    Array<int> sums(s.blocks);
    sum_by_block<<<s.grid, s.block>>>(in, count, sums);
    finish(s);
    std::vector<int> expected(s.blocks);
    for (int i = 0; i < count; ++i) expected[i % s.total / s.threads] += in[i];
    for (int b = 0; b < s.blocks; ++b) EQUAL(sums[b], expected[b]);
  }
}

// The host runs each of these functions too, one element at a time, as the reference.

struct Collatz {
  __host__ __device__ static int of(int n) {
    int steps = 0;
    for (; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
  }
};

struct Nested {
  __host__ __device__ static int of(int n) {
    int sum = 0;
    for (int a = 0; a < n % 13; ++a) {
      if (a == n % 5) continue;
      int b = a;
      do {
        if ((a + b + n) % 11 == 0) break;
        if (sum > 400) return -sum;
        sum += a * b + 1;
      } while (++b < n % 17);
    }
    return sum;
  }
};

/// The loop has two entries, so its control flow is irreducible.
struct Jumps {
  __host__ __device__ static int of(int n) {
    int sum = 0;
    if (n % 2 == 1) goto middle;
    while (n > 0) {
      sum += n % 10;
    middle:
      switch (n % 4) {
        case 0: sum += 3; [[fallthrough]];
        case 1: sum *= 2; break;
        case 2: n -= 1; continue;
      }
      n /= 3;
    }
    return sum;
  }
};

template <typename Function>
__global__ void apply(const int* in, int* out, int count) {
  if (global_rank() >= count) return;
  out[global_rank()] = Function::of(in[global_rank()]);
}

template <typename Function>
void check_function() {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total, 1, 1000);
    Array<int> out(s.total);
    apply<Function><<<s.grid, s.block>>>(in, out, s.count);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], i < s.count ? Function::of(in[i]) : 0);
  }
}

CASE(ragged_trip_counts) { check_function<Collatz>(); }
CASE(nested) { check_function<Nested>(); }
CASE(goto_and_switch) { check_function<Jumps>(); }

// Guards that change within a block, where the index is also about to wrap round.
__host__ __device__ int guarded(unsigned start, unsigned x, int bound) {
  const unsigned index = start + x;
  if (int(index) >= bound) return 1;
  return size_t(index) == size_t(unsigned(bound)) - 3 ? 2 : 3;
}

__global__ void apply_guards(unsigned start, int bound, int* out) {
  out[threadIdx.x] = guarded(start, threadIdx.x, bound);
}

CASE(guards_near_the_ends_of_the_integers) {
  Array<int> out(200);
  for (unsigned start : {0u, 0x7fffffb0u, 0xffffffb0u}) {
    for (unsigned distance : {0u, 1u, 17u, 79u, 80u, 81u, 150u, 200u, 300u}) {
      const int bound = int(start + distance);
      apply_guards<<<1, 200>>>(start, bound, out);
      finish();
      for (int x = 0; x < 200; ++x) EQUAL(out[x], guarded(start, x, bound));
    }
  }
}
