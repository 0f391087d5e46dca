// What the lanes of a warp do together. In most cases only a subset of the lanes takes part.
#include "check.hpp"

constexpr unsigned lane_masks[] = {~0u, 0x0000ffff, 0xaaaaaaaa, 0x9d3b62e5};

__host__ __device__ bool has_lane(unsigned mask, int lane) { return mask >> lane & 1; }

/// The lanes of `rank`'s warp that are in `mask` and whose global rank satisfies `predicate`.
template <typename Predicate>
unsigned lanes_where(const Shape& s, int rank, unsigned mask, Predicate predicate) {
  const Range warp = warp_of(s, rank);
  unsigned lanes = 0;
  for (int i = warp.begin; i < warp.end; ++i) lanes |= unsigned(predicate(i)) << (i - warp.begin);
  return lanes & mask;
}

static int lane_of(const Shape& s, int rank) { return rank % s.threads % 32; }

enum Shuffle { by_index, up, down, butterfly };

template <typename T>
__global__ void shuffle(Shuffle kind, unsigned mask, int operand, int width, const T* in, T* out) {
  mask &= warp_mask();
  if (!has_lane(mask, lane())) return;
  const T value = in[global_rank()];
  T& result = out[global_rank()];
  switch (kind) {
    case by_index: result = __shfl_sync(mask, value, operand + 3 * lane(), width); break;
    case up: result = __shfl_up_sync(mask, value, operand, width); break;
    case down: result = __shfl_down_sync(mask, value, operand, width); break;
    case butterfly: result = __shfl_xor_sync(mask, value, operand, width); break;
  }
}

static int source_lane(Shuffle kind, int lane, int operand, int width) {
  const int first = lane / width * width, end = first + width;
  switch (kind) {
    case by_index: return first + (operand + 3 * lane) % width;
    case up: return lane - operand >= first ? lane - operand : lane;
    case down: return lane + operand < end ? lane + operand : lane;
    default: return (lane ^ operand) < end ? lane ^ operand : lane;  // Earlier groups can be read.
  }
}

template <typename T>
void check_shuffle(Shuffle kind) {
  for (const Shape& s : shapes()) {
    auto in = random_bits<T>(s.total);
    for (const unsigned mask : lane_masks) {
      for (const int width : {2, 4, 8, 16, 32}) {
        const int operand = random_int(0, kind == up || kind == down ? width - 1 : 31);
        Array<T> out(s.total);
        shuffle<T><<<s.grid, s.block>>>(kind, mask, operand, width, in, out);
        finish(s);
        context += text(" (mask ", mask, ", operand ", operand, ", width ", width, ')');
        for (int i = 0; i < s.total; ++i) {
          const Range warp = warp_of(s, i);
          const int source = source_lane(kind, lane_of(s, i), operand, width);
          // What a lane reads from one that does not take part is undefined.
          const bool defined = has_lane(mask, source) && warp.begin + source < warp.end;
          if (!has_lane(mask, lane_of(s, i))) {
            EQUAL(out[i], 0);
          } else if (defined) {
            EQUAL(out[i], in[warp.begin + source]);
          }
        }
      }
    }
  }
}

CASE(shuffle_by_index) { check_shuffle<int>(by_index); }
CASE(shuffle_up) { check_shuffle<int>(up); }
CASE(shuffle_down) { check_shuffle<int>(down); }
CASE(shuffle_xor) { check_shuffle<int>(butterfly); }

CASE(shuffle_other_types) {
  for (const Shuffle kind : {by_index, up, down, butterfly}) {
    check_shuffle<float>(kind);
    check_shuffle<double>(kind);
    check_shuffle<unsigned long long>(kind);
  }
}

/// Warps make different numbers of trips, and so do the two halves of each warp.
__global__ void rotate_half_warps(const int* in, int* out) {
  const unsigned mask = lane() < 16 ? 0x0000ffff : 0xffff0000;
  int value = in[global_rank()];
  for (int step = 0; step < thread_rank() / 16; ++step)
    value = __shfl_sync(mask, value, lane() + 1, 16);
  out[global_rank()] = value;
}

CASE(shuffles_in_divergent_loops) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    rotate_half_warps<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i)
      EQUAL(out[i], in[i / 16 * 16 + (i + i % s.threads / 16) % 16]);
  }
}

