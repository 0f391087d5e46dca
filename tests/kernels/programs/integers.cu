// Integer, bit and SIMD intrinsics, loads and stores with cache hints, and inline PTX.
#include <cstdint>
#include <cstring>
#include <limits>

#include "check.hpp"

using ll = long long;
using ull = unsigned long long;

constexpr int samples = 1000;

template <typename Function, typename T>
__global__ void evaluate(const T* in, T* out) {
  const int i = global_rank();
  if (i < samples) out[i] = Function::of(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
}

/// The inputs start with every triple of a few edge values. Of the rest, some are small.
template <typename Function, typename T>
void check_function() {
  const ull top = 1ULL << (8 * sizeof(T) - 1);
  const ull edges[] = {0, 1, ~0ULL, top, top - 1, 0x80007fff, 0x807f80ff};
  auto in = random_bits<T>(3 * samples);
  for (int i = 0; i < 3 * samples; i += 4) in[i] >>= random_int(0, 8 * sizeof(T) - 1);
  for (int i = 0; i < 7 * 7 * 7; ++i) {
    in[3 * i] = T(edges[i % 7]);
    in[3 * i + 1] = T(edges[i / 7 % 7]);
    in[3 * i + 2] = T(edges[i / 49]);
  }
  Array<T> out(samples);
  evaluate<Function, T><<<11, 91>>>(in, out);
  finish();
  for (int i = 0; i < samples; ++i) {
    const T* x = in + 3 * i;
    context = text(" (of ", x[0], ' ', x[1], ' ', x[2], ')');
    EQUAL(out[i], Function::reference(x[0], x[1], x[2]));
  }
}

/// Two expressions of x, y and z that agree once they are converted to T.
#define INTEGER_CASE(name, T, on_device, on_host)               \
  struct name##_function {                                      \
    __device__ static T of(T x, T y, T z) { return on_device; } \
    static T reference(T x, T y, T z) { return T(on_host); }    \
  };                                                            \
  CASE(name) { check_function<name##_function, T>(); }

static int ones(ull x) { return x == 0 ? 0 : x % 2 + ones(x / 2); }
static int bit_length(ull x) { return x == 0 ? 0 : 1 + bit_length(x / 2); }
static int lowest_bit(ull x) { return bit_length(x & -x); }
static ull reversed(ull x, int bits) {
  return bits == 0 ? 0 : x % 2 << (bits - 1) | reversed(x / 2, bits - 1);
}
static ull joined(unsigned low, unsigned high) { return ull(high) << 32 | low; }
static ll signed_24(int x) { return (x & 0x7fffff) - (x & 0x800000); }

static unsigned pick_bytes(ull bytes, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

template <typename Lane>
ll lane_of(unsigned word, int index) {
  return Lane(word >> 8 * sizeof(Lane) * index);
}

/// The products of x's lanes with y's, which start at `first`.
template <typename X, typename Y>
ll dot(unsigned x, unsigned y, int first = 0) {
  ll sum = 0;
  for (int i = 0; i < int(4 / sizeof(X)); ++i) sum += lane_of<X>(x, i) * lane_of<Y>(y, first + i);
  return sum;
}

template <typename Lane>
ll sum_of_distances(unsigned x, unsigned y) {
  ll sum = 0;
  for (int i = 0; i < int(4 / sizeof(Lane)); ++i)
    sum += llabs(lane_of<Lane>(x, i) - lane_of<Lane>(y, i));
  return sum;
}

// clang-format off
INTEGER_CASE(popc,      unsigned, __popc(x),        ones(x))
INTEGER_CASE(popcll,    ull,      __popcll(x),      ones(x))
INTEGER_CASE(clz,       unsigned, __clz(x),         32 - bit_length(x))
INTEGER_CASE(clzll,     ull,      __clzll(x),       64 - bit_length(x))
INTEGER_CASE(ffs,       unsigned, __ffs(x),         lowest_bit(x))
INTEGER_CASE(ffsll,     ull,      __ffsll(x),       lowest_bit(x))
INTEGER_CASE(fns,       unsigned, __fns(x, 0, 2),   lowest_bit(x & (x - 1)) - 1)
INTEGER_CASE(brev,      unsigned, __brev(x),        reversed(x, 32))
INTEGER_CASE(brevll,    ull,      __brevll(x),      reversed(x, 64))
INTEGER_CASE(byte_perm, unsigned, __byte_perm(x, y, z & 0x7777), pick_bytes(joined(x, y), z))
INTEGER_CASE(mulhi,     int,      __mulhi(x, y),    ll(x) * y >> 32)
INTEGER_CASE(umulhi,    unsigned, __umulhi(x, y),   ull(x) * y >> 32)
INTEGER_CASE(mul64hi,   ll,       __mul64hi(x, y),  __int128_t(x) * y >> 64)
INTEGER_CASE(umul64hi,  ull,      __umul64hi(x, y), __uint128_t(x) * y >> 64)
INTEGER_CASE(mul24,     int,      __mul24(x, y),    signed_24(x) * signed_24(y))
INTEGER_CASE(umul24,    unsigned, __umul24(x, y),   (x & 0xffffff) * (y & 0xffffff))
INTEGER_CASE(hadd,      int,      __hadd(x, y),     (ll(x) + y) >> 1)
INTEGER_CASE(rhadd,     int,      __rhadd(x, y),    (ll(x) + y + 1) >> 1)
INTEGER_CASE(uhadd,     unsigned, __uhadd(x, y),    (ll(x) + y) >> 1)
INTEGER_CASE(urhadd,    unsigned, __urhadd(x, y),   (ll(x) + y + 1) >> 1)
INTEGER_CASE(sad,       int,      __sad(x, y, z),   llabs(ll(x) - y) + z)
INTEGER_CASE(usad,      unsigned, __usad(x, y, z),  llabs(ll(x) - y) + z)
INTEGER_CASE(min_max,   int,      min(x, max(y, z)), std::min(x, std::max(y, z)))
INTEGER_CASE(min_max_64, ull,     min(x, max(y, z)), std::min(x, std::max(y, z)))
INTEGER_CASE(llabs,     ll,       llabs(x / 2),     x < 0 ? -(x / 2) : x / 2)
INTEGER_CASE(int128, ull, (__uint128_t(x) * y + z) % (z | 1), (__uint128_t(x) * y + z) % (z | 1))
INTEGER_CASE(funnelshift_l,  unsigned, __funnelshift_l(x, y, z),  joined(x, y) << z % 32 >> 32)
INTEGER_CASE(funnelshift_lc, unsigned, __funnelshift_lc(x, y, z),
             joined(x, y) << std::min(z, 32u) >> 32)
INTEGER_CASE(funnelshift_r,  unsigned, __funnelshift_r(x, y, z),  joined(x, y) >> z % 32)
INTEGER_CASE(funnelshift_rc, unsigned, __funnelshift_rc(x, y, z), joined(x, y) >> std::min(z, 32u))
INTEGER_CASE(float_bits, int, __float_as_int(float(x % 2 == 0 ? 1 : -2)),
             x % 2 == 0 ? 0x3f800000 : 0xc0000000)
INTEGER_CASE(double_high, int, __double2hiint(__hiloint2double(x >> 8 & 0xfffff, y)),
             x >> 8 & 0xfffff)
INTEGER_CASE(double_low,  int, __double2loint(__hiloint2double(x >> 8 & 0xfffff, y)), y)
INTEGER_CASE(dp4a,             int,      __dp4a(x, y, z),    (z + dot<int8_t, int8_t>(x, y)))
INTEGER_CASE(dp4a_unsigned,    unsigned, __dp4a(x, y, z),    (z + dot<uint8_t, uint8_t>(x, y)))
INTEGER_CASE(dp2a_lo,          int,      __dp2a_lo(x, y, z), (z + dot<int16_t, int8_t>(x, y)))
INTEGER_CASE(dp2a_hi_unsigned, unsigned, __dp2a_hi(x, y, z), (z + dot<uint16_t, uint8_t>(x, y, 2)))
INTEGER_CASE(vsads2, unsigned, __vsads2(x, y), sum_of_distances<int16_t>(x, y))
INTEGER_CASE(vsads4, unsigned, __vsads4(x, y), sum_of_distances<int8_t>(x, y))
INTEGER_CASE(vsadu2, unsigned, __vsadu2(x, y), sum_of_distances<uint16_t>(x, y))
INTEGER_CASE(vsadu4, unsigned, __vsadu4(x, y), sum_of_distances<uint8_t>(x, y))
// clang-format on

template <typename Operation, typename Lane>
struct Lanewise {
  __device__ static unsigned of(unsigned x, unsigned y, unsigned) {
    return sizeof(Lane) == 2 ? Operation::two(x, y) : Operation::four(x, y);
  }
  static unsigned reference(unsigned x, unsigned y, unsigned) {
    unsigned word = 0;
    for (int i = 0; i < int(4 / sizeof(Lane)); ++i) {
      const ll result = Operation::template lane<Lane>(lane_of<Lane>(x, i), lane_of<Lane>(y, i));
      word |= unsigned(std::make_unsigned_t<Lane>(result)) << 8 * sizeof(Lane) * i;
    }
    return word;
  }
};

template <typename Lane>
ll saturated(ll value) {
  return std::clamp<ll>(value, std::numeric_limits<Lane>::min(), std::numeric_limits<Lane>::max());
}

/// For __NAME2 and __NAME4. `result` is an expression of the lanes a and b.
#define SIMD_CASE(name, sign, arguments, result)                                              \
  struct name##_operation {                                                                   \
    __device__ static unsigned two(unsigned x, unsigned y) { return __##name##2 arguments; }  \
    __device__ static unsigned four(unsigned x, unsigned y) { return __##name##4 arguments; } \
    template <typename Lane>                                                                  \
    static ll lane(ll a, ll b) {                                                              \
      return result;                                                                          \
    }                                                                                         \
  };                                                                                          \
  CASE(name) {                                                                                \
    check_function<Lanewise<name##_operation, sign short>, unsigned>();                       \
    check_function<Lanewise<name##_operation, sign char>, unsigned>();                        \
  }

// clang-format off
SIMD_CASE(vabs,      signed,   (x),    llabs(a))
SIMD_CASE(vabsss,    signed,   (x),    saturated<Lane>(llabs(a)))
SIMD_CASE(vneg,      signed,   (x),    -a)
SIMD_CASE(vnegss,    signed,   (x),    saturated<Lane>(-a))
SIMD_CASE(vadd,      unsigned, (x, y), a + b)
SIMD_CASE(vaddss,    signed,   (x, y), saturated<Lane>(a + b))
SIMD_CASE(vaddus,    unsigned, (x, y), saturated<Lane>(a + b))
SIMD_CASE(vsub,      unsigned, (x, y), a - b)
SIMD_CASE(vsubss,    signed,   (x, y), saturated<Lane>(a - b))
SIMD_CASE(vsubus,    unsigned, (x, y), saturated<Lane>(a - b))
SIMD_CASE(vabsdiffs, signed,   (x, y), llabs(a - b))
SIMD_CASE(vabsdiffu, unsigned, (x, y), llabs(a - b))
SIMD_CASE(vavgs,     signed,   (x, y), llround((a + b) / 2.0))
SIMD_CASE(vavgu,     unsigned, (x, y), (a + b + 1) / 2)
SIMD_CASE(vhaddu,    unsigned, (x, y), (a + b) / 2)
SIMD_CASE(vmaxs,     signed,   (x, y), std::max(a, b))
SIMD_CASE(vmaxu,     unsigned, (x, y), std::max(a, b))
SIMD_CASE(vmins,     signed,   (x, y), std::min(a, b))
SIMD_CASE(vminu,     unsigned, (x, y), std::min(a, b))
SIMD_CASE(vcmpeq,    unsigned, (x, y), a == b ? -1 : 0)
SIMD_CASE(vseteq,    unsigned, (x, y), a == b)
SIMD_CASE(vcmpne,    unsigned, (x, y), a != b ? -1 : 0)
SIMD_CASE(vsetne,    unsigned, (x, y), a != b)
SIMD_CASE(vcmpges,   signed,   (x, y), a >= b ? -1 : 0)
SIMD_CASE(vsetges,   signed,   (x, y), a >= b)
SIMD_CASE(vcmpgeu,   unsigned, (x, y), a >= b ? -1 : 0)
SIMD_CASE(vsetgeu,   unsigned, (x, y), a >= b)
SIMD_CASE(vcmpgts,   signed,   (x, y), a > b ? -1 : 0)
SIMD_CASE(vsetgts,   signed,   (x, y), a > b)
SIMD_CASE(vcmpgtu,   unsigned, (x, y), a > b ? -1 : 0)
SIMD_CASE(vsetgtu,   unsigned, (x, y), a > b)
SIMD_CASE(vcmples,   signed,   (x, y), a <= b ? -1 : 0)
SIMD_CASE(vsetles,   signed,   (x, y), a <= b)
SIMD_CASE(vcmpleu,   unsigned, (x, y), a <= b ? -1 : 0)
SIMD_CASE(vsetleu,   unsigned, (x, y), a <= b)
SIMD_CASE(vcmplts,   signed,   (x, y), a < b ? -1 : 0)
SIMD_CASE(vsetlts,   signed,   (x, y), a < b)
SIMD_CASE(vcmpltu,   unsigned, (x, y), a < b ? -1 : 0)
SIMD_CASE(vsetltu,   unsigned, (x, y), a < b)
// clang-format on

__device__ unsigned ptx_select(unsigned x, unsigned y, unsigned z) {
  asm("{\n"
      "  .reg .pred less, other;\n"
      "  .reg .u32 sum;\n"
      "  setp.lt.u32 less|other, %1, %2;\n"
      "  add.u32 sum, %1, %2;\n"
      "  @less xor.b32 %0, %0, sum;\n"
      "  @!other add.u32 %0, %0, 0x10;\n"
      "  selp.u32 %0, %0, 7, less;\n"
      "}"
      : "+r"(z)
      : "r"(x), "r"(y));
  return z;
}

__device__ ull ptx_add_with_carry(ull x, ull y) {
  ull sum;
  asm("{ .reg .u32 a, b, c, d;"
      "  mov.b64 {a, b}, %1; mov.b64 {c, d}, %2;"
      "  add.cc.u32 a, a, c; addc.u32 b, b, d;"
      "  mov.b64 %0, {a, b}; }"
      : "=l"(sum)
      : "l"(x), "l"(y));
  return sum;
}

__device__ unsigned ptx_move_field(unsigned x, unsigned y) {
  unsigned field;
  asm("bfe.u32 %0, %1, %2, 9;" : "=r"(field) : "r"(x), "n"(5));
  asm("bfi.b32 %0, %1, %0, 20, 9;" : "+r"(y) : "r"(field));
  return y;
}

__device__ unsigned ptx_majority(unsigned x, unsigned y, unsigned z) {
  asm("lop3.b32 %0, %0, %1, %2, 0xe8;" : "+r"(x) : "r"(y), "r"(z));
  return x;
}

__device__ int ptx_shift(int x, unsigned by) {
  asm("shr.s32 %0, %0, %1;" : "+r"(x) : "r"(by));
  return x;
}

__device__ ll ptx_wide(int x, int y, ll z) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(z) : "r"(x), "r"(y));
  return z;
}

__device__ int ptx_convert(float x) {
  int result;
  asm("{ .reg .f32 t; fma.rn.f32 t, %1, 0f3E800000, 0f3F800000; cvt.rmi.s32.f32 %0, t; }"
      : "=r"(result)
      : "f"(x));
  return result;
}

// clang-format off
INTEGER_CASE(ptx_predicates, unsigned, ptx_select(x, y, z),      x < y ? (z ^ (x + y)) + 16 : 7)
INTEGER_CASE(ptx_carry,      ull,      ptx_add_with_carry(x, y), x + y)
INTEGER_CASE(ptx_bit_fields, unsigned, ptx_move_field(x, y),
             (y & ~(511u << 20)) | (x >> 5 & 511) << 20)
INTEGER_CASE(ptx_lop3,       unsigned, ptx_majority(x, y, z),    (x & y) | (x & z) | (y & z))
INTEGER_CASE(ptx_long_shift, int,      ptx_shift(x, y & 63),     x >> std::min(y & 63, 31))
INTEGER_CASE(ptx_mad_wide,   ll,       ptx_wide(x, y, z),        ull(ll(int(x)) * int(y)) + z)
INTEGER_CASE(ptx_floats,     int,      ptx_convert(x % 1000),    floor(x % 1000 / 4.0 + 1))
// clang-format on

/// Reverses a block's values through a 32-bit address of shared memory.
__global__ void use_ptx_memory(const int* in, uint3* out) {
  __shared__ int values[max_threads];
  const unsigned base = __cvta_generic_to_shared(values);
  uint3 result;
  int value;
  asm volatile("ld.global.s32 %0, [%1+4];" : "=r"(value) : "l"(in + global_rank()) : "memory");
  asm volatile("st.shared.s32 [%0], %1;" ::"r"(base + 4 * thread_rank()), "r"(value) : "memory");
  __syncthreads();
  result.x = values[block_size() - 1 - thread_rank()];
  asm("mov.u32 %0, %%laneid;" : "=r"(result.y));
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(result.z));
  out[global_rank()] = result;
}

