// Atomic functions, and threads that wait for each other through memory.
#include <cuda/atomic>
#include <map>

#include "check.hpp"

using ull = unsigned long long;

enum class Place { global, global_block, global_system, shared };

/// Each thread applies the operation once, and records the value that it replaced. Blocks share
/// one target where the scope allows it.
template <typename Operation, typename T>
__global__ void contend(Place place, T* targets, const T* operands, T* replaced) {
  __shared__ T shared;
  const int i = global_rank();
  T* own = targets + block_rank();
  if (place == Place::global) replaced[i] = Operation::device(targets, operands[i]);
  if (place == Place::global_system) replaced[i] = Operation::system(targets, operands[i]);
  if (place == Place::global_block) replaced[i] = Operation::block(own, operands[i]);
  if (place != Place::shared) return;
  if (thread_rank() == 0) shared = *own;
  __syncthreads();
  replaced[i] = Operation::device(&shared, operands[i]);
  __syncthreads();
  if (thread_rank() == 0) *own = shared;
}

/// Operands of both signs that use both halves of 64 bits. Their sums are exact, and in range.
template <typename T>
T random_operand() {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8)
    return T(random_int(-99, 99) * 0x100000003LL);
  return T(random_int(-99, 99));
}

/// In whatever order the threads ran, each value that was written was replaced exactly once, apart
/// from the last.
template <typename Operation, typename T>
void check_operation() {
  for (const Shape& s : shapes()) {
    for (const Place place :
         {Place::global, Place::global_block, Place::global_system, Place::shared}) {
      Array<T> targets(s.blocks, 5), operands(s.total), replaced(s.total);
      for (T& operand : operands) operand = random_operand<T>();
      contend<Operation, T><<<s.grid, s.block>>>(place, targets, operands, replaced);
      finish(s);
      context += text(" (place ", int(place), ", ", sizeof(T), " bytes)");
      const bool per_block = place == Place::global_block || place == Place::shared;
      const int rivals = per_block ? s.threads : s.total;
      for (int begin = 0; begin < s.total; begin += rivals) {
        std::map<T, int> balance{{T(5), 1}};
        for (int i = begin; i < begin + rivals; ++i) {
          --balance[replaced[i]];
          ++balance[Operation::reference(replaced[i], operands[i])];
        }
        --balance[targets[begin / rivals]];
        for (const auto& entry : balance) EQUAL(entry.second, 0);
      }
    }
  }
}

template <typename Operation, typename... Types>
void check_types() {
  (check_operation<Operation, Types>(), ...);
}

#define SCOPED(scope, function, arguments)    \
  template <typename T>                       \
  __device__ static T scope(T* target, T x) { \
    return function arguments;                \
  }

/// `result` is what replaces `old`, given the operand `x`. The types to check follow it.
#define ATOMIC_CASE(function, arguments, result, ...) \
  struct function##_operation {                       \
    SCOPED(device, function, arguments)               \
    SCOPED(block, function##_block, arguments)        \
    SCOPED(system, function##_system, arguments)      \
    template <typename T>                             \
    static T reference(T old, T x) {                  \
      return result;                                  \
    }                                                 \
  };                                                  \
  CASE(function) { check_types<function##_operation, __VA_ARGS__>(); }

// clang-format off
ATOMIC_CASE(atomicAdd, (target, x), old + x, int, unsigned, ull, float, double)
ATOMIC_CASE(atomicSub, (target, x), old - x, int, unsigned)
ATOMIC_CASE(atomicExch, (target, x), x, int, unsigned, ull, float)
ATOMIC_CASE(atomicMin, (target, x), std::min(old, x), int, unsigned, long long, ull)
ATOMIC_CASE(atomicMax, (target, x), std::max(old, x), int, unsigned, long long, ull)
ATOMIC_CASE(atomicInc, (target, x), old >= x ? 0 : old + 1, unsigned)
ATOMIC_CASE(atomicDec, (target, x), old == 0 || old > x ? x : old - 1, unsigned)
ATOMIC_CASE(atomicAnd, (target, x), old & x, int, unsigned, long long, ull)
ATOMIC_CASE(atomicOr, (target, x), old | x, int, unsigned, long long, ull)
ATOMIC_CASE(atomicXor, (target, x), old ^ x, int, unsigned, long long, ull)
ATOMIC_CASE(atomicCAS, (target, T(x & 7), T(x >> 3 & 7)), old == (x & 7) ? x >> 3 & 7 : old, int,
            unsigned, ull)
// clang-format on

__global__ void add_by_swapping(const int* in, double* sum, unsigned short* counts) {
  ull* bits = reinterpret_cast<ull*>(sum);
  ull seen = 0, assumed;
  do {
    assumed = seen;
    const double next = __longlong_as_double(assumed) + in[global_rank()];
    seen = atomicCAS(bits, assumed, __double_as_longlong(next));
  } while (seen != assumed);

  unsigned short* count = counts + global_rank() % 2;
  for (unsigned short guess = 0, found; (found = atomicCAS(count, guess, guess + 1)) != guess;)
    guess = found;
}

CASE(compare_and_swap_loops) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<double> sum(1);
    Array<unsigned short> counts(2);
    add_by_swapping<<<s.grid, s.block>>>(in, sum, counts);
    finish(s);
    EQUAL(sum[0], sum_of(in, {0, s.total}));
    EQUAL(counts[0], (s.total + 1) / 2);
    EQUAL(counts[1], s.total / 2);
  }
}

