// What the lanes of a warp do together.
#pragma once

#include <bit>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu::kernels {

/// A bit for each lane of a warp.
using Lanes = std::uint32_t;
inline constexpr Lanes all_lanes = ~Lanes{0};

inline unsigned lowest(Lanes lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

inline Wait wait_of(std::uint32_t state) { return static_cast<Wait>(state % whole_warp); }

/// The lanes whose word, of the 32 that start at `words`, is `wanted`.
Lanes lanes_with(const std::uint32_t* words, std::uint32_t wanted);

/// Gives each of the lanes its result. `first` is the rank of the warp's lane 0.
void exchange(Block& block, unsigned first, Lanes lanes, Wait wait);

}  // namespace gpushim::cpu::kernels
