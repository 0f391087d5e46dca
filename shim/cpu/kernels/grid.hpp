// Spreads a launch's blocks over the cores.
#pragma once

#include "shim/cpu/kernels/workspace.hpp"

namespace gpushim::cpu::kernels {

/// The most blocks that one core keeps going at once, while they wait for each other.
inline constexpr std::size_t most_resident_blocks = 2048;

/// Returns when every block has finished. Throws `Stopped`, or `std::bad_alloc`.
void run_grid(const Launch& launch);

}  // namespace gpushim::cpu::kernels