__global__ void count_values(const int* in, int count, int* bins) {
  __shared__ int local[50];
  for (int i = thread_rank(); i < 50; i += block_size()) local[i] = 0;
  __syncthreads();
  for (int i = global_rank(); i < count; i += block_count() * block_size())
    atomicAdd(&local[in[i]], 1);
  __syncthreads();
  for (int i = thread_rank(); i < 50; i += block_size()) atomicAdd(&bins[i], local[i]);
}

CASE(histogram) {
  auto all = shapes();
  all.emplace_back(2000, 64);  // Enough blocks to keep several cores contending.
  for (const Shape& s : all) {
    const int count = 2 * s.total + s.count;
    auto in = random_ints(count, 0, 49);
    Array<int> bins(50);
    count_values<<<s.grid, s.block>>>(in, count, bins);
    finish(s);
    for (int bin = 0; bin < 50; ++bin) EQUAL(bins[bin], std::count(in + 0, in + count, bin));
  }
}

__global__ void add_under_lock(int* lock, volatile int* sum) {
  if (thread_rank() % 7 != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *sum = *sum + 1;
  __threadfence();
  atomicExch(lock, 0);
}

CASE(spin_lock) {
  for (const Shape& s : shapes()) {
    Array<int> lock(1), sum(1);
    add_under_lock<<<s.grid, s.block>>>(lock, sum);
    finish(s);
    EQUAL(sum[0], s.blocks * ((s.threads + 6) / 7));
  }
}

enum class Poll { volatile_load, atomic_function, atomic_ref };

template <Poll poll>
__device__ int read_flag(int* flag) {
  if (poll == Poll::volatile_load) return *static_cast<volatile int*>(flag);
  if (poll == Poll::atomic_function) return atomicAdd(flag, 0);
  return cuda::atomic_ref<int, cuda::thread_scope_block>(*flag).load(cuda::memory_order_acquire);
}

/// The first lane of each warp waits for the next warp's, so the last warp has to run first.
template <Poll poll>
__global__ void pass_backwards(int* out) {
  __shared__ int flags[max_threads / 32];
  const int warp = thread_rank() / 32, last = (block_size() - 1) / 32;
  if (lane() == 0) flags[warp] = 0;
  __syncthreads();
  if (lane() != 0) return;
  int seen = 0;
  while (warp != last && seen == 0) seen = read_flag<poll>(&flags[warp + 1]);
  atomicExch(&flags[warp], seen + 1);
  if (warp == 0) out[block_rank()] = seen + 1;
}

template <Poll poll>
void check_waiting() {
  for (const Shape& s : shapes()) {
    Array<int> out(s.blocks);
    pass_backwards<poll><<<s.grid, s.block>>>(out);
    finish(s);
    for (const int warps : out) EQUAL(warps, (s.threads + 31) / 32);
  }
}

CASE(wait_for_a_later_warp_by_volatile) { check_waiting<Poll::volatile_load>(); }
CASE(wait_for_a_later_warp_by_atomic_function) { check_waiting<Poll::atomic_function>(); }
CASE(wait_for_a_later_warp_by_atomic_ref) { check_waiting<Poll::atomic_ref>(); }

__global__ void take_turns_backwards(int* turn, int* order) {
  const int own = blockDim.x - 1 - threadIdx.x;
  while (atomicAdd(turn, 0) != own) __nanosleep(20);
  order[own] = threadIdx.x;
  atomicAdd(turn, 1);
}

CASE(wait_for_a_later_lane) {
  Array<int> turn(1), order(40);
  take_turns_backwards<<<1, 40>>>(turn, order);
  finish();
  for (int i = 0; i < 40; ++i) EQUAL(order[i], 39 - i);
}

__device__ unsigned blocks_done;

__global__ void sum_in_one_launch(const int* in, volatile int* partial, int* total) {
  __shared__ int sum;
  __shared__ bool is_last;
  if (thread_rank() == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[global_rank()]);
  __syncthreads();
  if (thread_rank() == 0) {
    partial[block_rank()] = sum;
    __threadfence();
    const unsigned last = block_count() - 1;
    is_last = atomicInc(&blocks_done, last) == last;  // This leaves zero for the next launch.
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  for (int b = thread_rank(); b < block_count(); b += block_size()) atomicAdd(total, partial[b]);
}

CASE(last_block_done) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> partial(s.blocks), total(1);
    sum_in_one_launch<<<s.grid, s.block>>>(in, partial, total);
    finish(s);
    EQUAL(total[0], sum_of(in, {0, s.total}));
  }
}

