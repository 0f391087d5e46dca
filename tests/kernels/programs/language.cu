// C++ in kernels: linkage, arguments, calls that cannot be inlined, casts, the heap and variables.
#include <limits>

#include "check.hpp"

struct Indices {
  uint3 thread, block, block_size, grid_size;
  int warp_size;
};

__global__ void record_indices(Indices* out) {
  out[global_rank()] = {threadIdx, blockIdx, blockDim, gridDim, warpSize};
}

static bool same(uint3 a, uint3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

static uint3 position(unsigned rank, dim3 size) {
  return {rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
}

CASE(indices) {
  for (const Shape& s : shapes()) {
    Array<Indices> out(s.total);
    record_indices<<<s.grid, s.block>>>(out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      EXPECT(same(out[i].thread, position(i % s.threads, s.block)));
      EXPECT(same(out[i].block, position(i / s.threads, s.grid)));
      EXPECT(same(out[i].block_size, s.block) && same(out[i].grid_size, s.grid));
      EQUAL(out[i].warp_size, 32);
    }
  }
}

template <typename T, int factor>
__global__ void scale(T* values, int count) {
  if (global_rank() < count) values[global_rank()] *= factor;
}

template <typename T, int factor>
void check_scale(const Shape& s) {
  auto values = random_ints<T>(s.total);
  const std::vector<T> before(values.begin(), values.end());
  scale<T, factor><<<s.grid, s.block>>>(values, s.count);
  finish(s);
  for (int i = 0; i < s.total; ++i) EQUAL(values[i], before[i] * (i < s.count ? factor : 1));
}

CASE(templates) {
  for (const Shape& s : shapes()) {
    check_scale<int, 2>(s);
    check_scale<int, -3>(s);
    check_scale<short, 2>(s);
    check_scale<double, 2>(s);
  }
}

template <typename... Terms>
__global__ void add_all(double* out, Terms... terms) {
  *out = (0.0 + ... + terms);
}

template <typename T>
__global__ std::enable_if_t<std::is_integral<T>::value> classify(T, double* out) {
  *out = 1;
}

template <typename T>
__global__ std::enable_if_t<!std::is_integral<T>::value> classify(T, double* out) {
  *out = 2;
}

CASE(variadic_and_constrained_templates) {
  Array<double> out(3);
  add_all<<<1, 1>>>(out, char(1), 2.5, short(-4), 8.25f, 1LL << 40);
  classify<<<1, 1>>>(0, out + 1);
  classify<<<1, 1>>>(0.f, out + 2);
  finish();
  EQUAL(out[0], 7.75 + (1LL << 40));
  EQUAL(out[1], 1);
  EQUAL(out[2], 2);
}

static __global__ void mark_static(int* out) { *out = 1; }
extern "C" __global__ void mark_c(int* out) { *out = 2; }
__global__ void __launch_bounds__(64, 2) mark(int* out) { *out = 3; }

namespace {
struct Hidden {
  int value;
};
__global__ void mark_anonymous(int* out, Hidden hidden) { *out = hidden.value; }
}  // namespace

namespace outer {
__global__ void mark(int* out) { *out = 5; }
namespace {
template <int value>
__global__ void mark_nested(int* out) {
  *out = value;
}
}  // namespace
}  // namespace outer

CASE(linkage) {
  Array<int> out(6);
  mark_static<<<1, 1>>>(out);
  mark_c<<<1, 1>>>(out + 1);
  mark<<<1, 1>>>(out + 2);
  mark_anonymous<<<1, 1>>>(out + 3, {4});
  outer::mark<<<1, 1>>>(out + 4);
  outer::mark_nested<6><<<1, 1>>>(out + 5);
  finish();
  for (int i = 0; i < 6; ++i) EQUAL(out[i], i + 1);
}

__global__ void overloaded(int* out, int) { *out = 1; }
__global__ void overloaded(int* out, unsigned) { *out = 2; }
__global__ void overloaded(int* out, float) { *out = 3; }
__global__ void overloaded(int* out, float2) { *out = 4; }

CASE(overloads) {
  Array<int> out(5);
  overloaded<<<1, 1>>>(out, 0);
  overloaded<<<1, 1>>>(out + 1, 0u);
  overloaded<<<1, 1>>>(out + 2, 0.f);
  overloaded<<<1, 1>>>(out + 3, float2{});
  int* last = out + 4;
  void* arguments[] = {&last};
  CUDA(cudaLaunchKernel(outer::mark, 1, 1, arguments));
  finish();
  for (int i = 0; i < 5; ++i) EQUAL(out[i], i + 1);
}

struct Empty {};
struct Padded {
  char first;
  double second;
  short third;
};
struct alignas(16) Aligned {
  int value;
};
enum class Small : unsigned char { seven = 7 };

__global__ void take_mixed(bool yes, Empty, signed char tiny, Padded padded, bool no, float4 four,
                           Small small, Aligned aligned, uchar3 three, double* out) {
  const double all[] = {
      double(yes), double(tiny), double(padded.first), padded.second,         double(padded.third),
      double(no),  four.w,       double(small),        double(aligned.value), double(three.z)};
  for (int i = 0; i < 10; ++i) out[i] = all[i];
}

CASE(mixed_arguments) {
  Array<double> out(10);
  take_mixed<<<1, 1>>>(true, {}, -2, {3, 4.5, -5}, false, {0, 0, 0, 6.5f}, Small::seven, {8},
                       {0, 0, 200}, out);
  finish();
  const double expected[] = {1, -2, 3, 4.5, -5, 0, 6.5, 7, 8, 200};
  for (int i = 0; i < 10; ++i) EQUAL(out[i], expected[i]);
}

struct Large {
  int values[1000];
};

__global__ void take_large(const __grid_constant__ Large large, int* out) {
  out[global_rank()] = large.values[global_rank() % 1000];
}

CASE(large_argument) {
  for (const Shape& s : shapes()) {
    Large large;
    for (int& value : large.values) value = random_int(0, 9999);
    Array<int> out(s.total);
    take_large<<<s.grid, s.block>>>(large, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], large.values[i % 1000]);
  }
}

struct Five {
  int values[5];
};

template <bool with_barrier>
__global__ void modify_arguments(int scalar, Five five, int* out) {
  const int i = global_rank();
  scalar += i;
  five.values[i % 5] += i;
  out += i;
  if (with_barrier) __syncthreads();
  *out = scalar;
  for (const int value : five.values) *out += value;
}

CASE(each_thread_has_its_own_arguments) {
  for (const Shape& s : shapes()) {
    for (const auto kernel : {modify_arguments<false>, modify_arguments<true>}) {
      Array<int> out(s.total);
      kernel<<<s.grid, s.block>>>(100, {{1, 2, 3, 4, 5}}, out);
      finish(s);
      for (int i = 0; i < s.total; ++i) EQUAL(out[i], 115 + 2 * i);
    }
  }
}

template <bool with_barrier>
__global__ void sort_rows(int* rows) {
  int local[7];
  int* row = rows + 7 * global_rank();
  for (int filled = 0; filled < 7; ++filled) {
    int* place = local + filled;
    for (; place > local && place[-1] > row[filled]; --place) *place = place[-1];
    if (with_barrier) __syncthreads();
    *place = row[filled];
  }
  memcpy(row, local, sizeof local);
}

CASE(local_arrays) {
  for (const Shape& s : shapes()) {
    for (const auto kernel : {sort_rows<false>, sort_rows<true>}) {
      auto rows = random_ints(7 * s.total);
      std::vector<int> expected(rows.begin(), rows.end());
      for (auto row = expected.begin(); row != expected.end(); row += 7) std::sort(row, row + 7);
      kernel<<<s.grid, s.block>>>(rows);
      finish(s);
      for (int i = 0; i < 7 * s.total; ++i) EQUAL(rows[i], expected[i]);
    }
  }
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void apply_fibonacci(const int* in, int* out) {
  out[global_rank()] = fibonacci(in[global_rank()]);
}

CASE(recursion) {
  CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  const int expected[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34};
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total, 0, 9);
    Array<int> out(s.total);
    apply_fibonacci<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], expected[in[i]]);
  }
}

