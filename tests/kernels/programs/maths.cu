// The maths library in single and double precision, against the host's long double.
#include <cfenv>
#include <limits>

#include "check.hpp"

using Real = long double;

constexpr int samples = 301;
constexpr Real pi = 3.14159265358979323846264338327950288L;

/// CUDA states an error as the distance from the correctly rounded result, which is itself up to
/// half a unit from the exact one. A further tenth allows for the reference's own error.
template <typename T>
Real tolerance(Real exact, int ulps) {
  if (exact == 0 || !std::isfinite(exact)) return 0;
  const int exponent = std::max(ilogbl(exact), std::numeric_limits<T>::min_exponent - 1);
  return ldexpl(ulps == 0 ? 0.5 : ulps + 0.6, exponent + 1 - std::numeric_limits<T>::digits);
}

struct Bound {
  Bound(int ulps) : ulps(ulps) {}
  Bound(double absolute) : absolute(absolute) {}
  int ulps = 0;
  double absolute = 0;
};

template <typename Function, typename T>
__global__ void evaluate(const T* in, T* out) {
  const int i = global_rank();
  if (i < samples) out[i] = Function::of(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
}

template <typename Function, typename T>
void check_function(double low, double high, Bound bound) {
  auto in = random_reals<T>(3 * samples, low, high);
  // Some inputs are close to zero, or else to the low end, where naive formulas lose digits.
  const double origin = low < 0 && high > 0 ? 0 : low;
  for (int i = 0; i < samples; i += 2) in[i] = T(origin + std::ldexp(in[i] - origin, -(i % 14)));
  Array<T> out(samples);
  evaluate<Function, T><<<4, 90>>>(in, out);
  finish();
  for (int i = 0; i < samples; ++i) {
    const T* x = in + 3 * i;
    const Real exact = Function::reference(x[0], x[1], x[2]);
    context = text(" (", sizeof(T) == 4 ? "float" : "double", ' ', x[0], ' ', x[1], ' ', x[2], ')');
    NEAR(out[i], exact, bound.absolute > 0 ? bound.absolute : tolerance<T>(exact, bound.ulps));
  }
}

/// Three expressions of x, y and z, which are drawn from [low, high]. A bound is a number of ulps
/// if it is an integer, and otherwise an absolute error.
#define EXPRESSION_CASE(name, as_float, as_double, exact, low, high, float_bound, double_bound) \
  struct name##_function {                                                                      \
    __device__ static float of(float x, float y, float z) { return as_float; }                  \
    __device__ static double of(double x, double y, double z) { return as_double; }             \
    static Real reference(Real x, Real y, Real z) { return exact; }                             \
  };                                                                                            \
  CASE(name) {                                                                                  \
    check_function<name##_function, float>(low, high, float_bound);                             \
    check_function<name##_function, double>(low, high, double_bound);                           \
  }

