// What the self-checking CUDA programs share, main() included. A program runs all of its cases, or
// those named on the command line, and prints `ok NAME` or `FAILED NAME: detail` for each.
//
// test_programs.py finds the cases in the source: each starts a line, with a macro whose name ends
// in CASE and whose first argument is the case's name.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#define CASE(name)                                                       \
  void case_##name();                                                    \
  static const bool listed_##name = check::add_case(#name, case_##name); \
  void case_##name()

#define CUDA(call) check::succeed(call, __LINE__)
#define EXPECT(condition) check::equal(bool(condition), true, #condition, __LINE__)
#define EQUAL(found, expected) check::equal(found, expected, #found, __LINE__)
#define NEAR(found, expected, tolerance) check::near(found, expected, tolerance, #found, __LINE__)

namespace check {

struct Case {
  std::string name;
  void (*run)();
};

static std::vector<Case> cases;
static std::mt19937_64 generator;  // Seeded anew for each case, so that one can be run alone.
static std::string context;        // The launch or the input that a failure is reported with.

inline bool add_case(const char* name, void (*run)()) {
  cases.push_back({name, run});
  return true;
}

template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(20);
  (stream << ... << parts);
  return stream.str();
}

template <typename... Parts>
[[noreturn]] void fail(int line, const Parts&... parts) {
  throw std::runtime_error(text("line ", line, ": ", parts..., context));
}

inline void succeed(cudaError_t status, int line) {
  if (status != cudaSuccess) fail(line, cudaGetErrorString(status));
}

template <typename Found, typename Expected>
void equal(Found found, Expected expected, const char* what, int line) {
  using Common = std::common_type_t<Found, Expected>;
  if (Common(found) != Common(expected)) fail(line, what, " is ", +found, ", not ", +expected);
}

inline void near(long double found, long double expected, long double tolerance, const char* what,
                 int line) {
  if (!(found == expected || fabsl(found - expected) <= tolerance))
    fail(line, what, " is ", found, ", not within ", tolerance, " of ", expected);
}

/// Both ends are included.
inline int random_int(int low, int high) { return low + int(generator() % (high - low + 1)); }

inline double random_real(double low, double high) {
  return low + (high - low) * std::ldexp(double(generator() >> 11), -53);
}

/// Managed memory, which converts to a pointer for a launch.
template <typename T>
class Array {
 public:
  explicit Array(size_t size, T value = T()) : size_(size) {
    CUDA(cudaMallocManaged(&data_, (size == 0 ? 1 : size) * sizeof(T)));
    std::fill_n(data_, size, value);
  }
  Array(Array&& other) : data_(other.data_), size_(other.size_) { other.data_ = nullptr; }
  ~Array() { cudaFree(data_); }

  operator T*() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  size_t size_;
};

template <typename T = int>
Array<T> random_ints(size_t size, int low = -1000, int high = 1000) {
  Array<T> values(size);
  for (T& value : values) value = T(random_int(low, high));
  return values;
}

template <typename T>
Array<T> random_reals(size_t size, double low, double high) {
  Array<T> values(size);
  for (T& value : values) value = T(random_real(low, high));
  return values;
}

/// Every bit is random.
template <typename T>
Array<T> random_bits(size_t size) {
  Array<T> values(size);
  for (T& value : values) value = T(generator());
  return values;
}

constexpr int max_threads = 512;  // In a block of any Shape.

struct Shape {
  Shape(dim3 grid, dim3 block)
      : grid(grid),
        block(block),
        blocks(grid.x * grid.y * grid.z),
        threads(block.x * block.y * block.z),
        total(blocks * threads),
        count(total - random_int(0, threads - 1)) {}

  dim3 grid, block;
  int blocks, threads, total;
  int count;  // A number of elements that ends somewhere in the last block.
};

inline dim3 random_size(int x, int y, int z) {
  return {unsigned(random_int(1, x)), unsigned(random_int(1, y)), unsigned(random_int(1, z))};
}

/// Grids and blocks of one, two and three dimensions. Most blocks end in a partial warp.
inline std::vector<Shape> shapes() {
  std::vector<Shape> all{{1, 1}, {3, 32}, {2, 33}, {5, 256}};
  for (int round = 0; round < 2; ++round) {
    for (const dim3 limit : {dim3(max_threads), dim3(25, 20), dim3(9, 8, 7)}) {
      const dim3 grid = random_size(4, limit.y > 1 ? 3 : 1, limit.z > 1 ? 3 : 1);
      all.emplace_back(grid, random_size(limit.x, limit.y, limit.z));
    }
  }
  return all;
}

/// Shapes whose blocks have a multiple of 128 threads.
inline std::vector<Shape> whole_shapes() {
  return {{1, 128}, {3, 384}, {dim3(2, 2), dim3(16, 16)}, {dim3(1, 2, 2), dim3(4, 8, 4)}};
}

/// Waits for the last launch, and fails the case if the launch did.
inline void finish() {
  CUDA(cudaGetLastError());
  CUDA(cudaDeviceSynchronize());
}

inline void finish(const Shape& s) {
  context = text(" (grid ", s.grid.x, 'x', s.grid.y, 'x', s.grid.z, ", block ", s.block.x, 'x',
                 s.block.y, 'x', s.block.z, ", count ", s.count, ')');
  finish();
}

__device__ inline int block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline int block_count() { return gridDim.x * gridDim.y * gridDim.z; }
__device__ inline int block_rank() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
__device__ inline int thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ inline int global_rank() { return block_rank() * block_size() + thread_rank(); }
__device__ inline int lane() { return thread_rank() % 32; }

/// The lanes that the caller's warp has: fewer than 32 in a block's partial last warp.
__device__ inline unsigned warp_mask() {
  const int lanes = block_size() - thread_rank() / 32 * 32;
  return lanes >= 32 ? ~0u : (1u << lanes) - 1;
}

/// A run of global ranks, for the host's references.
struct Range {
  int begin, end;
};

inline Range block_of(const Shape& s, int rank) {
  const int begin = rank - rank % s.threads;
  return {begin, begin + s.threads};
}

inline Range warp_of(const Shape& s, int rank, int width = 32) {
  const int begin = rank - rank % s.threads % width;
  return {begin, std::min(begin + width, block_of(s, rank).end)};
}

inline int sum_of(const int* values, Range range) {
  int sum = 0;
  for (int i = range.begin; i < range.end; ++i) sum += values[i];
  return sum;
}

inline bool passes(const Case& one) {
  generator.seed(2024);
  context.clear();
  try {
    one.run();
    std::printf("ok %s\n", one.name.c_str());
    return true;
  } catch (const std::exception& error) {
    std::printf("FAILED %s: %s\n", one.name.c_str(), error.what());
    cudaGetLastError();
    return false;
  }
}

}  // namespace check

using namespace check;

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> wanted(argv + 1, argv + argc);
  bool all_passed = true;
  for (const Case& one : cases) {
    const auto rest = std::remove(wanted.begin(), wanted.end(), one.name);
    if (argc == 1 || rest != wanted.end()) all_passed &= passes(one);
    wanted.erase(rest, wanted.end());
  }
  for (const std::string& name : wanted) std::printf("FAILED %s: no such case\n", name.c_str());
  return all_passed && wanted.empty() ? 0 : 1;
}