__device__ int from_next_thread(int value) {
  __shared__ int values[max_threads];
  values[thread_rank()] = value;
  __syncthreads();
  value = values[(thread_rank() + 1) % block_size()];
  __syncthreads();
  return value;
}

__device__ int from_first_lane(int value) { return __shfl_sync(warp_mask(), value, 0); }
__device__ int negated(int value) { return -value; }
__device__ int doubled(int value) { return 2 * value; }

static int next_thread(const Shape& s, int rank, int steps = 1) {
  return block_of(s, rank).begin + (rank + steps) % s.threads;
}

/// Calls itself twice, so that it cannot become a loop. It moves values 2^depth threads along.
__device__ int rotate(int value, int depth) {
  if (depth == 0) return from_next_thread(value);
  return rotate(rotate(value, depth - 1), depth - 1) + 1;
}

__device__ int butterfly_sum(int value, int distance) {
  if (distance == 0) return value;
  const int own = butterfly_sum(value, distance / 2);
  return own + __shfl_xor_sync(~0u, own, distance);
}

__global__ void apply_rotate(const int* in, int* out, int depth) {
  out[global_rank()] = rotate(in[global_rank()], depth);
}

__global__ void apply_butterfly(const int* in, int* out, int distance) {
  out[global_rank()] = butterfly_sum(in[global_rank()], distance);
}

