// half and bfloat16, alone and in pairs. The references compute in double, and round with the
// headers' host code.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <limits>

#include "check.hpp"

using bfloat = __nv_bfloat16;

constexpr int samples = 500;

template <typename T>
struct Format;

template <>
struct Format<__half> {
  using Pair = __half2;
  static constexpr int digits = 11, min_exponent = -14;
  static __half round(double x) { return __double2half(x); }
};

template <>
struct Format<bfloat> {
  using Pair = __nv_bfloat162;
  static constexpr int digits = 8, min_exponent = -126;
  static bfloat round(double x) { return __double2bfloat16(x); }
};

template <typename T>
long double value_of(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return x;
  } else {
    return float(x);
  }
}

template <typename Function, typename T>
__global__ void evaluate(const T* xs, const T* ys, const T* zs, T* out, int count) {
  const int i = global_rank();
  if (i < count) out[i] = Function::of(xs[i], ys[i], zs[i]);
}

template <typename Function, typename T, typename Operand>
void check_function(double low, double high, int ulps) {
  Array<T> x(samples), y(samples), z(samples), out(samples);
  for (int i = 0; i < samples; ++i) {
    for (T* in : {x + i, y + i, z + i}) *in = Format<T>::round(random_real(low, high));
    if (i % 7 == 0) y[i] = x[i];
  }
  const auto operands = [](T* values) { return reinterpret_cast<Operand*>(values); };
  evaluate<Function, Operand><<<6, 90>>>(operands(x), operands(y), operands(z), operands(out),
                                         samples * sizeof(T) / sizeof(Operand));
  finish();
  for (int i = 0; i < samples; ++i) {
    const double a = value_of(x[i]), b = value_of(y[i]), c = value_of(z[i]);
    const double expected = value_of(Format<T>::round(Function::reference(a, b, c)));
    const int exponent = std::max(std::ilogb(expected), Format<T>::min_exponent);
    context = text(" (", sizeof(Operand) / sizeof(T), " of ", Format<T>::digits, " digits: ", a,
                   ' ', b, ' ', c, ')');
    NEAR(value_of(out[i]), expected,
         std::isinf(expected) ? 0 : std::ldexp(ulps, exponent + 1 - Format<T>::digits));
  }
}

/// Expressions of x, y and z: for one value, for a pair, and for doubles on the host.
#define HALF_CASE(name, single, paired, exact, low, high, ulps)               \
  struct name##_function {                                                    \
    template <typename T>                                                     \
    __device__ static T of(T x, T y, T z) {                                   \
      if constexpr (sizeof(T) == 2) {                                         \
        return single;                                                        \
      } else {                                                                \
        return paired;                                                        \
      }                                                                       \
    }                                                                         \
    static double reference(double x, double y, double z) { return exact; }   \
  };                                                                          \
  CASE(name) {                                                                \
    check_function<name##_function, __half, __half>(low, high, ulps);         \
    check_function<name##_function, __half, __half2>(low, high, ulps);        \
    check_function<name##_function, bfloat, bfloat>(low, high, ulps);         \
    check_function<name##_function, bfloat, __nv_bfloat162>(low, high, ulps); \
  }

static double unit(double x) { return std::clamp(x, 0.0, 1.0); }

