// For defining the instructions of instructions.hpp.
#pragma once

#include "shim/cpu/kernels/device/instructions.hpp"

namespace gpushim::cpu::kernels::ptx {

struct Modifier {
  // NOLINTNEXTLINE(*-explicit-*): made from a literal, whose spelling is checked when compiling.
  consteval Modifier(const char* name) : bit(modifier_bit(name)) {
    if (bit == 0) __builtin_trap();
  }
  std::uint64_t bit;
};

/// What follows an opcode. `source` is the last of its types, and `type` the first.
struct Form {
  std::uint64_t modifiers;
  Type type, source;

  [[nodiscard]] bool has(Modifier modifier) const { return (modifiers & modifier.bit) != 0; }
};

using Word = std::uint32_t;

/// The lower half of a register.
inline Word word(Register bits) { return static_cast<Word>(bits); }

/// The integer that a register holds, extended to 64 bits as its type asks.
inline Register extended(Register bits, Type type) {
  const unsigned unused = 64 - width_of(type);
  return is_signed(type)
             ? static_cast<Register>(static_cast<std::int64_t>(bits << unused) >> unused)
             : bits << unused >> unused;
}

/// Holds any integer of 64 bits, signed or not, and their sums.
using Wide = __int128;

inline Wide integer(Register bits, Type type) {
  const Register value = extended(bits, type);
  return is_signed(type) ? Wide{static_cast<std::int64_t>(value)} : Wide{value};
}

inline Wide largest(Type type) {
  return (Wide{1} << (width_of(type) - (is_signed(type) ? 1 : 0))) - 1;
}
inline Wide smallest(Type type) { return is_signed(type) ? -largest(type) - 1 : 0; }

inline Register saturated(Wide value, Type type) {
  if (value < smallest(type)) return static_cast<Register>(smallest(type));
  return static_cast<Register>(value > largest(type) ? largest(type) : value);
}

}  // namespace gpushim::cpu::kernels::ptx

/// Is followed by a body that computes the result from `form`, `a`, `b`, `c` and `d`.
#define INSTRUCTION(opcode)                                                                       \
  static Register ptx_##opcode(Form form, Register a, Register b, Register c, Register d);        \
  extern "C" [[gnu::flatten]] Register cpu_ptx_##opcode(std::uint64_t modifiers, unsigned type,   \
                                                        unsigned source, Register a, Register b,  \
                                                        Register c, Register d) {                 \
    return ptx_##opcode({modifiers, static_cast<Type>(type), static_cast<Type>(source)}, a, b, c, \
                        d);                                                                       \
  }                                                                                               \
  static Register ptx_##opcode([[maybe_unused]] Form form, [[maybe_unused]] Register a,           \
                               [[maybe_unused]] Register b, [[maybe_unused]] Register c,          \
                               [[maybe_unused]] Register d)