CASE(recursion_with_barriers) {
  CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    apply_rotate<<<s.grid, s.block>>>(in, out, 3);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], in[next_thread(s, i, 8)] + 7);
  }
}

CASE(recursion_with_shuffles) {
  CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    apply_butterfly<<<s.grid, s.block>>>(in, out, 16);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], sum_of(in, warp_of(s, i)));
  }
}

struct Operation {
  __device__ virtual int apply(int value) const = 0;
};

template <int (*function)(int)>
struct Calling : Operation {
  __device__ explicit Calling(int offset) : offset(offset) {}
  __device__ int apply(int value) const override { return function(value) + offset; }
  int offset;
};

__global__ void call_virtual(const int* choices, const int* in, int* out) {
  const int i = global_rank();
  const Calling<negated> first(i);
  const Calling<doubled> second(i);
  const Calling<from_next_thread> third(i);
  const Calling<from_first_lane> fourth(i);
  const Operation* operations[] = {&first, &second, &third, &fourth};
  out[i] = operations[choices[i]]->apply(in[i]);
}

__device__ int (*functions[])(int) = {negated, doubled, from_next_thread, from_first_lane};

__global__ void call_pointer(const int* choices, const int* in, int* out) {
  const int i = global_rank();
  out[i] = functions[choices[i]](in[i]) + i;
}

/// Threads choose freely between the plain functions. A block agrees on one that synchronises.
static void check_calls(void (*kernel)(const int*, const int*, int*), bool synchronising) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total), choices = random_ints(s.total, 0, 1);
    for (int i = 0; synchronising && i < s.total; ++i) choices[i] = 2 + i / s.threads % 2;
    Array<int> out(s.total);
    kernel<<<s.grid, s.block>>>(choices, in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      const int results[] = {-in[i], 2 * in[i], in[next_thread(s, i)], in[warp_of(s, i).begin]};
      EQUAL(out[i], results[choices[i]] + i);
    }
  }
}

CASE(virtual_calls) { check_calls(call_virtual, false); }
CASE(virtual_calls_with_barriers_and_shuffles) { check_calls(call_virtual, true); }
CASE(function_pointers) { check_calls(call_pointer, false); }
CASE(function_pointers_with_barriers_and_shuffles) { check_calls(call_pointer, true); }

__global__ void call_argument(int (*function)(int), int* out) { *out = function(21); }

CASE(function_pointer_passed_by_the_host) {
  int (*function)(int) = nullptr;
  CUDA(cudaMemcpyFromSymbol(&function, functions, sizeof function, sizeof function));
  Array<int> out(1);
  call_argument<<<1, 1>>>(function, out);
  finish();
  EQUAL(out[0], 42);
}

template <typename From, typename To>
__global__ void cast(const From* in, To* out) {
  out[threadIdx.x] = To(in[threadIdx.x]);
}

/// C++ leaves a cast out of range undefined, and CUDA defines it as the nearest end of the range.
template <typename From, typename To>
void check_saturation() {
  const From inputs[] = {From(1e30), From(-1e30), INFINITY, -INFINITY, 7.75, -7.75};
  const To high = std::numeric_limits<To>::max(), low = std::numeric_limits<To>::min();
  const To expected[] = {high, low, high, low, 7, To(std::is_signed_v<To> ? -7 : 0)};
  Array<From> in(60);
  Array<To> out(60);
  for (int i = 0; i < 60; ++i) in[i] = inputs[i % 6];
  cast<From, To><<<1, 60>>>(in, out);
  finish();
  for (int i = 0; i < 60; ++i) EQUAL(out[i], expected[i % 6]);
}

CASE(casts_saturate) {
  check_saturation<float, int>();
  check_saturation<float, unsigned>();
  check_saturation<float, long long>();
  check_saturation<double, int>();
  check_saturation<double, unsigned long long>();
}

template <typename T>
__global__ void divide(const T* a, const T* b, T* quotients, T* remainders) {
  const int i = global_rank();
  quotients[i] = a[i] / b[i];
  remainders[i] = a[i] % b[i];
}

/// A GPU gives some value for a division by zero, or one that overflows. The host ignores it.
template <typename T>
void check_division(const Shape& s) {
  auto a = random_ints<T>(s.total), b = random_ints<T>(s.total, -2, 2);
  a[0] = std::numeric_limits<T>::min();
  b[0] = T(-1);
  Array<T> quotients(s.total), remainders(s.total);
  divide<T><<<s.grid, s.block>>>(a, b, quotients, remainders);
  finish(s);
  for (int i = 1; i < s.total; ++i) {
    if (b[i] == 0) continue;
    EQUAL(quotients[i], a[i] / b[i]);
    EQUAL(remainders[i], a[i] % b[i]);
  }
}