CASE(ptx_memory_and_special_registers) {
  for (const Shape& s : shapes()) {
    auto in = random_ints(s.total + 1);
    Array<uint3> out(s.total);
    use_ptx_memory<<<s.grid, s.block>>>(in, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      EQUAL(int(out[i].x), in[block_of(s, i).end - i % s.threads]);
      EQUAL(out[i].y, i % s.threads % 32);
      EQUAL(out[i].z, (1u << i % s.threads % 32) - 1);
    }
  }
}

template <typename T>
__global__ void copy_with_hints(const T* in, T* out) {
  const int i = 6 * global_rank();
  __stwb(out + i, __ldg(in + i));
  __stcg(out + i + 1, __ldcg(in + i + 1));
  __stcs(out + i + 2, __ldcs(in + i + 2));
  __stwt(out + i + 3, __ldca(in + i + 3));
  out[i + 4] = __ldcv(in + i + 4);
  out[i + 5] = __ldlu(in + i + 5);
}

template <typename T>
void check_hints() {
  const size_t size = 6 * 70 * sizeof(T);
  auto in = random_ints<unsigned char>(size, 0, 255);
  const std::vector<unsigned char> expected(in.begin(), in.end());
  Array<T> out(6 * 70);
  copy_with_hints<T><<<2, 35>>>(reinterpret_cast<const T*>(in.begin()), out);
  finish();
  context = text(" (", sizeof(T), " bytes)");
  EQUAL(std::memcmp(expected.data(), out.begin(), size), 0);
}

CASE(cache_hints) {
  check_hints<signed char>();
  check_hints<unsigned short>();
  check_hints<int>();
  check_hints<ll>();
  check_hints<float>();
  check_hints<double>();
  check_hints<uchar4>();
  check_hints<int2>();
  check_hints<float4>();
  check_hints<double2>();
}
