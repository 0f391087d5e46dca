// Real numbers in registers.
#pragma once

#include "shim/cpu/kernels/device/form.hpp"
#include "shim/cpu/kernels/device/rounding.hpp"

namespace gpushim::cpu::kernels::ptx {

inline bool is_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }

/// The number in a register, or the lower of a pair. Each format fits a double exactly.
inline double real(Register bits, Type type) {
  const auto low = static_cast<std::uint32_t>(bits);
  if (type == Type::f64) return std::bit_cast<double>(bits);
  if (type == Type::f32) return std::bit_cast<float>(low);
  return type <= Type::f16x2 ? from_half(low) : from_bfloat16(low);
}

inline Register encoded(double value, Type type, Rounding rounding = Rounding::nearest) {
  if (type == Type::f64) return std::bit_cast<Register>(value);
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(converted<float>(rounding, value));
  return type <= Type::f16x2 ? to_16_bits<10>(rounding, value) : to_16_bits<7>(rounding, value);
}

/// Does `one(a, b, c)` for each half of a pair, or once for any other type.
inline Register on_halves(Type type, Register a, Register b, Register c, auto one) {
  if (!is_pair(type)) return one(a, b, c);
  return (one(a, b, c) & 0xffffU) | one(a >> 16U, b >> 16U, c >> 16U) << 16U;
}

}  // namespace gpushim::cpu::kernels::ptx
