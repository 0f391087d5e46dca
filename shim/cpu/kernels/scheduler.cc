#include "shim/cpu/kernels/scheduler.hpp"

#include <algorithm>
#include <cstring>

#include "shim/cpu/kernels/warp.hpp"

namespace gpushim::cpu::kernels {
namespace {

bool is_block_barrier(Wait wait) { return wait == Wait::barrier || wait == Wait::counting_barrier; }

bool is_numbered(Wait wait) { return wait == Wait::numbered_barrier || wait == Wait::arrival; }

bool has_mask(Wait wait) { return wait >= Wait::warp_barrier; }

void run(const Threads& threads, unsigned first, unsigned end) {
  Block& block = threads.block;
  const Region region = threads.regions != nullptr
                            ? threads.regions[block.state[first] >> site_shift]
                            : threads.resume_fibers;
  region(&block, threads.arguments, block.frame, first, end);
}

/// The up to 32 threads that start at the rank `first`.
class Warp {
 public:
  Warp(const Threads& threads, unsigned first)
      : threads_(threads),
        first_(first),
        states_(&threads.block.state[first]),
        present_(all_lanes >> (warp_size - std::min(threads.count - first, warp_size))) {}

  [[nodiscard]] Lanes present() const { return present_; }

  /// Calls `work(lanes, state)` for each group of the lanes that has one state.
  void for_each_group(Lanes lanes, auto work) const {
    while (lanes != 0) {
      const std::uint32_t state = states_[lowest(lanes)];
      const Lanes group = lanes & lanes_with(states_, state);
      lanes &= ~group;
      work(group, state);
    }
  }

  /// Runs lanes that have one state.
  void run_group(Lanes group) const {
    while (group != 0) {
      const unsigned start = lowest(group);
      const unsigned end = start + static_cast<unsigned>(std::countr_one(group >> start));
      run(threads_, first_ + start, first_ + end);
      group &= group + (Lanes{1} << start);
    }
  }

  void run_lanes(Lanes lanes) const {
    for_each_group(lanes, [&](Lanes group, std::uint32_t /*state*/) { run_group(group); });
  }

  /// Goes on until each lane has exited, needs other warps, or has polled. True for the last.
  [[nodiscard]] bool advance() const {
    for (;;) {
      Lanes live = 0, exchanging = 0, spinning = 0, earliest = 0;
      std::uint32_t earliest_state = UINT32_MAX;
      for_each_group(present_, [&](Lanes group, std::uint32_t state) {
        const Wait wait = wait_of(state);
        if (wait != Wait::exited) live |= group;
        if (has_mask(wait)) exchanging |= group;
        if (wait == Wait::spin) spinning |= group;
        if ((wait == Wait::turn || wait == Wait::converge) && state < earliest_state) {
          earliest = group;
          earliest_state = state;
        }
      });
      if (const Lanes ready = finish_exchanges(exchanging, live); ready != 0) {
        run_lanes(ready);
      } else if (earliest != 0) {
        // The lanes that are furthest behind go first, so that a warp comes together again.
        exchange(threads_.block, first_, earliest, wait_of(earliest_state));
        run_group(earliest);
      } else {
        run_lanes(spinning);
        return spinning != 0;
      }
    }
  }

 private:
  /// Those of the lanes that wait in the same way and with the same mask, at whichever site.
  [[nodiscard]] Lanes partners_of(unsigned lane, Lanes lanes) const {
    const auto manner = [](std::uint32_t state) { return state % (1U << site_shift); };
    const std::uint32_t own = states_[lane];
    Lanes partners = 0;
    for_each_group(lanes, [&](Lanes group, std::uint32_t state) {
      if (manner(state) == manner(own)) partners |= group;
    });
    const std::uint32_t* masks = &threads_.block.mask[first_];
    return (own & whole_warp) != 0 ? partners : partners & lanes_with(masks, masks[lane]);
  }

  /// Does each exchange whose lanes have all arrived or exited, and gives the lanes that took part.
  [[nodiscard]] Lanes finish_exchanges(Lanes exchanging, Lanes live) const {
    Lanes ready = 0;
    while (exchanging != 0) {
      const unsigned lane = lowest(exchanging);
      const Lanes partners = partners_of(lane, exchanging);
      const Lanes awaited =
          (states_[lane] & whole_warp) != 0 ? all_lanes : threads_.block.mask[first_ + lane];
      exchanging &= ~partners;
      if ((awaited & live & ~partners) != 0) continue;
      exchange(threads_.block, first_, partners, wait_of(states_[lane]));
      ready |= partners;
    }
    return ready;
  }