/// Since Volta, lanes may meet at shuffles in different branches.
__global__ void swap_across_branches(const int* in, int* out) {
  const int i = global_rank();
  if (lane() % 2 == 0) {
    out[i] = __shfl_xor_sync(~0u, in[i], 1) + 1;
  } else {
    out[i] = 2 * __shfl_xor_sync(~0u, -in[i], 1);
  }
}

CASE(shuffle_from_two_branches) {
  for (const Shape& s : whole_shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    swap_across_branches<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], i % 2 == 0 ? 1 - in[i + 1] : 2 * in[i - 1]);
  }
}

struct Votes {
  unsigned ballot;
  int any, all, uniform;
};

__global__ void vote(unsigned mask, const int* in, Votes* out) {
  mask &= warp_mask();
  if (!has_lane(mask, lane())) return;
  const int value = in[global_rank()];
  out[global_rank()] = {__ballot_sync(mask, value), __any_sync(mask, value),
                        __all_sync(mask, value), __uni_sync(mask, value)};
}

CASE(votes) {
  for (const Shape& s : shapes()) {
    for (const unsigned mask : lane_masks) {
      for (const int highest : {0, 2, 40}) {
        auto in = random_ints(s.total, 0, highest);
        Array<Votes> out(s.total);
        vote<<<s.grid, s.block>>>(mask, in, out);
        finish(s);
        for (int i = 0; i < s.total; ++i) {
          if (!has_lane(mask, lane_of(s, i))) continue;
          const unsigned yes = lanes_where(s, i, mask, [&](int k) { return in[k] != 0; });
          const unsigned no = lanes_where(s, i, mask, [&](int k) { return in[k] == 0; });
          EQUAL(out[i].ballot, yes);
          EQUAL(out[i].any != 0, yes != 0);
          EQUAL(out[i].all != 0, no == 0);
          EQUAL(out[i].uniform != 0, yes == 0 || no == 0);
        }
      }
    }
  }
}

template <typename T>
__global__ void match(unsigned mask, const T* in, uint3* out) {
  mask &= warp_mask();
  if (!has_lane(mask, lane())) return;
  int all_same = 0;
  uint3& result = out[global_rank()];
  result.x = __match_any_sync(mask, in[global_rank()]);
  result.y = __match_all_sync(mask, in[global_rank()], &all_same);
  result.z = all_same;
}

template <typename T>
void check_match(T unit) {
  for (const Shape& s : shapes()) {
    for (const unsigned mask : lane_masks) {
      for (const int highest : {1, 5}) {
        auto in = random_ints<T>(s.total, 1, highest);
        for (T& value : in) value *= unit;
        Array<uint3> out(s.total);
        match<T><<<s.grid, s.block>>>(mask, in, out);
        finish(s);
        for (int i = 0; i < s.total; ++i) {
          if (!has_lane(mask, lane_of(s, i))) continue;
          const unsigned same = lanes_where(s, i, mask, [&](int k) { return in[k] == in[i]; });
          const unsigned other = lanes_where(s, i, mask, [&](int k) { return in[k] != in[i]; });
          EQUAL(out[i].x, same);
          EQUAL(out[i].y, other == 0 ? same : 0);
          EQUAL(out[i].z != 0, other == 0);
        }
      }
    }
  }
}

CASE(matches) {
  check_match(1);
  check_match(0.5f);
  check_match(1LL << 40);  // The values differ only in their upper halves.
}

struct Reductions {
  int sum, least, greatest;
  unsigned least_unsigned, greatest_unsigned, all_bits, any_bits, odd_bits;
};

__global__ void reduce(unsigned mask, const int* in, Reductions* out) {
  mask &= warp_mask();
  if (!has_lane(mask, lane())) return;
  const int value = in[global_rank()];
  const unsigned bits = value;
  out[global_rank()] = {__reduce_add_sync(mask, value),       __reduce_min_sync(mask, value),
                        __reduce_max_sync(mask, value),       __reduce_min_sync(mask, bits),
                        __reduce_max_sync(mask, bits),        __reduce_and_sync(mask, bits | 0x50),
                        __reduce_or_sync(mask, bits & ~0x50), __reduce_xor_sync(mask, bits)};
}

