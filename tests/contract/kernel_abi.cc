// The layouts and numbers that users' objects from gpushim-nvcc have built in, on 64-bit systems.
#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu::kernels {

static_assert(abi_version == 1 && thread_slots == 1040 && site_shift == 8 && whole_warp == 0x80);
static_assert(dynamic_shared_offset(0) == 1024 && dynamic_shared_offset(1) == 2048);

static_assert(Wait{0} == Wait::exited && Wait{4} == Wait::arrival && Wait{7} == Wait::converge &&
              Wait{9} == Wait::shuffle && Wait{12} == Wait::add && Wait{19} == Wait::bit_xor);
static_assert(Setting{3} == Setting::block_size_x && Setting{10} == Setting::shared_size);
static_assert(Stop{1} == Stop::missing_code && Stop{3} == Stop::assertion);

static_assert(offsetof(Services, stop) == 0 && offsetof(Services, print) == 8 &&
              offsetof(Services, wait) == 16 && offsetof(Services, find_shared) == 24);

static_assert(offsetof(Block, settings) == 0 && offsetof(Block, rank) == 60 &&
              offsetof(Block, services) == 64 && offsetof(Block, shared) == 72 &&
              offsetof(Block, frame) == 80 && offsetof(Block, grid_workspace) == 88);
static_assert(offsetof(Block, position) == 128 && offsetof(Block, state) == 4288 &&
              offsetof(Block, mask) == 8448 && offsetof(Block, value) == 12608 &&
              offsetof(Block, other) == 16768 && offsetof(Block, result) == 20928 &&
              offsetof(Block, carry) == 25088);

static_assert(sizeof(Kernel) == 80 && offsetof(Kernel, thread) == 24 &&
              offsetof(Kernel, parameters) == 32 && offsetof(Kernel, frame_size) == 40 &&
              offsetof(Kernel, parameter_count) == 48 && offsetof(Kernel, arguments_size) == 52 &&
              offsetof(Kernel, static_shared_size) == 56 && offsetof(Kernel, most_threads) == 60 &&
              offsetof(Kernel, architecture) == 64 && offsetof(Kernel, can_wait) == 68 &&
              offsetof(Kernel, can_spin) == 72);
static_assert(sizeof(Parameter) == 8 && offsetof(Parameter, size) == 4);
static_assert(sizeof(Variable) == 16 && offsetof(Variable, size) == 8);
static_assert(sizeof(Pair) == 32 && offsetof(Pair, kernel) == 8 && offsetof(Pair, variable) == 16 &&
              offsetof(Pair, refusal) == 24);
static_assert(offsetof(Table, count) == 4 && offsetof(Table, pairs) == 8);

}  // namespace gpushim::cpu::kernels