  const Threads& threads_;
  unsigned first_;
  const std::uint32_t* states_;
  Lanes present_;
};

void for_each_warp(const Threads& threads, auto work) {
  for (unsigned first = 0; first < threads.count; first += warp_size)
    work(Warp(threads, first), first);
}

void count_at_barrier(const Threads& threads) {
  Block& block = threads.block;
  std::uint32_t total = 0;
  for (unsigned rank = 0; rank < threads.count; ++rank)
    total += wait_of(block.state[rank]) == Wait::counting_barrier ? block.value[rank] : 0;
  std::fill_n(block.result.begin(), threads.count, total);
}

/// For threads that all have one state. False if they have masks that must be looked at.
bool run_whole_block(const Threads& threads, std::uint32_t state) {
  const Wait wait = wait_of(state);
  if (is_numbered(wait) || (has_mask(wait) && (state & whole_warp) == 0)) return false;
  if (wait == Wait::counting_barrier) count_at_barrier(threads);
  if (wait == Wait::converge || wait > Wait::warp_barrier) {
    for_each_warp(threads, [&](const Warp& warp, unsigned first) {
      exchange(threads.block, first, warp.present(), wait);
    });
  }
  run(threads, 0, threads.count);
  return true;
}

/// False unless each thread that has not exited is at the block's barrier.
bool release_barrier(const Threads& threads) {
  bool have_all_arrived = true, counts = false;
  for_each_warp(threads, [&](const Warp& warp, unsigned /*first*/) {
    warp.for_each_group(warp.present(), [&](Lanes /*group*/, std::uint32_t state) {
      have_all_arrived &= state == 0 || is_block_barrier(wait_of(state));
      counts |= wait_of(state) == Wait::counting_barrier;
    });
  });
  if (!have_all_arrived) return false;
  if (counts) count_at_barrier(threads);
  for_each_warp(threads, [&](const Warp& warp, unsigned /*first*/) {
    warp.for_each_group(warp.present(), [&](Lanes group, std::uint32_t state) {
      if (state != 0) warp.run_group(group);
    });
  });
  return true;
}

/// A warp counts as 32 threads at a numbered barrier, once all its lanes have arrived or exited.
/// False if no warp could go on.
bool serve_numbered_barriers(const Threads& threads) {
  const Block& block = threads.block;
  const auto live_lanes = [&](const Warp& warp, unsigned first) {
    return warp.present() & ~lanes_with(&block.state[first], 0);
  };
  std::array<std::uint32_t, barrier_count> waiting_warps{};
  for (unsigned first = 0; first < threads.count; first += warp_size) {
    const Warp warp(threads, first);
    const Lanes live = live_lanes(warp, first);
    bool has_arrived = live != 0;
    warp.for_each_group(live, [&](Lanes /*group*/, std::uint32_t state) {
      has_arrived &= is_numbered(wait_of(state));
    });
    if (!has_arrived) continue;
    const unsigned rank = first + lowest(live), barrier = block.other[rank] % barrier_count;
    const std::uint32_t self = 1U << (first / warp_size);
    std::uint32_t &passed = threads.passed_warps[barrier], &waiting = waiting_warps[barrier];
    if ((passed & self) != 0) continue;  // It has come round to the barrier's next use.
    const bool goes_on = wait_of(block.state[rank]) == Wait::arrival;
    (goes_on ? passed : waiting) |= self;
    const bool is_full =
        static_cast<unsigned>(std::popcount(passed | waiting)) * warp_size >= block.value[rank];
    if (!is_full && !goes_on) continue;
    const std::uint32_t released = self | (is_full ? waiting : 0);
    if (is_full) passed = 0;
    for_each_warp(threads, [&](const Warp& member, unsigned start) {
      if ((released >> (start / warp_size) & 1U) != 0) member.run_lanes(live_lanes(member, start));
    });
    return true;
  }
  return false;
}

bool have_one_state(const Threads& threads) {
  const std::uint32_t* states = threads.block.state.data();
  return std::memcmp(states, states + 1, (threads.count - 1) * sizeof *states) == 0;
}

}  // namespace

Progress advance(const Threads& threads) {
  for (;;) {
    if (const std::uint32_t state = threads.block.state[0]; have_one_state(threads)) {
      if (state == 0) return Progress::finished;
      if (run_whole_block(threads, state)) {
        if (wait_of(state) == Wait::spin) return Progress::spinning;
        continue;
      }
    }
    bool has_spun = false;
    for_each_warp(threads,
                  [&](const Warp& warp, unsigned /*first*/) { has_spun |= warp.advance(); });
    if (has_spun) {
      serve_numbered_barriers(threads);
      return Progress::spinning;
    }
    const bool is_in_step =
        have_one_state(threads) && wait_of(threads.block.state[0]) <= Wait::barrier;
    if (!is_in_step && !release_barrier(threads) && !serve_numbered_barriers(threads))
      return Progress::deadlocked;
  }
}

}  // namespace gpushim::cpu::kernels