struct Totals {
  int greatest = -9999, bits = 0, swapped = 0;
  long long difference = 0;
  float sum = 0;
  unsigned char wrapped = 0;
};

template <typename T>
__device__ auto on_device(T& value) {
  return cuda::atomic_ref<T, cuda::thread_scope_device>(value);
}

__global__ void use_libcudacxx(const int* in, Totals* totals, cuda::atomic<int>* count) {
  const int value = in[global_rank()];
  on_device(totals->greatest).fetch_max(value, cuda::memory_order_relaxed);
  on_device(totals->bits).fetch_xor(value, cuda::memory_order_acq_rel);
  on_device(totals->difference).fetch_sub(value, cuda::memory_order_release);
  on_device(totals->sum).fetch_add(value);
  on_device(totals->wrapped).fetch_add(1);
  cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
  ++*count;
  if (thread_rank() != 0) return;
  int seen = on_device(totals->swapped).load();
  while (!on_device(totals->swapped).compare_exchange_weak(seen, seen + 2)) {
  }
}

CASE(cuda_atomic) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total, -99, 99);
    Array<Totals> totals(1);
    Array<int> storage(1);
    auto* count = new (storage.begin()) cuda::atomic<int>(0);
    use_libcudacxx<<<s.grid, s.block>>>(in, totals, count);
    finish(s);
    int bits = 0;
    for (const int value : in) bits ^= value;
    EQUAL(totals[0].greatest, *std::max_element(in.begin(), in.end()));
    EQUAL(totals[0].bits, bits);
    EQUAL(totals[0].difference, -sum_of(in, {0, s.total}));
    EQUAL(totals[0].sum, sum_of(in, {0, s.total}));
    EQUAL(totals[0].wrapped, s.total % 256);
    EQUAL(totals[0].swapped, 2 * s.blocks);
    EQUAL(count->load(), s.total);
  }
}

// Programs poll like this, with a fence and no `volatile`.
__global__ void poll_with_a_fence(int* flag, int* seen) {
  if (threadIdx.x == 0) {
    while (*flag == 0) __threadfence();
    *seen = *flag;
  }
  if (threadIdx.x == 32) atomicExch(flag, 5);
}

CASE(polling_with_a_fence) {
  Array<int> flag(1), seen(1);
  poll_with_a_fence<<<1, 64>>>(flag, seen);
  finish();
  EQUAL(seen[0], 5);
}
