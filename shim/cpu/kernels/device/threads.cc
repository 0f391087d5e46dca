// Where a thread is, and what threads do together. Each exchange stores the thread's part, waits,
// and loads the result that the scheduler has left.
#include <bit>
#include <ctime>

#include "shim/cpu/kernels/device/form.hpp"
#include "shim/cpu/kernels/device/thread.hpp"

namespace gpushim::cpu::kernels::ptx {
namespace {

void wait_for_lanes(Wait reason, Word mask) {
  const bool is_whole = mask == ~Word{0};
  if (!is_whole) own(&Block::mask) = mask;
  gpushim_wait(static_cast<Word>(reason) | (is_whole ? whole_warp : 0));
}

Word exchange(Wait reason, Word mask, Word value) {
  own(&Block::value) = value;
  wait_for_lanes(reason, mask);
  return own(&Block::result);
}

Word ballot(Word mask, bool vote) { return exchange(Wait::ballot, mask, vote ? 1 : 0); }

bool is_unanimous(Word mask, bool vote) {
  const Word ayes = ballot(mask, vote), noes = ballot(mask, !vote);
  return ayes == 0 || noes == 0;
}

Word match(Word mask, Register value) {
  own(&Block::other) = word(value >> 32U);
  return exchange(Wait::match, mask, word(value));
}

enum class Direction : std::uint8_t { up, down, butterfly, index };

/// The result has the value, and in `second_result_bit` whether the source was within its segment.
/// `limits` has the last lane of a segment in bits 0 to 4, and the segment's mask in bits 8 to 12.
Register shuffle(Direction direction, Word mask, Word value, Word operand, Word limits) {
  const auto self = static_cast<int>(lane()), distance = static_cast<int>(operand % warp_size);
  const auto segment = static_cast<int>(limits >> 8U & 31U), last = static_cast<int>(limits & 31U);
  const int first = self & segment, bound = first | (last & ~segment);
  int source = first | (distance & ~segment);
  if (direction == Direction::up) source = self - distance;
  if (direction == Direction::down) source = self + distance;
  if (direction == Direction::butterfly) source = self ^ distance;
  const bool is_within = direction == Direction::up ? source >= bound : source <= bound;
  own(&Block::other) = static_cast<Word>(is_within ? source : self);
  return exchange(Wait::shuffle, mask, value) | Register{is_within} << second_result_bit;
}

Word count_in_block(bool vote) {
  own(&Block::value) = vote ? 1 : 0;
  wait(Wait::counting_barrier);
  return own(&Block::result);
}

void wait_for_threads(Word barrier, Word count, Wait reason = Wait::numbered_barrier) {
  own(&Block::other) = barrier;
  own(&Block::value) = count;
  wait(reason);
}

Word active_lanes() {
  wait(Wait::converge);
  return own(&Block::result);
}

Register nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<Register>(now.tv_sec) * 1'000'000'000 + static_cast<Register>(now.tv_nsec);
}

Register ticks() {
#ifdef __x86_64__
  return __builtin_readcyclecounter();
#else
  return nanoseconds();
#endif
}

Register grid_workspace() {
  return reinterpret_cast<Register>(gpushim_running_block()->grid_workspace);
}

}  // namespace

#define SPECIAL_REGISTER(name, ...) \
  Word cpu_nvvm_read_ptx_sreg_##name() { return __VA_ARGS__; }