CASE(division_by_zero_does_not_trap) {
  for (const Shape& s : shapes()) {
    check_division<int>(s);
    check_division<unsigned>(s);
    check_division<long long>(s);
  }
}

struct Node {
  __device__ explicit Node(int length) : length(length), values(new int[length]) {}
  __device__ ~Node() { delete[] values; }
  int length;
  int* values;
};

__global__ void allocate(Node** nodes) {
  Node* node = nodes[global_rank()] = new Node(global_rank() % 9 + 1);
  for (int k = 0; k < node->length; ++k) node->values[k] = global_rank() + k;
}

__global__ void sum_and_free(Node** nodes, int* out) {
  Node* node = nodes[global_rank()];
  int* sum = static_cast<int*>(malloc(sizeof(int)));
  memset(sum, 0, sizeof(int));
  for (int k = 0; k < node->length; ++k) *sum += node->values[k];
  out[global_rank()] = reinterpret_cast<size_t>(sum) % 16 == 0 ? *sum : -1;
  free(sum);
  delete node;
}

CASE(heap_outlives_a_launch) {
  for (const Shape& s : shapes()) {
    Array<Node*> nodes(s.total);
    Array<int> out(s.total);
    allocate<<<s.grid, s.block>>>(nodes);
    sum_and_free<<<s.grid, s.block>>>(nodes, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      const int length = i % 9 + 1;
      EQUAL(out[i], length * i + length * (length - 1) / 2);
    }
  }
}

__device__ int primes[4] = {2, 3, 5, 7};
__device__ int* third_prime = &primes[2];
__device__ int zeroed;
__constant__ Padded constants = {11, 13.5, 17};
__managed__ int managed = 19;
static __device__ int file_local = 23;
namespace {
__constant__ int anonymous = 29;
}
template <int value>
__device__ int templated = value;

__global__ void read_variables(double* out) {
  static int function_local = 37;
  out[0] = primes[3];
  out[1] = *third_prime;
  out[2] = zeroed;
  out[3] = constants.second;
  out[4] = managed;
  out[5] = file_local;
  out[6] = anonymous;
  out[7] = templated<31>;
  out[8] = function_local++;
}

CASE(initialised_variables) {
  Array<double> out(9);
  EQUAL(managed, 19);
  read_variables<<<1, 1>>>(out);
  finish();
  const double initial[] = {7, 5, 0, 13.5, 19, 23, 29, 31, 37};
  for (int i = 0; i < 9; ++i) EQUAL(out[i], initial[i]);

  const int changed[] = {1, 2};
  const Padded other{0, 4, 0};
  int* address = nullptr;
  CUDA(cudaMemcpyToSymbol(primes, changed, sizeof changed, 2 * sizeof(int)));
  CUDA(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), zeroed));
  CUDA(cudaMemcpy(address, changed, sizeof(int), cudaMemcpyHostToDevice));
  CUDA(cudaMemcpyToSymbol(constants, &other, sizeof other));
  CUDA(cudaMemcpyToSymbol(file_local, changed, sizeof(int)));
  CUDA(cudaMemcpyToSymbol(anonymous, changed + 1, sizeof(int)));
  CUDA(cudaMemcpyToSymbol(templated<31>, changed, sizeof(int)));
  finish();
  managed = 5;
  read_variables<<<1, 1>>>(out);
  finish();
  const double later[] = {2, 1, 1, 4, 5, 1, 2, 1, 38};
  for (int i = 0; i < 9; ++i) EQUAL(out[i], later[i]);
}

__device__ int device_counter = 100;
__device__ int zeroed_counter;
__constant__ int constant_step = 1;
__managed__ int managed_counter = 200;

__global__ void advance_counters(int* out) {
  out[0] = device_counter += constant_step;
  out[1] = zeroed_counter += constant_step;
  out[2] = managed_counter += constant_step;
}

// This case is the last, as a reset may move the managed variables that the others use.
CASE(reset_restores_variables) {
  for (int round = 0; round < 2; ++round) {
    {
      Array<int> out(3);
      advance_counters<<<1, 1>>>(out);
      finish();
      EQUAL(out[0], 101);
      EQUAL(out[1], 1);
      EQUAL(out[2], 201);
    }
    const int step = 50;
    CUDA(cudaMemcpyToSymbol(constant_step, &step, sizeof step));
    CUDA(cudaDeviceReset());
  }
}
