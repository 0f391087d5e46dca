// Integer intrinsics, and the instructions that work on bits or on packed integers.
#include <algorithm>
#include <bit>
#include <functional>

#include "shim/cpu/kernels/device/form.hpp"

namespace gpushim::cpu::kernels::ptx {
namespace {

using Long = std::int64_t;

Register low_bits(Register count) {
  return count >= 64 ? ~Register{0} : (Register{1} << count) - 1;
}

/// Each of the selector's four nibbles picks one of eight bytes, or with its top bit, that byte's
/// sign.
Word permute(Word a, Word b, Word selector) {
  const Register bytes = Register{b} << 32U | a;
  Word result = 0;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i, selector >>= 4U) {
    const Word byte = word(bytes >> (selector % 8 * 8)) & 0xffU;
    result |= ((selector & 8U) != 0 ? (byte >> 7U) * 0xffU : byte) << (8 * i);
  }
  return result;
}

/// The type of each of `count` integers in a word, with the signedness of `type`.
Type part_type(Type type, unsigned count) {
  if (is_signed(type)) return count == 2 ? Type::s16 : Type::s8;
  return count == 2 ? Type::u16 : Type::u8;
}

int part(Register bits, Type type, unsigned index) {
  return static_cast<int>(extended(bits >> (index * width_of(type)), type));
}

/// The SIMD video instructions. With `.add`, the parts' results are added to `c`.
template <unsigned count>
Register on_parts(Form form, Register a, Register b, Register c, auto operation) {
  const Type type = part_type(form.type, count);
  Register packed = 0, sum = c;
#pragma unroll
  for (unsigned i = 0; i < count; ++i) {
    const int value = operation(part(a, type, i), part(b, type, i));
    const Register result = form.has("sat") ? saturated(value, type) : static_cast<Register>(value);
    sum += result;
    packed |= (result & low_bits(width_of(type))) << (i * width_of(type));
  }
  return form.has("add") ? sum : packed;
}

int average(int a, int b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }
int distance(int a, int b) { return a < b ? b - a : a - b; }

int compare(Form form, int a, int b) {
  if (a < b) return form.has("lt") || form.has("le") || form.has("ne") ? 1 : 0;
  if (a > b) return form.has("gt") || form.has("ge") || form.has("ne") ? 1 : 0;
  return form.has("eq") || form.has("le") || form.has("ge") ? 1 : 0;
}

}  // namespace

INSTRUCTION(and) { return a & b; }
INSTRUCTION(or) { return a | b; }
INSTRUCTION(xor) { return a ^ b; }
INSTRUCTION(not) { return ~a; }

INSTRUCTION(lop3) {
  Register result = 0;
#pragma unroll
  for (unsigned row = 0; row < 8; ++row) {
    if ((d >> row & 1U) != 0)
      result |=
          ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
  }
  return result;
}

INSTRUCTION(shl) {
  if (word(b) >= width_of(form.type)) return 0;
  return width_of(form.type) == 64 ? a << word(b) : word(a) << word(b);
}

INSTRUCTION(shr) {
  const Register value = extended(a, form.type);
  if (is_signed(form.type))
    return static_cast<Register>(static_cast<Long>(value) >> std::min(word(b), 63U));
  if (word(b) >= width_of(form.type)) return 0;
  return width_of(form.type) == 64 ? value >> word(b) : word(value) >> word(b);
}

INSTRUCTION(shf) {
  const Register both = b << 32U | word(a);
  const Word count = form.has("wrap") ? word(c) % 32 : std::min(word(c), 32U);
  return form.has("l") ? both << count >> 32U : both >> count;
}

INSTRUCTION(prmt) { return permute(word(a), word(b), word(c)); }
INSTRUCTION(popc) { return static_cast<Register>(std::popcount(extended(a, form.type))); }
INSTRUCTION(clz) { return width_of(form.type) - std::bit_width(extended(a, form.type)); }
INSTRUCTION(brev) { return __builtin_bitreverse64(a) >> (64 - width_of(form.type)); }

INSTRUCTION(bfind) {
  const Register value =
      integer(a, form.type) < 0 ? ~extended(a, form.type) : extended(a, form.type);
  if (value == 0) return ~Register{0};
  return form.has("shiftamt") ? width_of(form.type) - std::bit_width(value)
                              : std::bit_width(value) - 1;
}

INSTRUCTION(bfe) {
  const Register start = b & 0xffU, count = c & 0xffU;
  const Register shifted = ptx_shr(form, a, start, 0, 0), field = shifted & low_bits(count);
  const bool is_negative = is_signed(form.type) && count != 0 &&
                           (shifted >> (std::min<Register>(count, 64) - 1) & 1U) != 0;
  return is_negative ? field | ~low_bits(count) : field;
}

INSTRUCTION(bfi) {
  const Register start = c & 0xffU;
  if (start >= 64) return b;
  const Register field = low_bits(d & 0xffU) << start;
  return (b & ~field) | (a << start & field);
}

INSTRUCTION(bmsk) {
  const auto limit = [&](Register n) {
    return form.has("wrap") ? word(n) % 32 : std::min(word(n), 32U);
  };
  return low_bits(limit(b)) << limit(a);
}

INSTRUCTION(dp4a) {
#pragma unroll
  for (unsigned i = 0; i < 4; ++i)
    c += static_cast<Word>(part(a, part_type(form.type, 4), i) *
                           part(b, part_type(form.source, 4), i));
  return c;
}

INSTRUCTION(dp2a) {
#pragma unroll
  for (unsigned i = 0; i < 2; ++i) {
    c += static_cast<Word>(part(a, part_type(form.type, 2), i) *
                           part(b, part_type(form.source, 4), form.has("hi") ? i + 2 : i));
  }
  return c;
}

