// The device library: what CUDA's built-in functions do, in ordinary C++. It is compiled to LLVM's
// IR, and gpushim-nvcc links it into each file's kernels.
//
// A function that a kernel calls is looked up as `cpu_` and its name, without `llvm.` or leading
// underscores, and with underscores for dots: `__nv_expf` is `cpu_nv_expf`, and
// `llvm.nvvm.activemask` is `cpu_nvvm_activemask`. An instruction in inline PTX is `cpu_ptx_` and
// its opcode; see instructions.hpp.
#pragma once

#include <cstdint>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu::kernels {

// These have no definition. gpushim-nvcc puts code in their place, after it has inlined the rest.
extern "C" {
[[gnu::const]] std::uint32_t gpushim_coordinate(std::uint32_t coordinate);
[[gnu::const]] std::uint32_t gpushim_setting(std::uint32_t setting);
[[gnu::const]] Block* gpushim_running_block();
[[gnu::const]] char* gpushim_shared();
void gpushim_wait(std::uint32_t wait);
[[noreturn]] void gpushim_stop(std::uint32_t stop, const char* why);
}

[[gnu::always_inline]] inline std::uint32_t coordinate(Coordinate which) {
  return gpushim_coordinate(static_cast<std::uint32_t>(which));
}

[[gnu::always_inline]] inline std::uint32_t setting(Setting which) {
  return gpushim_setting(static_cast<std::uint32_t>(which));
}

inline std::uint32_t lane() { return coordinate(Coordinate::rank) % warp_size; }

/// The running thread's item of one of the block's arrays.
inline std::uint32_t& own(PerThreadWords Block::* words) {
  return (gpushim_running_block()->*words)[coordinate(Coordinate::rank)];
}

inline void wait(Wait reason) { gpushim_wait(static_cast<std::uint32_t>(reason)); }

}  // namespace gpushim::cpu::kernels
