// The intrinsics that name their rounding, such as __fadd_rd and __float2int_rn.
#include "shim/cpu/kernels/device/rounding.hpp"

#include <functional>

namespace gpushim::cpu::kernels {

#define IN_EACH_ROUNDING(DEFINE, name, ...)        \
  DEFINE(cpu_nv_##name##_rn, nearest, __VA_ARGS__) \
  DEFINE(cpu_nv_##name##_rz, to_zero, __VA_ARGS__) \
  DEFINE(cpu_nv_##name##_rd, down, __VA_ARGS__)    \
  DEFINE(cpu_nv_##name##_ru, up, __VA_ARGS__)

#define UNARY(name, rounding, Real, expression)                                         \
  Real name(Real value) {                                                               \
    return rounded<Real>(Rounding::rounding, [](Real x) { return expression; }, value); \
  }
#define BINARY(name, rounding, Real, Operation) \
  Real name(Real a, Real b) { return rounded<Real>(Rounding::rounding, Operation(), a, b); }
#define FUSED(name, rounding, Real)                                              \
  Real name(Real a, Real b, Real c) {                                            \
    const auto fused = [](Real x, Real y, Real z) { return std::fma(x, y, z); }; \
    return rounded<Real>(Rounding::rounding, fused, a, b, c);                    \
  }
#define TO_REAL(name, rounding, From, To) \
  To name(From value) { return converted<To>(Rounding::rounding, value); }
#define TO_INTEGER(name, rounding, From, To) \
  To name(From value) { return limited<To>(whole(Rounding::rounding, value)); }

#define FOR_PRECISION(letter, Real)                              \
  IN_EACH_ROUNDING(BINARY, letter##add, Real, std::plus)         \
  IN_EACH_ROUNDING(BINARY, letter##sub, Real, std::minus)        \
  IN_EACH_ROUNDING(BINARY, letter##mul, Real, std::multiplies)   \
  IN_EACH_ROUNDING(BINARY, letter##div, Real, std::divides)      \
  IN_EACH_ROUNDING(UNARY, letter##rcp, Real, 1 / x)              \
  IN_EACH_ROUNDING(UNARY, letter##sqrt, Real, std::sqrt(x))      \
  IN_EACH_ROUNDING(TO_INTEGER, Real##2int, Real, std::int32_t)   \
  IN_EACH_ROUNDING(TO_INTEGER, Real##2uint, Real, std::uint32_t) \
  IN_EACH_ROUNDING(TO_INTEGER, Real##2ll, Real, std::int64_t)    \
  IN_EACH_ROUNDING(TO_INTEGER, Real##2ull, Real, std::uint64_t)  \
  IN_EACH_ROUNDING(TO_REAL, int2##Real, std::int32_t, Real)      \
  IN_EACH_ROUNDING(TO_REAL, uint2##Real, std::uint32_t, Real)    \
  IN_EACH_ROUNDING(TO_REAL, ll2##Real, std::int64_t, Real)       \
  IN_EACH_ROUNDING(TO_REAL, ull2##Real, std::uint64_t, Real)

extern "C" {

FOR_PRECISION(f, float)
FOR_PRECISION(d, double)
IN_EACH_ROUNDING(FUSED, fmaf, float)
IN_EACH_ROUNDING(FUSED, fmaf_ieee, float)
IN_EACH_ROUNDING(FUSED, fma, double)
IN_EACH_ROUNDING(TO_REAL, double2float, double, float)

float cpu_nv_frsqrt_rn(float x) { return static_cast<float>(1 / std::sqrt(double{x})); }
std::uint16_t cpu_nv_float2half_rn(float x) {
  return static_cast<std::uint16_t>(to_16_bits<10>(Rounding::nearest, x));
}
float cpu_nv_half2float(std::uint16_t bits) { return from_half(bits); }

}  // extern "C"

}  // namespace gpushim::cpu::kernels