// clang-format off
HALF_CASE(add,       __hadd(x, y),         __hadd2(x, y),         x + y,                 -9, 9, 0)
HALF_CASE(subtract,  __hsub(x, y),         __hsub2(x, y),         x - y,                 -9, 9, 0)
HALF_CASE(multiply,  __hmul(x, y),         __hmul2(x, y),         x * y,                 -9, 9, 0)
HALF_CASE(overflow, __hmul_rn(x, y), __hmul2_rn(x, y), x * y, -500, 500, 0)
HALF_CASE(underflow, x * y, x * y, x * y, -0.01, 0.01, 0)
HALF_CASE(divide,    __hdiv(x, y),         __h2div(x, y),         x / y,                 0.1, 9, 1)
HALF_CASE(fma,       __hfma(x, y, z),      __hfma2(x, y, z),      fma(x, y, z),          -9, 9, 0)
HALF_CASE(fma_relu,  __hfma_relu(x, y, z), __hfma2_relu(x, y, z), fmax(fma(x, y, z), 0), -9, 9, 0)
HALF_CASE(add_sat,   __hadd_sat(x, y),     __hadd2_sat(x, y),     unit(x + y),           -1, 1, 0)
HALF_CASE(sub_sat,   __hsub_sat(x, y),     __hsub2_sat(x, y),     unit(x - y),           -1, 1, 0)
HALF_CASE(mul_sat,   __hmul_sat(x, y),     __hmul2_sat(x, y),     unit(x * y),           -2, 2, 0)
HALF_CASE(fma_sat,   __hfma_sat(x, y, z),  __hfma2_sat(x, y, z),  unit(fma(x, y, z)),    -2, 2, 0)
HALF_CASE(operators, -x - y,               -x - y,                -x - y,                -9, 9, 0)
HALF_CASE(negate,    __hneg(x),            __hneg2(x),            -x,                    -9, 9, 0)
HALF_CASE(abs,       __habs(x),            __habs2(x),            fabs(x),               -9, 9, 0)
HALF_CASE(min,       __hmin(x, y),         __hmin2(x, y),         fmin(x, y),            -9, 9, 0)
HALF_CASE(max,       __hmax(x, y),         __hmax2(x, y),         fmax(x, y),            -9, 9, 0)
HALF_CASE(equal,     T(float(x == y)),     __heq2(x, y),          x == y,                -9, 9, 0)
HALF_CASE(unequal,   T(float(x != y)),     __hne2(x, y),          x != y,                -9, 9, 0)
HALF_CASE(less,      T(float(x < y)),      __hlt2(x, y),          x < y,                 -9, 9, 0)
HALF_CASE(at_most,   T(float(x <= y)),     __hle2(x, y),          x <= y,                -9, 9, 0)
HALF_CASE(greater,   T(float(x > y)),      __hgt2(x, y),          x > y,                 -9, 9, 0)
HALF_CASE(at_least,  T(float(x >= y)),     __hge2(x, y),          x >= y,                -9, 9, 0)
HALF_CASE(floor,     hfloor(x),            h2floor(x),            floor(x),              -99, 99, 0)
HALF_CASE(ceil,      hceil(x),             h2ceil(x),             ceil(x),               -99, 99, 0)
HALF_CASE(trunc,     htrunc(x),            h2trunc(x),            trunc(x),              -99, 99, 0)
HALF_CASE(rint,      hrint(x),             h2rint(x),             rint(x),               -99, 99, 0)
HALF_CASE(sqrt, hsqrt(x), h2sqrt(x), sqrt(x), 0.01, 99, 1)
HALF_CASE(rsqrt, hrsqrt(x), h2rsqrt(x), 1 / sqrt(x), 0.01, 99, 1)
HALF_CASE(rcp, hrcp(x), h2rcp(x), 1 / x, 0.01, 99, 1)
HALF_CASE(exp,       hexp(x),              h2exp(x),              exp(x),                -9, 9, 1)
HALF_CASE(exp2,      hexp2(x),             h2exp2(x),             exp2(x),               -9, 9, 1)
HALF_CASE(exp10,     hexp10(x),            h2exp10(x),            exp10(x),              -4, 4, 1)
HALF_CASE(log, hlog(x), h2log(x), log(x), 0.01, 99, 1)
HALF_CASE(log2, hlog2(x), h2log2(x), log2(x), 0.01, 99, 1)
HALF_CASE(log10, hlog10(x), h2log10(x), log10(x), 0.01, 99, 1)
HALF_CASE(sin,       hsin(x),              h2sin(x),              sin(x),                -3, 3, 1)
HALF_CASE(cos,       hcos(x),              h2cos(x),              cos(x),                -3, 3, 1)
// clang-format on

