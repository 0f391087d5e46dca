// Decides which of a block's threads run next.
//
// While all threads are at one site, a region runs the whole block. Otherwise each warp goes as far
// as it can, with the lanes that are at one site together. So the compiler need not know where
// threads diverge.
#pragma once

#include <cstdint>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu::kernels {

inline constexpr unsigned barrier_count = 16;
/// For each numbered barrier, a bit for each warp that has arrived there and gone on.
using PassedWarps = std::array<std::uint32_t, barrier_count>;

/// The threads of one block, and the code that runs them.
struct Threads {
  Block& block;
  unsigned count;
  const char* arguments;
  const Region* regions;  ///< One for each site. Null on fibers.
  Region resume_fibers;
  PassedWarps& passed_warps;
};

enum class Progress : std::uint8_t {
  finished,
  spinning,  ///< A thread polls memory, perhaps for another block's sake. Call again.
  deadlocked,
};

/// Runs threads that have been started, until all have exited or one has polled.
Progress advance(const Threads& threads);

}  // namespace gpushim::cpu::kernels
