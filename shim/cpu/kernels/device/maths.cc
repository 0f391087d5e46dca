// CUDA's mathematical functions. Most are the C library's. The rest are computed in more precision
// than their result has.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <span>

#include "shim/cpu/kernels/device/rounding.hpp"

namespace gpushim::cpu::kernels {
namespace {

using std::numbers::inv_sqrtpi_v;
using std::numbers::pi_v;
using std::numbers::sqrt2_v;

template <typename Real>
Real sine_of_half_turns(Real x) {
  // Exact: first to [-1, 1], and then to [-1/2, 1/2].
  Real reduced = std::remainder(x, Real{2});
  if (std::fabs(reduced) > Real{0.5}) reduced = std::copysign(Real{1}, reduced) - reduced;
  return reduced == 0 ? std::copysign(Real{0}, x) : std::sin(pi_v<Real> * reduced);
}

template <typename Real>
Real cosine_of_half_turns(Real x) {
  return std::sin(pi_v<Real> * (Real{0.5} - std::fabs(std::remainder(x, Real{2}))));
}

/// exp(x²) erfc(x). Far out, where each factor leaves the range, the asymptotic series.
template <typename Real>
[[gnu::noinline]] Real scaled_erfc(Real x) {
  if (!(x > 20)) {
    const Real square = x * x, growth = std::exp(square);
    return std::isinf(growth) ? growth : growth * std::erfc(x) * (1 + std::fma(x, x, -square));
  }
  Real sum = 1, term = 1;
  for (int k = 1; k < 12; ++k) sum += term *= static_cast<Real>(1 - 2 * k) / (2 * x * x);
  return sum * inv_sqrtpi_v<Real> / x;
}

/// The x ≥ 0 with erf(x) = `near` and erfc(x) = `tail`, by Halley's method. The smaller of the two
/// must be exact.
template <typename Real>
[[gnu::noinline]] Real inverse_error(Real near, Real tail) {
  if (!(tail > 0)) return tail == 0 ? std::numeric_limits<Real>::infinity() : std::nan("");
  const Real logarithm = -std::log(tail * (1 + near));
  Real x = near < Real{0.5} ? near / (2 * inv_sqrtpi_v<Real>)
                            : std::sqrt(logarithm - std::log1p(logarithm * Real{0.75}) / 2);
  for (int step = 0; step < 8; ++step) {
    const Real miss = near < Real{0.5} ? std::erf(x) - near : tail - std::erfc(x);
    const Real newton = miss / (2 * inv_sqrtpi_v<Real> * std::exp(-x * x));
    x -= newton / (1 + x * newton);
    if (std::fabs(newton) <= x * Real{1e-7}) break;
  }
  return x;
}

template <typename Real>
Real inverse_erf(Real y) {
  return std::copysign(inverse_error(std::fabs(y), 1 - std::fabs(y)), y);
}

template <typename Real>
Real inverse_erfc(Real y) {
  return y <= 1 ? inverse_error(1 - y, y) : -inverse_error(y - 1, 2 - y);
}

/// The modified Bessel function of order 0 or 1, by its series, whose terms all have one sign.
template <typename Real>
[[gnu::noinline]] Real bessel_i(int order, Real x) {
  Real term = order == 0 ? 1 : x / 2, sum = term;
  for (int k = 1; k < 1000 && (k == 1 || std::fabs(term) > std::fabs(sum) * Real{1e-20}); ++k)
    sum += term *= x * x / static_cast<Real>(4 * k * (k + order));
  return sum;
}

template <typename Wider, typename Real>
Wider length(std::span<const Real> values) {
  Wider sum = 0;
  for (const Wider value : values) {
    if (std::isinf(value)) return std::fabs(value);
    sum += value * value;
  }
  return std::sqrt(sum);
}

template <typename Wider>
Wider length(std::initializer_list<Wider> values) {
  return length<Wider, Wider>({values.begin(), values.size()});
}

}  // namespace

// `f` is the suffix of the functions for `Real`, and `x`, `y`, `z` and `w` are the arguments.
// clang-format off
#define AS_IN_C(name) \
  double cpu_nv_##name(double x) { return ::name(x); } \
  float cpu_nv_##name##f(float x) { return ::name##f(x); }
#define BINARY_AS_IN_C(name) \
  double cpu_nv_##name(double x, double y) { return ::name(x, y); } \
  float cpu_nv_##name##f(float x, float y) { return ::name##f(x, y); }
#define IN_MORE_PRECISION(name, Real, Wider, expression) \
  Real cpu_nv_##name(Real argument) { const Wider x = argument; return static_cast<Real>(expression); }
#define FOR_PRECISION(f, Real, Wider) \
  IN_MORE_PRECISION(sinpi##f, Real, Wider, sine_of_half_turns(x)) \
  IN_MORE_PRECISION(cospi##f, Real, Wider, cosine_of_half_turns(x)) \
  IN_MORE_PRECISION(erfcx##f, Real, Wider, scaled_erfc(x)) \
  IN_MORE_PRECISION(erfinv##f, Real, Wider, inverse_erf(x)) \
  IN_MORE_PRECISION(erfcinv##f, Real, Wider, inverse_erfc(x)) \
  IN_MORE_PRECISION(normcdf##f, Real, Wider, std::erfc(-x / sqrt2_v<Wider>) / 2) \
  IN_MORE_PRECISION(normcdfinv##f, Real, Wider, 0 - sqrt2_v<Wider> * inverse_erfc(2 * x)) \
  IN_MORE_PRECISION(cbrt##f, Real, Wider, std::cbrt(x)) \
  IN_MORE_PRECISION(rcbrt##f, Real, Wider, 1 / std::cbrt(x)) \
  IN_MORE_PRECISION(cyl_bessel_i0##f, Real, Wider, bessel_i(0, x)) \
  IN_MORE_PRECISION(cyl_bessel_i1##f, Real, Wider, bessel_i(1, x)) \
  Real cpu_nv_rsqrt##f(Real x) { return 1 / std::sqrt(x); } \
  Real cpu_nv_lgamma##f(Real x) { int sign = 0; return ::lgamma##f##_r(x, &sign); } \
  Real cpu_nv_fma##f(Real x, Real y, Real z) { return std::fma(x, y, z); } \
  Real cpu_nv_powi##f(Real x, int n) { return static_cast<Real>(std::pow(double{x}, n)); } \
  Real cpu_nv_jn##f(int n, Real x) { return n < 0 ? std::nan##f("") : ::jn##f(n, x); } \
  Real cpu_nv_yn##f(int n, Real x) { return n < 0 ? std::nan##f("") : ::yn##f(n, x); } \
  Real cpu_nv_ldexp##f(Real x, int n) { return std::ldexp(x, n); } \
  Real cpu_nv_scalbn##f(Real x, int n) { return std::scalbn(x, n); } \
  Real cpu_nv_frexp##f(Real x, int* exponent) { return std::frexp(x, exponent); } \
  Real cpu_nv_modf##f(Real x, Real* whole_part) { return std::modf(x, whole_part); } \
  Real cpu_nv_remquo##f(Real x, Real y, int* quotient) { return std::remquo(x, y, quotient); } \
  Real cpu_nv_nan##f(const char* tag) { return std::nan##f(tag); } \
  int cpu_nv_ilogb##f(Real x) { return x == 0 || std::isnan(x) ? INT32_MIN : std::ilogb(x); } \
  std::int64_t cpu_nv_llrint##f(Real x) { return limited<std::int64_t>(std::nearbyint(x)); } \
  std::int64_t cpu_nv_llround##f(Real x) { return limited<std::int64_t>(std::round(x)); } \
  void cpu_nv_sincos##f(Real x, Real* sine, Real* cosine) { *sine = std::sin(x); *cosine = std::cos(x); } \
  void cpu_nv_sincospi##f(Real x, Real* sine, Real* cosine) { \
    *sine = cpu_nv_sinpi##f(x); *cosine = cpu_nv_cospi##f(x); } \
  Real cpu_nv_rhypot##f(Real x, Real y) { return static_cast<Real>(1 / length<Wider>({x, y})); } \
  Real cpu_nv_norm3d##f(Real x, Real y, Real z) { return static_cast<Real>(length<Wider>({x, y, z})); } \
  Real cpu_nv_rnorm3d##f(Real x, Real y, Real z) { return static_cast<Real>(1 / length<Wider>({x, y, z})); } \
  Real cpu_nv_norm4d##f(Real x, Real y, Real z, Real w) { return static_cast<Real>(length<Wider>({x, y, z, w})); } \
  Real cpu_nv_rnorm4d##f(Real x, Real y, Real z, Real w) { \
    return static_cast<Real>(1 / length<Wider>({x, y, z, w})); } \
  Real cpu_nv_norm##f(int n, const Real* x) { \
    return static_cast<Real>(length<Wider, Real>({x, x + std::max(n, 0)})); } \
  Real cpu_nv_rnorm##f(int n, const Real* x) { \
    return static_cast<Real>(1 / length<Wider, Real>({x, x + std::max(n, 0)})); }

extern "C" {

AS_IN_C(acos) AS_IN_C(acosh) AS_IN_C(asin) AS_IN_C(asinh) AS_IN_C(atan) AS_IN_C(atanh)
AS_IN_C(cos) AS_IN_C(cosh) AS_IN_C(sin) AS_IN_C(sinh) AS_IN_C(tan) AS_IN_C(tanh)
AS_IN_C(exp) AS_IN_C(exp2) AS_IN_C(exp10) AS_IN_C(expm1)
AS_IN_C(log) AS_IN_C(log2) AS_IN_C(log10) AS_IN_C(log1p) AS_IN_C(logb)
AS_IN_C(ceil) AS_IN_C(floor) AS_IN_C(nearbyint) AS_IN_C(rint) AS_IN_C(round) AS_IN_C(trunc)
AS_IN_C(erf) AS_IN_C(erfc) AS_IN_C(tgamma) AS_IN_C(j0) AS_IN_C(j1) AS_IN_C(y0) AS_IN_C(y1)
AS_IN_C(fabs) AS_IN_C(sqrt)
BINARY_AS_IN_C(atan2) BINARY_AS_IN_C(copysign) BINARY_AS_IN_C(fdim) BINARY_AS_IN_C(fmax)
BINARY_AS_IN_C(fmin) BINARY_AS_IN_C(fmod) BINARY_AS_IN_C(hypot) BINARY_AS_IN_C(nextafter)
BINARY_AS_IN_C(pow) BINARY_AS_IN_C(remainder)

FOR_PRECISION(f, float, double)
FOR_PRECISION(, double, long double)
    // clang-format on

    // The fast forms may be less exact, and need not be.
    float cpu_nv_fast_cosf(float x) {
  return std::cos(x);
}
float cpu_nv_fast_sinf(float x) { return std::sin(x); }
float cpu_nv_fast_tanf(float x) { return std::tan(x); }
float cpu_nv_fast_expf(float x) { return std::exp(x); }
float cpu_nv_fast_exp10f(float x) { return ::exp10f(x); }
float cpu_nv_fast_logf(float x) { return std::log(x); }
float cpu_nv_fast_log2f(float x) { return std::log2(x); }
float cpu_nv_fast_log10f(float x) { return std::log10(x); }
float cpu_nv_fast_powf(float x, float y) { return std::pow(x, y); }
float cpu_nv_fast_fdividef(float x, float y) { return x / y; }
void cpu_nv_fast_sincosf(float x, float* sine, float* cosine) { cpu_nv_sincosf(x, sine, cosine); }

float cpu_nv_saturatef(float x) { return x > 0 ? std::min(x, 1.0F) : 0; }
int cpu_nv_finitef(float x) { return std::isfinite(x) ? 1 : 0; }
int cpu_nv_isfinited(double x) { return std::isfinite(x) ? 1 : 0; }
int cpu_nv_isinff(float x) { return std::isinf(x) ? 1 : 0; }
int cpu_nv_isinfd(double x) { return std::isinf(x) ? 1 : 0; }
int cpu_nv_isnanf(float x) { return std::isnan(x) ? 1 : 0; }
int cpu_nv_isnand(double x) { return std::isnan(x) ? 1 : 0; }
int cpu_nv_signbitf(float x) { return std::signbit(x) ? 1 : 0; }
int cpu_nv_signbitd(double x) { return std::signbit(x) ? 1 : 0; }

}  // extern "C"

}  // namespace gpushim::cpu::kernels