CASE(reductions) {
  for (const Shape& s : shapes()) {
    for (const unsigned mask : lane_masks) {
      auto in = random_ints(s.total);
      Array<Reductions> out(s.total);
      reduce<<<s.grid, s.block>>>(mask, in, out);
      finish(s);
      for (int i = 0; i < s.total; ++i) {
        if (!has_lane(mask, lane_of(s, i))) continue;
        Reductions r{0, 9999, -9999, ~0u, 0, ~0u, 0, 0};
        for (int k = warp_of(s, i).begin; k < warp_of(s, i).end; ++k) {
          if (!has_lane(mask, lane_of(s, k))) continue;
          const unsigned bits = in[k];
          r = {r.sum + in[k],
               std::min(r.least, in[k]),
               std::max(r.greatest, in[k]),
               std::min(r.least_unsigned, bits),
               std::max(r.greatest_unsigned, bits),
               r.all_bits & (bits | 0x50),
               r.any_bits | (bits & ~0x50),
               r.odd_bits ^ bits};
        }
        EQUAL(out[i].sum, r.sum);
        EQUAL(out[i].least, r.least);
        EQUAL(out[i].greatest, r.greatest);
        EQUAL(out[i].least_unsigned, r.least_unsigned);
        EQUAL(out[i].greatest_unsigned, r.greatest_unsigned);
        EQUAL(out[i].all_bits, r.all_bits);
        EQUAL(out[i].any_bits, r.any_bits);
        EQUAL(out[i].odd_bits, r.odd_bits);
      }
    }
  }
}

/// One lane reserves slots for all that are active with it.
__global__ void reserve_slots(const int* wanted, int* next, int* slots, unsigned* masks) {
  if (!wanted[global_rank()]) return;
  const unsigned active = masks[global_rank()] = __activemask();
  const int leader = __ffs(active) - 1;
  const int first = lane() == leader ? atomicAdd(next, __popc(active)) : 0;
  const int slot = __shfl_sync(active, first, leader) + __popc(active & ((1u << lane()) - 1));
  atomicAdd(&slots[slot], 1);
}

// CUDA does not promise which lanes are active together, so this checks what holds for any choice.
CASE(active_mask) {
  for (const Shape& s : shapes()) {
    auto wanted = random_ints(s.total, 0, 1);
    Array<int> next(1), slots(s.total);
    Array<unsigned> masks(s.total);
    reserve_slots<<<s.grid, s.block>>>(wanted, next, slots, masks);
    finish(s);
    EQUAL(next[0], sum_of(wanted, {0, s.total}));
    for (int i = 0; i < s.total; ++i) {
      EQUAL(slots[i], i < next[0] ? 1 : 0);
      EQUAL(has_lane(masks[i], lane_of(s, i)), wanted[i] == 1);
      EQUAL(lanes_where(s, i, masks[i], [&](int k) { return wanted[k] == 1; }), masks[i]);
    }
  }
}

__global__ void scan_warp(const int* in, int* out) {
  __shared__ int values[max_threads];
  const int t = thread_rank();
  values[t] = in[global_rank()];
  for (int distance = 1; distance < 32; distance *= 2) {
    __syncwarp(warp_mask());
    const int earlier = lane() >= distance ? values[t - distance] : 0;
    __syncwarp(warp_mask());
    values[t] += earlier;
  }
  out[global_rank()] = values[t];
}

CASE(syncwarp) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total);
    Array<int> out(s.total);
    scan_warp<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], sum_of(in, {warp_of(s, i).begin, i + 1}));
  }
}

/// The idiom from before Volta, which relies on a warp without branches staying in step. CUDA no
/// longer promises that, but GPUs still do it, and many programs depend on it.
__global__ void sum_in_lockstep(const int* in, int* sums) {
  __shared__ int storage[64];
  volatile int* values = storage;
  const int t = threadIdx.x;
  values[t] = in[global_rank()];
  __syncthreads();
  if (t >= 32) return;
  __syncwarp();
#pragma unroll
  for (int distance = 32; distance > 0; distance /= 2) values[t] = values[t] + values[t + distance];
  if (t == 0) sums[blockIdx.x] = values[0];
}

CASE(warp_synchronous_volatile) {
  auto in = random_ints(5 * 64);
  Array<int> sums(5);
  sum_in_lockstep<<<5, 64>>>(in, sums);
  finish();
  for (int b = 0; b < 5; ++b) EQUAL(sums[b], sum_of(in, {64 * b, 64 * b + 64}));
}