/// For a function that CUDA has as NAMEf and NAME.
#define CUDA_CASE(name, arguments, ...) \
  EXPRESSION_CASE(name, name##f arguments, name arguments, __VA_ARGS__)

/// For a function that the host also has as NAMEl.
#define C_CASE(name, arguments, ...) CUDA_CASE(name, arguments, name##l arguments, __VA_ARGS__)

/// Where the increasing function reaches `target`, by bisection.
template <typename Function>
Real solve(Function function, Real target) {
  Real low = -30, high = 30;
  for (int step = 0; step < 120; ++step) {
    const Real middle = (low + high) / 2;
    (function(middle) < target ? low : high) = middle;
  }
  return high;
}

static Real inverse_erfc(Real y) {
  if (y > 1) return -inverse_erfc(2 - y);
  if (y > 0.5) return y == 1 ? 0 : solve(erfl, 1 - y);
  return solve([](Real x) { return -erfcl(x); }, -y);
}

static Real inverse_erf(Real y) { return fabsl(y) < 0.5 ? solve(erfl, y) : inverse_erfc(1 - y); }

static Real sin_pi(Real x) { return sinl(pi * (x - rintl(x))) * (llrintl(x) % 2 == 0 ? 1 : -1); }
static Real cos_pi(Real x) { return sin_pi(x + 0.5L); }
static Real length(Real x, Real y, Real z, Real w = 0) {
  return hypotl(hypotl(x, y), hypotl(z, w));
}

static Real bessel_i(int order, Real x) {
  Real term = order == 0 ? 1 : x / 2, sum = 0;
  for (int k = 1; k < 80; ++k) {
    sum += term;
    term *= x * x / (4 * k * (k + order));
  }
  return sum;
}

// Functions that return results through pointers, one result at a time.

template <int index, typename T>
__device__ T output(void (*function)(T, T*, T*), T x) {
  T results[2];
  function(x, results, results + 1);
  return results[index];
}

__device__ void both(float x, float* s, float* c) { sincosf(x, s, c); }
__device__ void both(double x, double* s, double* c) { sincos(x, s, c); }
__device__ void both_pi(float x, float* s, float* c) { sincospif(x, s, c); }
__device__ void both_pi(double x, double* s, double* c) { sincospi(x, s, c); }

template <typename T>
__device__ void split(T x, T* fraction, T* whole) {
  *fraction = modf(x, whole);
}

template <typename T>
__device__ void normalise(T x, T* mantissa, T* power) {
  int exponent;
  *mantissa = frexp(x, &exponent);
  *power = exponent;
}

/// The quotient's sign and its low three bits are all that remquo promises.
template <typename T>
__device__ T quotient_bits(T x, T y) {
  int quotient;
  remquo(x, y, &quotient);
  return quotient % 8;
}

template <typename T>
struct Triple {
  T values[3];
};

#define TRIPLE(T) 3, (Triple<T>{{x, y, z}}.values)

// clang-format off
//     name       arguments  low    high  float double
C_CASE(sqrt,      (x),       0,     1e6,  0,    0)
C_CASE(cbrt,      (x),       -1e6,  1e6,  1,    1)
C_CASE(hypot,     (x, y),    -1e30, 1e30, 3,    2)
C_CASE(exp,       (x),       -80,   80,   2,    1)
C_CASE(exp2,      (x),       -120,  120,  2,    1)
C_CASE(exp10,     (x),       -35,   35,   2,    1)
C_CASE(expm1,     (x),       -5,    5,    1,    1)
C_CASE(log,       (x),       1e-3,  100,  1,    1)
C_CASE(log2,      (x),       1e-3,  100,  1,    1)
C_CASE(log10,     (x),       1e-3,  100,  2,    1)
C_CASE(log1p,     (x),       -0.99, 5,    1,    1)
C_CASE(pow,       (x, y),    0.1,   20,   4,    2)
C_CASE(sin,       (x),       -1e6,  1e6,  2,    2)
C_CASE(cos,       (x),       -1e6,  1e6,  2,    2)
C_CASE(tan,       (x),       -100,  100,  4,    2)
C_CASE(asin,      (x),       -1,    1,    2,    2)
C_CASE(acos,      (x),       -1,    1,    2,    2)
C_CASE(atan,      (x),       -50,   50,   2,    2)
C_CASE(atan2,     (x, y),    -50,   50,   3,    2)
C_CASE(sinh,      (x),       -20,   20,   3,    2)
C_CASE(cosh,      (x),       -20,   20,   2,    1)
C_CASE(tanh,      (x),       -10,   10,   2,    1)
C_CASE(asinh,     (x),       -50,   50,   3,    3)
C_CASE(acosh,     (x),       1,     50,   4,    3)
C_CASE(atanh,     (x),       -0.99, 0.99, 3,    2)
C_CASE(erf,       (x),       -4,    4,    2,    2)
C_CASE(erfc,      (x),       -4,    8,    4,    5)
C_CASE(lgamma,    (x),       0.1,   50,   6,    4)
C_CASE(tgamma,    (x),       0.1,   30,   5,    10)
C_CASE(j0,        (x),       -30,   30,   2.2e-6, 5e-12)
C_CASE(j1,        (x),       -30,   30,   2.2e-6, 5e-12)
C_CASE(jn,        (3, x),    0,     30,   2.2e-6, 5e-12)
C_CASE(y0,        (x),       0.5,   30,   2.2e-6, 5e-12)
C_CASE(y1,        (x),       0.5,   30,   2.2e-6, 5e-12)
C_CASE(yn,        (3, x),    3,     30,   2.2e-6, 5e-12)
C_CASE(fma,       (x, y, z), -9,    9,    0,    0)
C_CASE(fmod,      (x, y),    -99,   99,   0,    0)
C_CASE(remainder, (x, y),    -99,   99,   0,    0)
C_CASE(fdim,      (x, y),    -9,    9,    0,    0)
C_CASE(fmin,      (x, y),    -9,    9,    0,    0)
C_CASE(fmax,      (x, y),    -9,    9,    0,    0)
C_CASE(fabs,      (x),       -9,    9,    0,    0)
C_CASE(copysign,  (x, y),    -9,    9,    0,    0)
C_CASE(logb,      (x),       -99,   99,   0,    0)
C_CASE(ilogb,     (x),       -99,   99,   0,    0)
C_CASE(ldexp,     (x, int(y)),  -99, 99,  0,    0)
C_CASE(scalbn,    (x, int(y)),  -99, 99,  0,    0)
C_CASE(scalbln,   (x, long(y)), -99, 99,  0,    0)
C_CASE(floor,     (x),       -9,    9,    0,    0)
C_CASE(ceil,      (x),       -9,    9,    0,    0)
C_CASE(trunc,     (x),       -9,    9,    0,    0)
// These get multiples of a quarter, so that ties are common.
C_CASE(round,     (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(lround,    (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(llround,   (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(rint,      (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(lrint,     (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(llrint,    (int(x) * 0.25f), -99, 99, 0, 0)
C_CASE(nearbyint, (int(x) * 0.25f), -99, 99, 0, 0)

CUDA_CASE(rsqrt,         (x),          1 / sqrtl(x),                    1e-3,  1e6,   2, 1)
CUDA_CASE(rcbrt,         (x),          1 / cbrtl(x),                    -1e6,  1e6,   1, 1)
CUDA_CASE(rhypot,        (x, y),       1 / hypotl(x, y),                -1e30, 1e30,  2, 1)
CUDA_CASE(norm3d,        (x, y, z),    length(x, y, z),                 -1e30, 1e30,  3, 2)
CUDA_CASE(rnorm3d,       (x, y, z),    1 / length(x, y, z),             -1e30, 1e30,  2, 1)
CUDA_CASE(norm4d,        (x, y, z, 5), length(x, y, z, 5),              -9,    9,     3, 2)
CUDA_CASE(rnorm4d,       (x, y, z, 5), 1 / length(x, y, z, 5),          -9,    9,     2, 1)
CUDA_CASE(sinpi,         (x),          sin_pi(x),                       -100,  100,   1, 2)
CUDA_CASE(cospi,         (x),          cos_pi(x),                       -100,  100,   1, 2)
CUDA_CASE(erfinv,        (x),          inverse_erf(x),                  -0.999, 0.999, 2, 5)
CUDA_CASE(erfcinv,       (x),          inverse_erfc(x),                 1e-9,  1.999, 4, 6)
CUDA_CASE(erfcx,         (x),          expl(x * x) * erfcl(x),          -3,    12,    4, 4)
CUDA_CASE(normcdf,       (x),          erfcl(-x / sqrtl(2)) / 2,        -10,   5,     5, 5)
CUDA_CASE(normcdfinv,    (x),          -sqrtl(2) * inverse_erfc(2 * x), 1e-9,  0.999, 5, 8)
CUDA_CASE(cyl_bessel_i0, (x),          bessel_i(0, x),                  -20,   20,    6, 6)
CUDA_CASE(cyl_bessel_i1, (x),          bessel_i(1, x),                  -20,   20,    6, 6)

// CUDA gives no bound for the norms of arrays. These are generous for three elements.
EXPRESSION_CASE(norm, normf(TRIPLE(float)), norm(TRIPLE(double)), length(x, y, z), -9, 9, 6, 6)
EXPRESSION_CASE(rnorm, rnormf(TRIPLE(float)), rnorm(TRIPLE(double)), 1 / length(x, y, z), -9, 9, 6,
                6)
EXPRESSION_CASE(division, x / y, x / y, x / y, -9, 9, 0, 0)
EXPRESSION_CASE(integer_power, pow(x, 5), pow(x, 5), powl(x, 5), -9, 9, 4, 4)
EXPRESSION_CASE(sincos_sine, output<0>(both, x), output<0>(both, x), sinl(x), -99, 99, 2, 2)
EXPRESSION_CASE(sincos_cosine, output<1>(both, x), output<1>(both, x), cosl(x), -99, 99, 2, 2)
EXPRESSION_CASE(sincospi_sine, output<0>(both_pi, x), output<0>(both_pi, x), sin_pi(x), -9, 9, 1, 2)
EXPRESSION_CASE(sincospi_cosine, output<1>(both_pi, x), output<1>(both_pi, x), cos_pi(x), -9, 9, 1,
                2)
EXPRESSION_CASE(modf_fraction, output<0>(split, x), output<0>(split, x), x - truncl(x), -9, 9, 0, 0)
EXPRESSION_CASE(modf_whole, output<1>(split, x), output<1>(split, x), truncl(x), -9, 9, 0, 0)
EXPRESSION_CASE(frexp_mantissa, output<0>(normalise, x), output<0>(normalise, x),
                ldexpl(x, -1 - ilogbl(x)), -9, 9, 0, 0)
EXPRESSION_CASE(frexp_exponent, output<1>(normalise, x), output<1>(normalise, x), ilogbl(x) + 1,
                -9, 9, 0, 0)
EXPRESSION_CASE(remquo, quotient_bits(x, y), quotient_bits(x, y), llrintl(x / y) % 8, 1, 99, 0, 0)
EXPRESSION_CASE(nextafter, (nextafterf(x, 9) - x) * 0x1p23f, (nextafter(x, 9.) - x) * 0x1p52, 1, 1,
                1.9, 0, 0)
// clang-format on

/// An intrinsic that exists only in single precision. Its bound is for the given range.
#define FAST_CASE(name, expression, exact, low, high, bound)                     \
  struct name##_function {                                                       \
    __device__ static float of(float x, float y, float z) { return expression; } \
    static Real reference(Real x, Real y, Real z) { return exact; }              \
  };                                                                             \
  CASE(name) { check_function<name##_function, float>(low, high, bound); }

// clang-format off
FAST_CASE(fast_exp,    __expf(x),        expl(x),               -5,   5,   7)
FAST_CASE(fast_exp10,  __exp10f(x),      exp10l(x),             -2,   2,   7)
FAST_CASE(fast_log,    __logf(x),        logl(x),               0.5,  2,   3.6e-7)
FAST_CASE(fast_log2,   __log2f(x),       log2l(x),              0.5,  2,   2.4e-7)
FAST_CASE(fast_log10,  __log10f(x),      log10l(x),             0.5,  2,   1.2e-7)
FAST_CASE(fast_sin,    __sinf(x),        sinl(x),               -3,   3,   3.6e-7)
FAST_CASE(fast_cos,    __cosf(x),        cosl(x),               -3,   3,   4.2e-7)
FAST_CASE(fast_tan,    __tanf(x),        tanl(x),               -1,   1,   3e-6)
FAST_CASE(fast_pow,    __powf(x, y),     powl(x, y),            0.5,  2,   4e-6)
FAST_CASE(fast_divide, __fdividef(x, y), x / y,                 -9,   9,   2)
FAST_CASE(fdividef,    fdividef(x, y),   x / y,                 -9,   9,   0)
FAST_CASE(frsqrt_rn,   __frsqrt_rn(x),   1 / sqrtl(x),          0.01, 99,  0)
FAST_CASE(saturate,    __saturatef(x),   fminl(fmaxl(x, 0), 1), -2,   2,   0)
// clang-format on

template <typename T>
__global__ void use_special_values(T zero, T infinity, T not_a_number, bool* holds) {
  const T one = zero + 1;
  const bool all[] = {
      isnan(sqrt(-one)) != 0,
      isnan(infinity - infinity) != 0,
      isinf(one / zero) && !isfinite(infinity) && isfinite(one),
      signbit(-zero) && !signbit(zero),
      log(zero) == -infinity && exp(-infinity) == 0,
      fmin(not_a_number, one) == 1 && fmax(one, not_a_number) == 1,
      min(not_a_number, one) == 1 && max(one, not_a_number) == 1,
      pow(not_a_number, zero) == 1 && hypot(infinity, not_a_number) == infinity,
      erfinv(one) == infinity && erfinv(zero) == 0 && isnan(erfinv(2 * one)),
      erfcinv(zero) == infinity && erfcinv(2 * one) == -infinity,
      normcdfinv(zero) == -infinity && normcdfinv(one) == infinity,
      erfcx(infinity) == 0 && erfcx(1000 * one) > 0,
      rsqrt(zero) == infinity && rsqrt(infinity) == 0,
      sinpi(one) == 0 && cospi(one / 2) == 0,
      __saturatef(not_a_number) == 0 && __float2int_rz(not_a_number) == 0,
      nextafter(zero, one) * 2 > 0,  // Subnormal numbers are kept.
  };
  for (int i = 0; i < 16; ++i) holds[i] = all[i];
}

CASE(special_values) {
  Array<bool> holds(32);
  use_special_values<float><<<1, 1>>>(0, INFINITY, NAN, holds);
  use_special_values<double><<<1, 1>>>(0, INFINITY, NAN, holds + 16);
  finish();
  for (int i = 0; i < 32; ++i) {
    context = text(" (", i < 16 ? "float" : "double", ", row ", i % 16, ')');
    EXPECT(holds[i]);
  }
}

template <typename Operation, typename In, typename Out>
__global__ void round_four_ways(const In* in, Out* out) {
  const int i = global_rank();
  if (i < samples) Operation::all(in[3 * i], in[3 * i + 1], in[3 * i + 2], out + 4 * i);
}

template <typename Operation, typename In, typename Out>
void check_rounding(double low, double high) {
  auto in = std::is_integral_v<In> ? random_bits<In>(3 * samples)
                                   : random_reals<In>(3 * samples, low, high);
  // Operands of different sizes give inexact sums.
  for (int i = 0; i < 3 * samples; i += 6) in[i] /= 37;
  // Small integers and halves give exact results and ties.
  for (int i = 0; i < 60; ++i) in[i] = In(random_int(2, 40) * 0.5);
  Array<Out> out(4 * samples);
  round_four_ways<Operation, In, Out><<<4, 90>>>(in, out);
  finish();
  const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  for (int i = 0; i < 4 * samples; ++i) {
    // Volatile accesses keep the host's arithmetic between the two changes of mode.
    const volatile In* x = in + i / 4 * 3;
    std::fesetround(modes[i % 4]);
    const volatile Out expected = Operation::reference(x[0], x[1], x[2]);
    std::fesetround(FE_TONEAREST);
    context = text(" (r", "nzud"[i % 4], " of ", +x[0], ' ', +x[1], ' ', +x[2], ')');
    EQUAL(out[i], +expected);
  }
}

/// For __NAME_rn, _rz, _ru and _rd. Integer inputs ignore the range, and use all their bits.
#define ROUNDING_CASE(name, In, Out, arguments, on_host, low, high) \
  struct name##_operation {                                         \
    __device__ static void all(In x, In y, In z, Out* out) {        \
      out[0] = __##name##_rn arguments;                             \
      out[1] = __##name##_rz arguments;                             \
      out[2] = __##name##_ru arguments;                             \
      out[3] = __##name##_rd arguments;                             \
    }                                                               \
    static Out reference(In x, In y, In z) { return Out(on_host); } \
  };                                                                \
  CASE(name) { check_rounding<name##_operation, In, Out>(low, high); }

using ll = long long;
using ull = unsigned long long;

// clang-format off
ROUNDING_CASE(fadd,  float,  float,  (x, y),    x + y,         -99, 99)
ROUNDING_CASE(fsub,  float,  float,  (x, y),    x - y,         -99, 99)
ROUNDING_CASE(fmul,  float,  float,  (x, y),    x * y,         -99, 99)
ROUNDING_CASE(fdiv,  float,  float,  (x, y),    x / y,         -99, 99)
ROUNDING_CASE(frcp,  float,  float,  (x),       1 / x,         -99, 99)
ROUNDING_CASE(fsqrt, float,  float,  (x),       sqrtf(x),      0,   99)
ROUNDING_CASE(fmaf,  float,  float,  (x, y, z), fmaf(x, y, z), -99, 99)
ROUNDING_CASE(dadd,  double, double, (x, y),    x + y,         -99, 99)
ROUNDING_CASE(dsub,  double, double, (x, y),    x - y,         -99, 99)
ROUNDING_CASE(dmul,  double, double, (x, y),    x * y,         -99, 99)
ROUNDING_CASE(ddiv,  double, double, (x, y),    x / y,         -99, 99)
ROUNDING_CASE(drcp,  double, double, (x),       1 / x,         -99, 99)
ROUNDING_CASE(dsqrt, double, double, (x),       sqrt(x),       0,   99)
ROUNDING_CASE(double2float, double,   float,    (x), x,        -99, 99)
ROUNDING_CASE(float2int,    float,    int,      (x), rintl(x), -99, 99)
ROUNDING_CASE(float2uint,   float,    unsigned, (x), rintl(x), 0,   99)
ROUNDING_CASE(float2ll,     float,    ll,       (x), rintl(x), -99, 99)
ROUNDING_CASE(float2ull,    float,    ull,      (x), rintl(x), 0,   99)
ROUNDING_CASE(double2int,   double,   int,      (x), rintl(x), -2e9, 2e9)
ROUNDING_CASE(double2uint,  double,   unsigned, (x), rintl(x), 0,   4e9)
ROUNDING_CASE(double2ll,    double,   ll,       (x), rintl(x), -1e12, 1e12)
ROUNDING_CASE(double2ull,   double,   ull,      (x), rintl(x), 0,   1e12)
ROUNDING_CASE(int2float,    int,      float,    (x), Real(x),  0,   0)
ROUNDING_CASE(uint2float,   unsigned, float,    (x), Real(x),  0,   0)
ROUNDING_CASE(ll2float,     ll,       float,    (x), Real(x),  0,   0)
ROUNDING_CASE(ull2float,    ull,      float,    (x), Real(x),  0,   0)
ROUNDING_CASE(ll2double,    ll,       double,   (x), Real(x),  0,   0)
ROUNDING_CASE(ull2double,   ull,      double,   (x), Real(x),  0,   0)
// clang-format on

struct fma_operation {
  __device__ static void all(double x, double y, double z, double* out) {
    out[0] = __fma_rn(x, y, z);
    out[1] = __fma_rz(x, y, z);
    out[2] = __fma_ru(x, y, z);
    out[3] = __fma_rd(x, y, z);
  }
  static double reference(double x, double y, double z) { return fma(x, y, z); }
};

CASE(dfma) { check_rounding<fma_operation, double, double>(-99, 99); }