template <typename T>
__global__ void use_special_values(T nan, T infinity, T one, bool* holds) {
  holds[0] = __hisnan(nan) && !__hisnan(infinity) && __hisnan(infinity - infinity);
  holds[1] = __hisinf(infinity) == 1 && __hisinf(-infinity) == -1 && __hisinf(one) == 0;
  holds[2] = !__heq(nan, nan) && !__hne(nan, one) && !__hlt(nan, one) && !__hge(nan, one);
  holds[3] = __hequ(nan, one) && __hneu(nan, one) && __hltu(nan, one) && __hgeu(nan, one);
  holds[4] = __hmax(nan, one) == one && __hmin(one, nan) == one;
  holds[5] = __hisnan(__hmax_nan(nan, one)) && __hisnan(__hmin_nan(one, nan));
}

CASE(special_values) {
  Array<bool> holds(12);
  use_special_values<__half><<<1, 1>>>(NAN, INFINITY, 1.f, holds);
  use_special_values<bfloat><<<1, 1>>>(NAN, INFINITY, 1.f, holds + 6);
  finish();
  for (int i = 0; i < 12; ++i) {
    context = text(" (", i < 6 ? "half" : "bfloat16", ", row ", i % 6, ')');
    EXPECT(holds[i]);
  }
}

template <typename Conversion, typename From, typename To>
__global__ void convert(const From* in, To* out, int count) {
  if (global_rank() < count) Conversion::all(in[global_rank()], out + 4 * global_rank());
}

/// Integers of any length, and numbers from below half's subnormals to beyond its largest.
template <typename T>
T random_input() {
  if constexpr (std::is_integral_v<T>) {
    return T(generator()) >> random_int(0, 8 * sizeof(T) - 1);
  } else {
    const int bits = random_int(1, 23);  // Short mantissas give ties.
    return T(std::ldexp(float(random_int(-(1 << bits), 1 << bits)), random_int(-27, 18) - bits));
  }
}

template <typename Conversion, typename From, typename To>
void check_conversion() {
  Array<From> in(4 * samples);
  for (From& value : in) value = random_input<From>();
  Array<To> out(16 * samples);
  convert<Conversion, From, To><<<21, 99>>>(in, out, 4 * samples);
  finish();
  for (int i = 0; i < 4 * samples; ++i) {
    To expected[4];
    Conversion::reference(in[i], expected);
    for (int mode = 0; mode < 4; ++mode) {
      context = text(" (r", "nzud"[mode], " of ", value_of(in[i]), ')');
      EQUAL(value_of(out[4 * i + mode]), value_of(expected[mode]));
    }
  }
}

/// Rounds by the definition of each mode. An integer saturates.
template <typename To>
To rounded(long double x, int mode) {
  long double (*const to_integer[])(long double) = {rintl, truncl, ceill, floorl};
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    return To(std::clamp<long double>(to_integer[mode](x), Limits::min(), Limits::max()));
  } else {
    const int last = std::max(ilogbl(x), Format<To>::min_exponent) + 1 - Format<To>::digits;
    const long double result = ldexpl(to_integer[mode](ldexpl(x, -last)), last);
    const bool towards_zero = mode == 1 || mode == (x > 0 ? 3 : 2);
    const bool stays_finite = std::is_same_v<To, __half> && towards_zero;
    return Format<To>::round(stays_finite ? std::clamp(result, -65504.L, 65504.L) : result);
  }
}