#define THREE_SPECIAL_REGISTERS(name, read, first) \
  SPECIAL_REGISTER(name##_x, read(first##x))       \
  SPECIAL_REGISTER(name##_y, read(first##y))       \
  SPECIAL_REGISTER(name##_z, read(first##z))
#define SHUFFLES(name, direction)                                                            \
  Word cpu_nvvm_shfl_sync_##name##_i32(Word mask, Word value, Word operand, Word limits) {   \
    return word(shuffle(Direction::direction, mask, value, operand, limits));                \
  }                                                                                          \
  float cpu_nvvm_shfl_sync_##name##_f32(Word mask, float value, Word operand, Word limits) { \
    return std::bit_cast<float>(                                                             \
        cpu_nvvm_shfl_sync_##name##_i32(mask, std::bit_cast<Word>(value), operand, limits)); \
  }
#define REDUCTION(name, reason)                            \
  Word cpu_nvvm_redux_sync_##name(Word value, Word mask) { \
    return exchange(Wait::reason, mask, value);            \
  }

extern "C" {

// clang-format off
SPECIAL_REGISTER(tid_x, coordinate(Coordinate::x))
SPECIAL_REGISTER(tid_y, coordinate(Coordinate::y))
SPECIAL_REGISTER(tid_z, coordinate(Coordinate::z))
THREE_SPECIAL_REGISTERS(ctaid, setting, Setting::block_)
THREE_SPECIAL_REGISTERS(ntid, setting, Setting::block_size_)
THREE_SPECIAL_REGISTERS(nctaid, setting, Setting::grid_size_)
SPECIAL_REGISTER(warpsize, warp_size)
SPECIAL_REGISTER(smid, 0U)
SPECIAL_REGISTER(laneid, lane())
SPECIAL_REGISTER(warpid, coordinate(Coordinate::rank) / warp_size)
SPECIAL_REGISTER(lanemask_eq, 1U << lane())
SPECIAL_REGISTER(lanemask_lt, (1U << lane()) - 1)
SPECIAL_REGISTER(lanemask_le, (2U << lane()) - 1)
SPECIAL_REGISTER(lanemask_gt, ~1U << lane())
SPECIAL_REGISTER(lanemask_ge, ~0U << lane())
SPECIAL_REGISTER(dynamic_smem_size, setting(Setting::dynamic_shared_size))
SPECIAL_REGISTER(total_smem_size, setting(Setting::shared_size))
SPECIAL_REGISTER(reserved_smem_offset_1, 0U)
SPECIAL_REGISTER(envreg1, word(grid_workspace() >> 32U))
SPECIAL_REGISTER(envreg2, word(grid_workspace()))
SPECIAL_REGISTER(clock_hi, word(ticks() >> 32U))
SPECIAL_REGISTER(clock, word(ticks()))

SHUFFLES(up, up) SHUFFLES(down, down) SHUFFLES(bfly, butterfly) SHUFFLES(idx, index)

REDUCTION(add, add) REDUCTION(min, signed_min) REDUCTION(max, signed_max)
REDUCTION(umin, unsigned_min) REDUCTION(umax, unsigned_max)
REDUCTION(and, bit_and) REDUCTION(or, bit_or) REDUCTION(xor, bit_xor)

Register cpu_nvvm_read_ptx_sreg_clock64() { return ticks(); }
// clang-format on
Register cpu_nvvm_read_ptx_sreg_globaltimer() { return nanoseconds(); }

Word cpu_nvvm_activemask() { return active_lanes(); }
void cpu_nvvm_bar_warp_sync(Word mask) { wait_for_lanes(Wait::warp_barrier, mask); }
Word cpu_nvvm_vote_ballot_sync(Word mask, bool vote) { return ballot(mask, vote); }
bool cpu_nvvm_vote_any_sync(Word mask, bool vote) { return ballot(mask, vote) != 0; }
bool cpu_nvvm_vote_all_sync(Word mask, bool vote) { return ballot(mask, !vote) == 0; }
bool cpu_nvvm_vote_uni_sync(Word mask, bool vote) { return is_unanimous(mask, vote); }
Word cpu_nvvm_match_any_sync_i32(Word mask, Word value) { return match(mask, value); }
Word cpu_nvvm_match_any_sync_i64(Word mask, Register value) { return match(mask, value); }

Word cpu_gpushim_match_all(Word mask, Register value, int* are_equal) {
  const Word equal = match(mask, value), present = ballot(mask, true);
  *are_equal = equal == present ? 1 : 0;
  return equal == present ? mask : 0;
}

void cpu_nvvm_barrier_cta_sync_all(Word /*barrier*/) { wait(Wait::barrier); }
void cpu_nvvm_barrier_cta_sync_aligned_all(Word /*barrier*/) { wait(Wait::barrier); }
void cpu_nvvm_barrier_cta_sync_count(Word barrier, Word count) { wait_for_threads(barrier, count); }
Word cpu_nvvm_barrier_cta_red_popc_aligned_all(Word /*barrier*/, bool vote) {
  return count_in_block(vote);
}
bool cpu_nvvm_barrier_cta_red_or_aligned_all(Word /*barrier*/, bool vote) {
  return count_in_block(vote) != 0;
}
bool cpu_nvvm_barrier_cta_red_and_aligned_all(Word /*barrier*/, bool vote) {
  return count_in_block(!vote) == 0;
}

}  // extern "C"

INSTRUCTION(shfl) {
  Direction direction = Direction::index;
  if (form.has("up")) direction = Direction::up;
  if (form.has("down")) direction = Direction::down;
  if (form.has("bfly")) direction = Direction::butterfly;
  return shuffle(direction, word(d), word(a), word(b), word(c));
}

INSTRUCTION(vote) {
  const bool vote = a % 2 != 0;
  if (form.has("uni")) return Register{is_unanimous(word(b), vote)};
  const Word lanes = ballot(word(b), vote != form.has("all"));
  if (form.has("all")) return Register{lanes == 0};
  return form.has("any") ? Register{lanes != 0} : lanes;
}

INSTRUCTION(match) { return match(word(b), extended(a, form.type)); }

INSTRUCTION(redux) {
  Wait reason = Wait::add;
  if (form.has("min")) reason = is_signed(form.type) ? Wait::signed_min : Wait::unsigned_min;
  if (form.has("max")) reason = is_signed(form.type) ? Wait::signed_max : Wait::unsigned_max;
  if (form.has("and")) reason = Wait::bit_and;
  if (form.has("or")) reason = Wait::bit_or;
  if (form.has("xor")) reason = Wait::bit_xor;
  return exchange(reason, word(b), word(a));
}

INSTRUCTION(activemask) { return active_lanes(); }

INSTRUCTION(elect) {
  const auto leader = static_cast<Word>(std::countr_zero(ballot(word(a), true)));
  return leader | Register{leader == lane()} << second_result_bit;
}

INSTRUCTION(bar) {
  if (form.has("warp")) {
    wait_for_lanes(Wait::warp_barrier, word(a));
  } else if (b == absent) {
    wait(Wait::barrier);
  } else {
    wait_for_threads(word(a), word(b), form.has("arrive") ? Wait::arrival : Wait::numbered_barrier);
  }
  return 0;
}

INSTRUCTION(barrier) { return ptx_bar(form, a, b, c, d); }

// The shortest sleep that the manual allows is none. A loop that polls lets others run anyway.
INSTRUCTION(nanosleep) { return 0; }

// Each launch has ended before the next begins.
INSTRUCTION(griddepcontrol) { return 0; }

INSTRUCTION(exit) {
  wait(Wait::exited);
  __builtin_unreachable();
}

}  // namespace gpushim::cpu::kernels::ptx
