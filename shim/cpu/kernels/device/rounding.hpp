// IEEE's four ways of rounding, and the two 16-bit formats.
#pragma once

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <limits>

namespace gpushim::cpu::kernels {

// NOLINTNEXTLINE(performance-enum-size): the values are the C library's.
enum class Rounding : int {
  nearest = FE_TONEAREST,
  to_zero = FE_TOWARDZERO,
  down = FE_DOWNWARD,
  up = FE_UPWARD
};

/// `operation(values...)`, rounded as asked. The volatile copies keep the compiler from moving it.
template <typename Result, typename... Values>
Result rounded(Rounding rounding, auto operation, Values... values) {
  if (rounding == Rounding::nearest) return static_cast<Result>(operation(values...));
  const int before = std::fegetround();
  std::fesetround(static_cast<int>(rounding));
  const auto read_now = [](auto value) {
    const volatile auto copy = value;
    return copy;
  };
  const volatile auto result = static_cast<Result>(operation(read_now(values)...));
  std::fesetround(before);
  return result;
}

template <typename Result, typename Value>
Result converted(Rounding rounding, Value value) {
  return rounded<Result>(rounding, [](Value same) { return same; }, value);
}

template <typename Real>
Real whole(Rounding rounding, Real value) {
  switch (rounding) {
    case Rounding::to_zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

/// A whole number as an integer. As on a GPU, one out of range gives the nearest limit, and NaN 0.
template <typename Integer, typename Real>
Integer limited(Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Real>(Limits::max())) return Limits::max();
  if (value > static_cast<Real>(Limits::min())) return static_cast<Integer>(value);
  return std::isnan(value) ? 0 : Limits::min();
}

inline float from_bfloat16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); }

inline float from_half(std::uint32_t bits) {
  const std::uint32_t magnitude = (bits & 0x7fffU) << 13U, sign = (bits & 0x8000U) << 16U;
  const bool is_finite = (bits & 0x7c00U) != 0x7c00U;
  const auto scaled = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>(sign | (is_finite ? scaled : magnitude | 0x7f800000U));
}

/// The bits of a 16-bit number with so many bits of fraction: 10 for half, and 7 for bfloat16.
template <unsigned fraction_bits>
std::uint32_t to_16_bits(Rounding rounding, double value) {
  constexpr std::uint64_t infinity = 0x7fffU >> fraction_bits << fraction_bits;
  // Exponents are as a double stores them.
  constexpr std::uint64_t least_exponent = 1023 + 2 - (1U << (14 - fraction_bits));
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t exponent =
      std::clamp<std::uint64_t>(bits >> 52U & 0x7ffU, least_exponent, 1500);
  // Scaled so that the last place of the result counts 1. Rounding up carries into the exponent.
  const auto scale = std::bit_cast<double>((2046 + fraction_bits - exponent) << 52U);
  const double steps = std::fmin(std::fabs(whole(rounding, value * scale)), 65536.0);
  const std::uint64_t magnitude = ((exponent - least_exponent) << fraction_bits) +
                                  static_cast<std::uint32_t>(static_cast<int>(steps));
  const bool is_negative = std::signbit(value);
  const bool can_overflow = rounding == Rounding::nearest || std::isinf(value) ||
                            rounding == (is_negative ? Rounding::down : Rounding::up);
  const auto result =
      static_cast<std::uint32_t>(std::min(magnitude, can_overflow ? infinity : infinity - 1));
  return std::isnan(value) ? 0x7fffU : result | (is_negative ? 0x8000U : 0U);
}

/// `a + b`, made odd if it is inexact, so that rounding it again to fewer bits is rounding once.
inline double odd_sum(double a, double b) {
  const double sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part);
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  if (!(std::fabs(error) > 0) || bits % 2 != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

}  // namespace gpushim::cpu::kernels