#define CONVERSION_CASE(name, From, To)                                                \
  struct name##_conversion {                                                           \
    __device__ static void all(From x, To* out) {                                      \
      out[0] = __##name##_rn(x);                                                       \
      out[1] = __##name##_rz(x);                                                       \
      out[2] = __##name##_ru(x);                                                       \
      out[3] = __##name##_rd(x);                                                       \
    }                                                                                  \
    static void reference(From x, To* out) {                                           \
      for (int mode = 0; mode < 4; ++mode) out[mode] = rounded<To>(value_of(x), mode); \
    }                                                                                  \
  };                                                                                   \
  CASE(name) { check_conversion<name##_conversion, From, To>(); }

// clang-format off
CONVERSION_CASE(float2half, float, __half)
CONVERSION_CASE(short2half, short, __half)
CONVERSION_CASE(half2short, __half, short)
CONVERSION_CASE(ushort2half, unsigned short, __half)
CONVERSION_CASE(half2ushort, __half, unsigned short)
CONVERSION_CASE(int2half, int, __half)
CONVERSION_CASE(half2int, __half, int)
CONVERSION_CASE(uint2half, unsigned, __half)
CONVERSION_CASE(half2uint, __half, unsigned)
CONVERSION_CASE(ll2half, long long, __half)
CONVERSION_CASE(half2ll, __half, long long)
CONVERSION_CASE(ull2half, unsigned long long, __half)
CONVERSION_CASE(half2ull, __half, unsigned long long)
CONVERSION_CASE(float2bfloat16, float, bfloat)
CONVERSION_CASE(short2bfloat16, short, bfloat)
CONVERSION_CASE(bfloat162short, bfloat, short)
CONVERSION_CASE(ushort2bfloat16, unsigned short, bfloat)
CONVERSION_CASE(bfloat162ushort, bfloat, unsigned short)
CONVERSION_CASE(int2bfloat16, int, bfloat)
CONVERSION_CASE(bfloat162int, bfloat, int)
CONVERSION_CASE(uint2bfloat16, unsigned, bfloat)
CONVERSION_CASE(bfloat162uint, bfloat, unsigned)
CONVERSION_CASE(ll2bfloat16, long long, bfloat)
CONVERSION_CASE(bfloat162ll, bfloat, long long)
CONVERSION_CASE(ull2bfloat16, unsigned long long, bfloat)
CONVERSION_CASE(bfloat162ull, bfloat, unsigned long long)
// clang-format on

__global__ void use_pairs(const float2* in, float2* out, double2* narrowed) {
  const int i = threadIdx.x;
  const __half2 halves = __float22half2_rn(in[i]);
  const __nv_bfloat162 bfloats = __float22bfloat162_rn(in[i]);
  out[3 * i] = __half22float2(__lowhigh2highlow(__shfl_xor_sync(~0u, halves, 1)));
  out[3 * i + 1] = __bfloat1622float2(__lowhigh2highlow(__shfl_xor_sync(~0u, bfloats, 1)));
  out[3 * i + 2] = {__high2float(__halves2half2(__high2half(halves), __low2half(halves))),
                    __low2float(__high2bfloat162(bfloats))};
  // Just above a tie, which rounding to float first would lose.
  narrowed[i] = {__half2float(__double2half(2049 + 0x1p-30 * (i + 1))),
                 __bfloat162float(__double2bfloat16(257 + 0x1p-30 * (i + 1)))};
}

CASE(packing_and_shuffles) {
  Array<float2> in(32), out(96);
  Array<double2> narrowed(32);
  for (float2& pair : in) pair = {float(random_real(-9, 9)), float(random_real(-9, 9))};
  use_pairs<<<1, 32>>>(in, out, narrowed);
  finish();
  for (int i = 0; i < 32; ++i) {
    EQUAL(out[3 * i].x, value_of(__half(in[i ^ 1].y)));
    EQUAL(out[3 * i].y, value_of(__half(in[i ^ 1].x)));
    EQUAL(out[3 * i + 1].x, value_of(bfloat(in[i ^ 1].y)));
    EQUAL(out[3 * i + 1].y, value_of(bfloat(in[i ^ 1].x)));
    EQUAL(out[3 * i + 2].x, value_of(__half(in[i].x)));
    EQUAL(out[3 * i + 2].y, value_of(bfloat(in[i].y)));
    EQUAL(narrowed[i].x, 2050);
    EQUAL(narrowed[i].y, 258);
  }
}

template <typename T, typename Pair>
__global__ void add_atomically(T* singles, Pair* pair) {
  atomicAdd(singles + global_rank() % 2, T(1.f));
  atomicAdd(pair, Pair(T(1.f), T(-0.5f)));
}

/// Every partial sum is exact, as bfloat16 counts up to 256.
template <typename T>
void check_atomics() {
  using Pair = typename Format<T>::Pair;
  Array<T> sums(4, T(0.f));
  add_atomically<T, Pair><<<5, 45>>>(sums, reinterpret_cast<Pair*>(sums + 2));
  finish();
  const double expected[] = {113, 112, 225, -112.5};
  for (int i = 0; i < 4; ++i) EQUAL(value_of(sums[i]), expected[i]);
}

CASE(atomics) {
  check_atomics<__half>();
  check_atomics<bfloat>();
}