#define VIDEO_INSTRUCTIONS(name, ...)                                      \
  INSTRUCTION(name##2) { return on_parts<2>(form, a, b, c, __VA_ARGS__); } \
  INSTRUCTION(name##4) { return on_parts<4>(form, a, b, c, __VA_ARGS__); }

VIDEO_INSTRUCTIONS(vadd, std::plus())
VIDEO_INSTRUCTIONS(vsub, std::minus())
VIDEO_INSTRUCTIONS(vavrg, average)
VIDEO_INSTRUCTIONS(vabsdiff, distance)
VIDEO_INSTRUCTIONS(vmin, std::ranges::min)
VIDEO_INSTRUCTIONS(vmax, std::ranges::max)
VIDEO_INSTRUCTIONS(vset, [&](int x, int y) { return compare(form, x, y); })

extern "C" {

Word cpu_nv_abs(int a) { return a < 0 ? 0 - static_cast<Word>(a) : static_cast<Word>(a); }
Register cpu_nv_llabs(Long a) {
  return a < 0 ? 0 - static_cast<Register>(a) : static_cast<Register>(a);
}
int cpu_nv_min(int a, int b) { return std::min(a, b); }
int cpu_nv_max(int a, int b) { return std::max(a, b); }
Word cpu_nv_umin(Word a, Word b) { return std::min(a, b); }
Word cpu_nv_umax(Word a, Word b) { return std::max(a, b); }
Long cpu_nv_llmin(Long a, Long b) { return std::min(a, b); }
Long cpu_nv_llmax(Long a, Long b) { return std::max(a, b); }
Register cpu_nv_ullmin(Register a, Register b) { return std::min(a, b); }
Register cpu_nv_ullmax(Register a, Register b) { return std::max(a, b); }

int cpu_nv_hadd(int a, int b) { return static_cast<int>((Long{a} + b) >> 1); }
int cpu_nv_rhadd(int a, int b) { return static_cast<int>((Long{a} + b + 1) >> 1); }
Word cpu_nv_uhadd(Word a, Word b) { return word((Register{a} + b) / 2); }
Word cpu_nv_urhadd(Word a, Word b) { return word((Register{a} + b + 1) / 2); }
Word cpu_nv_usad(Word a, Word b, Word c) { return std::max(a, b) - std::min(a, b) + c; }
Word cpu_nv_sad(int a, int b, Word c) {
  return static_cast<Word>(std::max(a, b)) - static_cast<Word>(std::min(a, b)) + c;
}

Word cpu_nv_umul24(Word a, Word b) { return (a & 0xffffffU) * (b & 0xffffffU); }
Word cpu_nv_mul24(int a, int b) {
  return static_cast<Word>(a << 8 >> 8) * static_cast<Word>(b << 8 >> 8);
}
int cpu_nv_mulhi(int a, int b) { return static_cast<int>(Long{a} * b >> 32); }
Word cpu_nv_umulhi(Word a, Word b) { return word(Register{a} * b >> 32U); }
Long cpu_nv_mul64hi(Long a, Long b) { return static_cast<Long>(Wide{a} * b >> 64); }
Register cpu_nv_umul64hi(Register a, Register b) {
  return static_cast<Register>(__uint128_t{a} * b >> 64U);
}

Word cpu_nv_brev(Word a) { return __builtin_bitreverse32(a); }
Register cpu_nv_brevll(Register a) { return __builtin_bitreverse64(a); }
int cpu_nv_clz(Word a) { return std::countl_zero(a); }
int cpu_nv_clzll(Register a) { return std::countl_zero(a); }
int cpu_nv_ffs(Word a) { return a == 0 ? 0 : std::countr_zero(a) + 1; }
int cpu_nv_ffsll(Register a) { return a == 0 ? 0 : std::countr_zero(a) + 1; }
int cpu_nv_popc(Word a) { return std::popcount(a); }
int cpu_nv_popcll(Register a) { return std::popcount(a); }
Word cpu_nv_byte_perm(Word a, Word b, Word selector) { return permute(a, b, selector & 0x7777U); }

/// The place of the `offset`th set bit, counting up or down from `base`.
Word cpu_nvvm_fns(Word mask, Word base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1U) != 0 ? base : ~Word{0};
  const int step = offset > 0 ? 1 : -1;
  for (Word place = base; place < 32; place += static_cast<Word>(step)) {
    if ((mask >> place & 1U) != 0) offset -= step;
    if (offset == 0) return place;
  }
  return ~Word{0};
}

Word cpu_nv_float_as_int(float x) { return std::bit_cast<Word>(x); }
Word cpu_nv_float_as_uint(float x) { return std::bit_cast<Word>(x); }
float cpu_nv_int_as_float(Word bits) { return std::bit_cast<float>(bits); }
float cpu_nv_uint_as_float(Word bits) { return std::bit_cast<float>(bits); }
Register cpu_nv_double_as_longlong(double x) { return std::bit_cast<Register>(x); }
double cpu_nv_longlong_as_double(Register bits) { return std::bit_cast<double>(bits); }
Word cpu_nv_double2hiint(double x) { return word(std::bit_cast<Register>(x) >> 32U); }
Word cpu_nv_double2loint(double x) { return word(std::bit_cast<Register>(x)); }
double cpu_nv_hiloint2double(Word high, Word low) {
  return std::bit_cast<double>(Register{high} << 32U | low);
}

}  // extern "C"

}  // namespace gpushim::cpu::kernels::ptx
