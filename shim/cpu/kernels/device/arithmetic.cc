// The instructions that compute with, compare and convert numbers.
#include "shim/cpu/kernels/device/numbers.hpp"
#include "shim/cpu/kernels/device/thread.hpp"

namespace gpushim::cpu::kernels::ptx {
namespace {

Rounding rounding_of(Form form) {
  if (form.has("rz") || form.has("rzi")) return Rounding::to_zero;
  if (form.has("rm") || form.has("rmi")) return Rounding::down;
  return form.has("rp") || form.has("rpi") ? Rounding::up : Rounding::nearest;
}

template <typename Real>
Real clamped(Form form, Real value) {
  if (form.has("sat")) return value > 0 ? std::min(value, Real{1}) : 0;
  return form.has("relu") && value <= 0 ? 0 : value;
}

/// `operation(x, y, z)` in the instruction's precision. The 16-bit formats are computed in double.
Register compute(Form form, Register a, Register b, Register c, auto operation) {
  const Type type = form.type;
  return on_halves(type, a, b, c, [&](auto... bits) -> Register {
    if (type == Type::f32) {
      const auto result = rounded<float>(rounding_of(form), operation,
                                         std::bit_cast<float>(static_cast<std::uint32_t>(bits))...);
      return std::bit_cast<std::uint32_t>(clamped(form, result));
    }
    return encoded(
        clamped(form, rounded<double>(rounding_of(form), operation, real(bits, type)...)), type);
  });
}

#define COMPUTED(expression) \
  compute(form, a, b, c,     \
          [&](auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto z) { return expression; })

Register product(Form form, Register a, Register b) {
  const unsigned width = width_of(form.type);
  if (!form.has("hi")) return extended(a, form.type) * extended(b, form.type);
  if (width < 64) return extended(a, form.type) * extended(b, form.type) >> width;
  return static_cast<Register>(static_cast<__uint128_t>(integer(a, form.type)) *
                                   static_cast<__uint128_t>(integer(b, form.type)) >>
                               64U);
}

/// The carry may pass from one `asm` statement to the next, so it is kept with the thread.
std::uint32_t& carry() { return own(&Block::carry); }

Wide as_unsigned(Register bits, Type type) {
  return integer(bits, width_of(type) == 64 ? Type::u64 : Type::u32);
}

/// `a + b + carried`, or with a `sign` of -1, `a - b - carried`.
Register sum_with_carry(Form form, Register a, int sign, Register b, std::uint32_t carried) {
  const Wide sum = as_unsigned(a, form.type) + sign * (as_unsigned(b, form.type) + carried);
  if (form.has("cc")) carry() = sum >> width_of(form.type) != 0 ? 1 : 0;
  return static_cast<Register>(sum);
}

Register sign_bits(Type type) {
  return is_pair(type) ? 0x80008000U : Register{1} << (width_of(type) - 1);
}

/// -0 counts as less than +0. Without `.NaN`, a NaN loses against any number.
template <bool wants_larger>
Register extreme(Form form, Register a, Register b) {
  const Type type = form.type;
  if (!is_real(type)) return (integer(a, type) < integer(b, type)) == wants_larger ? b : a;
  return on_halves(type, a, b, 0, [&](Register first, Register second, Register /*unused*/) {
    const double x = real(first, type), y = real(second, type);
    if (form.has("NaN") ? std::isunordered(x, y) : std::isnan(x) && std::isnan(y))
      return encoded(std::nan(""), type);
    if (std::isunordered(x, y)) return std::isnan(x) ? second : first;
    return (x < y || (x == y && std::signbit(x))) == wants_larger ? second : first;
  });
}

template <typename Number>
bool compare(Form form, Number x, Number y) {
  if (form.has("eq")) return x == y;
  if (form.has("ne")) return x < y || x > y;
  if (form.has("lt") || form.has("lo")) return x < y;
  if (form.has("le") || form.has("ls")) return x <= y;
  if (form.has("gt") || form.has("hi")) return x > y;
  if (form.has("ge") || form.has("hs")) return x >= y;
  // The rest, but for `.num`, also hold if there is a NaN.
  if (form.has("equ")) return !(x < y || x > y);
  if (form.has("neu")) return x != y;
  if (form.has("ltu")) return !(x >= y);
  if (form.has("leu")) return !(x > y);
  if (form.has("gtu")) return !(x <= y);
  if (form.has("geu")) return !(x < y);
  return (x <= y || x > y) == form.has("num");
}

bool holds(Form form, Register a, Register b) {
  const Type type = form.source;
  return is_real(type) ? compare(form, real(a, type), real(b, type))
                       : compare(form, integer(a, type), integer(b, type));
}

bool combined(Form form, bool outcome, Register predicate) {
  const bool other = predicate % 2 != 0;
  if (form.has("and")) return outcome && other;
  if (form.has("or")) return outcome || other;
  return form.has("xor") ? outcome != other : outcome;
}

Register integer_to_real(Form form, Register a) {
  Register value = extended(a, form.source);
  const auto convert = [&]<typename Real>(Real /*type*/) {
    return is_signed(form.source)
               ? converted<Real>(rounding_of(form), static_cast<std::int64_t>(value))
               : converted<Real>(rounding_of(form), value);
  };
  if (form.type == Type::f32) return encoded(clamped(form, convert(float{})), Type::f32);
  // Bits that a double would round away leave a mark, so that only the last rounding counts.
  const Wide number = integer(a, form.source);
  if (form.type != Type::f64 && (number >= Wide{1} << 53 || number <= -(Wide{1} << 53)) &&
      value % 4096 != 0)
    value = (value & ~Register{4095}) | 2048U;
  return encoded(clamped(form, convert(double{})), form.type, rounding_of(form));
}

Register real_to_integer(Form form, Register a) {
  const double value = whole(rounding_of(form), real(a, form.source));
  if (form.type == Type::u64) return limited<Register>(value);
  return saturated(limited<std::int64_t>(value), form.type);
}

}  // namespace

INSTRUCTION(add) {
  if (is_real(form.type)) return COMPUTED(x + y);
  if (form.has("cc")) return sum_with_carry(form, a, 1, b, 0);
  return form.has("sat") ? saturated(integer(a, form.type) + integer(b, form.type), form.type)
                         : a + b;
}

INSTRUCTION(sub) {
  if (is_real(form.type)) return COMPUTED(x - y);
  if (form.has("cc")) return sum_with_carry(form, a, -1, b, 0);
  return form.has("sat") ? saturated(integer(a, form.type) - integer(b, form.type), form.type)
                         : a - b;
}

INSTRUCTION(mul) { return is_real(form.type) ? COMPUTED(x * y) : product(form, a, b); }

INSTRUCTION(fma) {
  if (form.type >= Type::f32) return COMPUTED(std::fma(x, y, z));
  return COMPUTED(odd_sum(x * y, z));  // The product of two 16-bit numbers is exact.
}

INSTRUCTION(mad) {
  if (is_real(form.type)) return ptx_fma(form, a, b, c, d);
  return form.has("cc") ? sum_with_carry(form, product(form, a, b), 1, c, 0)
                        : product(form, a, b) + c;
}

INSTRUCTION(addc) { return sum_with_carry(form, a, 1, b, carry()); }
INSTRUCTION(subc) { return sum_with_carry(form, a, -1, b, carry()); }
INSTRUCTION(madc) { return sum_with_carry(form, product(form, a, b), 1, c, carry()); }

INSTRUCTION(div) {
  if (is_real(form.type)) return COMPUTED(x / y);
  const Wide divisor = integer(b, form.type);
  return divisor == 0 ? ~Register{0} : static_cast<Register>(integer(a, form.type) / divisor);
}

INSTRUCTION(rem) {
  const Wide divisor = integer(b, form.type);
  return divisor == 0 ? ~Register{0} : static_cast<Register>(integer(a, form.type) % divisor);
}

INSTRUCTION(abs) {
  if (is_real(form.type)) return a & ~sign_bits(form.type);
  return integer(a, form.type) < 0 ? 0 - a : a;
}

INSTRUCTION(neg) { return is_real(form.type) ? a ^ sign_bits(form.type) : 0 - a; }
INSTRUCTION(min) { return extreme<false>(form, a, b); }
INSTRUCTION(max) { return extreme<true>(form, a, b); }
INSTRUCTION(rcp) { return COMPUTED(1 / x); }
INSTRUCTION(sqrt) { return COMPUTED(std::sqrt(x)); }
INSTRUCTION(rsqrt) { return COMPUTED(1 / std::sqrt(x)); }
INSTRUCTION(sin) { return COMPUTED(std::sin(x)); }
INSTRUCTION(cos) { return COMPUTED(std::cos(x)); }
INSTRUCTION(lg2) { return COMPUTED(std::log2(x)); }
INSTRUCTION(ex2) { return COMPUTED(std::exp2(x)); }
INSTRUCTION(tanh) { return COMPUTED(std::tanh(x)); }

INSTRUCTION(set) {
  const Register truth = is_real(form.type) ? encoded(1, form.type) : ~Register{0};
  return on_halves(form.source, a, b, 0, [&](Register x, Register y, Register /*unused*/) {
    return combined(form, holds(form, x, y), c) ? truth : 0;
  });
}

INSTRUCTION(setp) {
  const bool first = holds(form, a, b);
  const bool second = is_pair(form.source) ? holds(form, a >> 16U, b >> 16U) : !first;
  return Register{combined(form, first, c)} | Register{combined(form, second, c)}
                                                  << second_result_bit;
}

INSTRUCTION(selp) { return c % 2 != 0 ? a : b; }

INSTRUCTION(cvt) {
  if (!is_real(form.source)) {
    if (is_real(form.type)) return integer_to_real(form, a);
    if (form.has("sat")) return saturated(integer(a, form.source), form.type);
    return extended(extended(a, form.source), form.type);
  }
  if (!is_real(form.type)) return real_to_integer(form, a);
  const auto convert = [&](Register bits) {
    double value = real(bits, form.source);
    if (form.has("rni") || form.has("rzi") || form.has("rmi") || form.has("rpi"))
      return encoded(clamped(form, whole(rounding_of(form), value)), form.type);
    return encoded(clamped(form, value), form.type, rounding_of(form));
  };
  return is_pair(form.type) ? convert(a) << 16U | convert(b) : convert(a);
}

}  // namespace gpushim::cpu::kernels::ptx
