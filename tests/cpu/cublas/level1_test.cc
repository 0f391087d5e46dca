#include <array>
#include <cmath>
#include <numeric>

#include "tests/cpu/cublas/functions.hpp"

namespace {

using namespace testing;

#define EX(name) \
  BOTH(name, CUDA_R_16F), BOTH(name, CUDA_R_16BF), BOTH(name, CUDA_R_64F), BOTH(name, CUDA_C_32F)

Type execution(const Function& f) {
  return f.type == CUDA_R_16F || f.type == CUDA_R_16BF ? CUDA_R_32F : f.type;
}

/// The arguments that only the Ex form has.
Arguments ex(const Function& f, const Arguments& more) { return f.is("Ex") ? more : Arguments(); }

Arguments pass(const Function& f, const Operand& x) {
  return Arguments{x} + ex(f, {x.type}) + Arguments{x.leading};
}

Arguments pass(const Function& f, const Scalar& s) { return Arguments{s} + ex(f, {s.type}); }

void expect(const Scalar& actual, Number expected) {
  check_close({actual}, {expected}, tolerance(actual.type));
}

double magnitude(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

TEST_CASE("copy and swap") {
  each({SDCZ(BOTH, copy), SDCZ(BOTH, swap), EX(CopyEx), EX(SwapEx)}, [](const Function& f) {
    const int n = random_size(4200);
    const Operand x(f.type, vector(n)), y(f.type, vector(n));
    f(Arguments{n} + pass(f, x) + pass(f, y));
    y.expect(x.made());
    x.expect(f.is("wap") ? y.made() : x.made());
  });
}

TEST_CASE("axpy") {
  each({SDCZ(BOTH, axpy), EX(AxpyEx)}, [](const Function& f) {
    const int n = random_size(4200);
    const Scalar alpha(execution(f));
    const Operand x(f.type, vector(n)), y(f.type, vector(n));
    f(Arguments{n} + pass(f, alpha) + pass(f, x) + pass(f, y) + ex(f, {execution(f)}));
    y.expect(alpha * x.made() + y.made());
  });
}

TEST_CASE("scal leaves a vector with a negative increment alone") {
  each({SDCZ(BOTH, scal), BOTH(Csscal, CUDA_C_32F), BOTH(Zdscal, CUDA_C_64F), EX(ScalEx)},
       [](const Function& f) {
         const int n = random_size(4200);
         const Scalar alpha(f.is("Css") || f.is("Zds") ? real_type(f.type) : execution(f));
         const Operand x(f.type, vector(n));
         f(Arguments{n} + pass(f, alpha) + pass(f, x) + ex(f, {execution(f)}));
         x.expect(x.leading > 0 ? alpha * x.made() : x.made());
       });
}

TEST_CASE("dot") {
  each({SD(BOTH, dot), CZ(BOTH, dotu), CZ(BOTH, dotc), EX(DotEx), EX(DotcEx)},
       [](const Function& f) {
         const int n = random_size(4200);
         const Operand x(f.type, vector(n)), y(f.type, vector(n));
         const Scalar result(f.type, NAN);
         f(Arguments{n} + pass(f, x) + pass(f, y) + pass(f, result) + ex(f, {execution(f)}));
         expect(result, (x.made().after(f.is("otc") ? CUBLAS_OP_C : CUBLAS_OP_T) * y.made())(0, 0));
       });
}

TEST_CASE("nrm2 and asum") {
  each({SD(BOTH, nrm2), BOTH(Scnrm2, CUDA_C_32F), BOTH(Dznrm2, CUDA_C_64F), EX(Nrm2Ex),
        SD(BOTH, asum), BOTH(Scasum, CUDA_C_32F), BOTH(Dzasum, CUDA_C_64F), EX(AsumEx)},
       [](const Function& f) {
         const int n = random_size(4200);
         const Operand x(f.type, vector(n));
         const Scalar result(real_type(f.type), NAN);
         f(Arguments{n} + pass(f, x) + pass(f, result) + ex(f, {real_type(execution(f))}));
         double sum = 0;
         for (const auto value : x.made().values)
           sum += f.is("rm2") ? norm(value) : magnitude(value);
         expect(result, x.leading < 0 ? 0 : f.is("rm2") ? std::sqrt(sum) : sum);
       });
}

/// Every length up to 4,200, and some that several threads share.
std::vector<int> every_length() {
  std::vector<int> lengths(4200);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {65'535, 70'001, 131'072, 200'003});
  return lengths;
}

TEST_CASE("sums of small integers are exact at every length") {
  const auto lengths = every_length();
  for (const Function& f : {SD(ONE, asum), ONE(Scasum, CUDA_C_32F), ONE(Dzasum, CUDA_C_64F),
                            ONE(AsumEx, CUDA_C_32F), SD(ONE, dot), CZ(ONE, dotu), CZ(ONE, dotc),
                            SD(ONE, nrm2), ONE(Scnrm2, CUDA_C_32F), ONE(Dznrm2, CUDA_C_64F)}) {
    const auto element = [&](int i, int = 0) {
      return is_complex(f.type) ? Number(2 * i % 7 + 1, (2 * i + 1) % 7 + 1) : i % 7 + 1;
    };
    const Operand x(f.type, vector(lengths.back(), 1), 1, element);
    const Scalar result(f.is("dot") ? f.type : real_type(f.type), NAN);
    Number sum;
    int summed = 0;
    std::vector<int> wrong;
    for (const int n : lengths) {
      for (; summed < n; ++summed) {
        const Number z = element(summed);
        sum += f.is("sum") ? magnitude(z) : f.is("dotu") ? z * z : norm(z);
      }
      f(Arguments{n} + pass(f, x) + (f.is("dot") ? pass(f, x) : Arguments()) + pass(f, result) +
        ex(f, {result.type}));
      const Number expected = f.is("rm2") ? std::sqrt(sum) : sum;
      const double error = std::abs(Number(result) - expected);
      if (!(error <= (f.is("rm2") ? 1e-6 * expected.real() : 0))) wrong.push_back(n);
    }
    INFO(f.name << ", first at " << (wrong.empty() ? 0 : wrong[0]));
    CHECK(wrong.size() == 0);
  }
}

TEST_CASE("vectors that several threads share may have any increment") {
  for (const auto& [x_step, y_step] : {std::pair{1, 1}, {2, -1}, {-2, 3}, {-1, -2}}) {
    constexpr int n = 100'003;
    const Operand x(CUDA_R_64F, vector(n, x_step)), y(CUDA_R_64F, vector(n, y_step));
    const Scalar alpha(CUDA_R_64F, 0.5), result(CUDA_R_64F, NAN);
    ONE(Ddot, CUDA_R_64F)({n, x, x_step, y, y_step, result});
    expect(result, (x.made().after(CUBLAS_OP_T) * y.made())(0, 0));
    ONE(Daxpy, CUDA_R_64F)({n, alpha, x, x_step, y, y_step});
    y.expect(alpha * x.made() + y.made());
  }
}

#define EXTREME(name)                                                                 \
  BOTH(Is##name, CUDA_R_32F), BOTH(Id##name, CUDA_R_64F), BOTH(Ic##name, CUDA_C_32F), \
      BOTH(Iz##name, CUDA_C_64F)

TEST_CASE("amax and amin give the first of equals, counted from 1") {
  each({EXTREME(amax), EXTREME(amin), EX(IamaxEx), EX(IaminEx)}, [](const Function& f) {
    const int n = random_size(470) * 9;
    const Operand x(f.type, vector(n, random_int(-1, 2)), 1,
                    [](int, int) { return Number(random_int(-9, 9), random_int(-2, 2)); });
    const Scalar position(CUDA_R_32I, -1);
    f(Arguments{n} + pass(f, x) + Arguments{position});
    const auto values = x.made();
    int best = 0;
    for (int i = 0; i < n; ++i) {
      const double excess = magnitude(values(i, 0)) - magnitude(values(best, 0));
      if (f.is("max") ? excess > 0 : excess < 0) best = i;
    }
    expect(position, n == 0 || x.leading < 0 ? 0 : best + 1);
  });
}

TEST_CASE("rot") {
  each({SDCZ(BOTH, rot), BOTH(Csrot, CUDA_C_32F), BOTH(Zdrot, CUDA_C_64F), EX(RotEx)},
       [](const Function& f) {
         const int n = random_size(4200);
         const Operand x(f.type, vector(n)), y(f.type, vector(n));
         const Scalar c(real_type(f.type)),
             s(f.is("Csr") || f.is("Zdr") ? real_type(f.type) : f.type);
         f(Arguments{n} + pass(f, x) + pass(f, y) + Arguments{c} + pass(f, s) +
           ex(f, {execution(f)}));
         x.expect(c * x.made() + s * y.made());
         y.expect(c * y.made() + -conj(Number(s)) * x.made());
       });
}

TEST_CASE("rotg makes the rotation that clears b") {
  each({SDCZ(ONE, rotg), ONE(RotgEx, CUDA_R_16F), ONE(RotgEx, CUDA_C_64F)}, [](const Function& f) {
    const Scalar a(f.type), b(f.type), c(real_type(f.type), NAN), s(f.type, NAN);
    const Number first = a, second = b;
    f(Arguments{a} + pass(f, b) + Arguments{c} + pass(f, s) + ex(f, {execution(f)}));
    const Number cosine = c, sine = s;
    check_close({cosine * first + sine * second, cosine * second - conj(sine) * first,
                 norm(cosine) + norm(sine)},
                {a, 0, 1}, tolerance(f.type));
  });
}

/// H, from the flag and the elements that it says are stored.
Dense modified_rotation(const Dense& p) {
  const double flag = p(0, 0).real();
  const std::array<Number, 4> h = flag == -1  ? std::array{p(1, 0), p(2, 0), p(3, 0), p(4, 0)}
                                  : flag == 0 ? std::array<Number, 4>{1, p(2, 0), p(3, 0), 1}
                                  : flag == 1 ? std::array<Number, 4>{p(1, 0), -1, 1, p(4, 0)}
                                              : std::array<Number, 4>{1, 0, 0, 1};
  return {2, 2, [&](int i, int j) { return h[i + 2 * j]; }};
}

TEST_CASE("rotm") {
  each({SD(BOTH, rotm)}, [](const Function& f) {
    const int n = random_size(4200);
    const Operand x(f.type, vector(n)), y(f.type, vector(n));
    const Operand p(f.type, vector(5, 1), 1,
                    [](int i, int) { return i == 0 ? random_int(-2, 1) : random_real(); });
    OK(cublasSetPointerMode(handle(), CUBLAS_POINTER_MODE_DEVICE));
    f({n, x, x.leading, y, y.leading, p});
    const auto h = modified_rotation(p.made());
    x.expect(h(0, 0) * x.made() + h(0, 1) * y.made());
    y.expect(h(1, 0) * x.made() + h(1, 1) * y.made());
  });
}

TEST_CASE("rotmg makes the rotation that clears y, and keeps the weighted norm") {
  each({SD(ONE, rotmg)}, [](const Function& f) {
    const Scalar d1(f.type, random_real(0.5, 2)), d2(f.type, random_real(0.5, 2));
    const Scalar x(f.type, random_real(0.1, 1)), y(f.type, random_real());
    const Operand p(f.type, vector(5, 1));
    const Number first = x, second = y,
                 weighted = Number(d1) * first * first + Number(d2) * second * second;
    OK(cublasSetPointerMode(handle(), CUBLAS_POINTER_MODE_DEVICE));
    f({d1, d2, x, y, p});
    const auto h = modified_rotation(p.now());
    check_close({h(0, 0) * first + h(0, 1) * second, h(1, 0) * first + h(1, 1) * second, weighted},
                {x, 0, Number(d1) * Number(x) * Number(x)}, tolerance(f.type));
  });
}

TEST_CASE("scaling by 0 keeps a NaN") {
  const Device<float> x({NAN, 2});
  const float zero = 0;
  OK(cublasSscal(handle(), 2, &zero, x, 1));
  check_close(widen(x.read()), {NAN, 0}, 0);
}

TEST_CASE("odd arguments end, and give no wrong result", "[cpu]") {
  double d1 = INFINITY, d2 = 1, x1 = 1, y1 = 1;
  std::array<double, 5> parameters{};
  OK(cublasDrotmg(handle(), &d1, &d2, &x1, &y1, parameters.data()));
  CHECK(std::isnan(x1));

  const Operand x(CUDA_R_16F, vector(3, 1)), y(CUDA_R_16F, vector(1, 1));
  const Scalar one(CUDA_R_32F, 1);
  ONE(AxpyEx, x.type)({3, one, one.type, x, x.type, 1, y, y.type, 0, CUDA_R_32F});
  y.expect(y.made() + Dense(1, 3, [](int, int) { return 1; }) * x.made());
  REFUSED(CUBLAS_STATUS_NOT_SUPPORTED, ONE(Scopy, x.type).status({3, x, -1100000000, y, 1}));
}

}  // namespace
