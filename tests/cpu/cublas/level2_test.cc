#include <cuda_runtime.h>

#include "tests/cpu/cublas/functions.hpp"

namespace {

using namespace testing;

/// The name says how the matrix is kept: in a band, packed, or whole.
Layout layout_for(const Function& f, Fill fill, int n, int k) {
  const char storage = f.name[2];
  return storage == 'b' ? band(fill, n, k) : storage == 'p' ? packed(fill, n) : triangle(fill, n);
}

Arguments band_width(const Function& f, int k) {
  return f.name[2] == 'b' ? Arguments{k} : Arguments();
}

/// How many diagonals a band has on one side.
int random_width(int most) { return is_large_round ? random_size(70) : random_int(0, most); }

TEST_CASE("gemv and gbmv") {
  each({SDCZ(BOTH, gemv), SDCZ(BOTH, gbmv)}, [](const Function& f) {
    const auto [m, n] = random_shape();
    const int below = random_width(3), above = random_width(3);
    const Op op = random_op();
    const Scalar alpha(f.type), beta(f.type);
    const Operand a(f.type, f.is("gb") ? band(m, n, below, above) : general(m, n));
    const Operand x(f.type, vector(op == CUBLAS_OP_N ? n : m));
    const auto y = output(f.type, vector(op == CUBLAS_OP_N ? m : n), beta);
    f(Arguments{op, m, n} + (f.is("gb") ? Arguments{below, above} : Arguments()) +
      Arguments{alpha, a, a.leading, x, x.leading, beta, y, y.leading});
    y.expect(m * n == 0 ? y.made() : alpha * (a.made().after(op) * x.made()) + beta * y.made());
  });
}

#define MIXED(name)                                                                       \
  BOTH(HSH##name, CUDA_R_16F), BOTH(HSS##name, CUDA_R_16F), BOTH(TST##name, CUDA_R_16BF), \
      BOTH(TSS##name, CUDA_R_16BF)

TEST_CASE("gemv in batches") {
  each({SDCZ(BOTH, gemvBatched), SDCZ(BOTH, gemvStridedBatched), MIXED(gemvBatched),
        MIXED(gemvStridedBatched)},
       [](const Function& f) {
         const int m = random_int(1, 9), n = random_int(1, 9), count = random_int(0, 3);
         const Op op = random_op();
         const Type scale = f.name[1] == 'S' ? CUDA_R_32F : f.type;
         const Scalar alpha(scale), beta(scale);
         const Operand a(f.type, general(op, m, n), count), x(f.type, vector(n), count);
         const auto y = output(f.is("SSg") ? CUDA_R_32F : f.type, vector(m), beta, count);
         const auto pass = [&](const Operand& o) {
           return f.is("Strided") ? Arguments{o, o.leading, o.stride}
                                  : Arguments{o.pointers(), o.leading};
         };
         f(Arguments{op, a.layout.rows, a.layout.columns, alpha} + pass(a) + pass(x) +
           Arguments{beta} + pass(y) + Arguments{count});
         y.expect(
             [&](int i) { return alpha * (a.made(i).after(op) * x.made(i)) + beta * y.made(i); });
       });
}

TEST_CASE("symmetric and Hermitian products") {
  each({SDCZ(BOTH, symv), SD(BOTH, sbmv), SD(BOTH, spmv), CZ(BOTH, hemv), CZ(BOTH, hbmv),
        CZ(BOTH, hpmv)},
       [](const Function& f) {
         const int n = random_size(520), k = random_width(4);
         const Fill fill = random_fill();
         const Scalar alpha(f.type), beta(f.type);
         const Operand a(f.type, layout_for(f, fill, n, k)), x(f.type, vector(n));
         const auto y = output(f.type, vector(n), beta);
         f(Arguments{fill, n} + band_width(f, k) + Arguments{alpha} + with_leading(a) +
           Arguments{x, x.leading, beta, y, y.leading});
         y.expect(alpha * (a.made().mirrored(fill, f.name[1] == 'h') * x.made()) + beta * y.made());
       });
}

TEST_CASE("symmetric and Hermitian products that several threads share") {
  for (const Function& f : {SD(ONE, symv), CZ(ONE, hemv)}) {
    for (const Fill fill : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
      INFO(f.name << ", fill " << fill);
      constexpr int n = 411;
      const Scalar alpha(f.type, random_number(f.type)), beta(f.type);
      const Operand a(f.type, triangle(fill, n)), x(f.type, vector(n, 1));
      const auto y = output(f.type, vector(n, 1), beta);
      f({fill, n, alpha, a, a.leading, x, 1, beta, y, 1});
      y.expect(alpha * (a.made().mirrored(fill, true) * x.made()) + beta * y.made());
    }
  }
}

TEST_CASE("triangular products and solves") {
  each({SDCZ(BOTH, trmv), SDCZ(BOTH, tbmv), SDCZ(BOTH, tpmv), SDCZ(BOTH, trsv), SDCZ(BOTH, tbsv),
        SDCZ(BOTH, tpsv)},
       [](const Function& f) {
         const int n = random_size(520), k = random_width(4), is_unit = random_int(0, 1);
         const Fill fill = random_fill();
         const Op op = random_op();
         const Operand a(f.type, layout_for(f, fill, n, k), 1,
                         [&](int i, int j) { return triangular_element(f.type, n, i == j); });
         const Operand x(f.type, vector(n));
         f(Arguments{fill, op, is_unit, n} + band_width(f, k) + with_leading(a) +
           Arguments{x, x.leading});
         const auto matrix = a.made().with_unit_diagonal(is_unit != 0).after(op);
         x.expect(f.is("sv") ? x.now() : matrix * x.made());
         if (f.is("sv")) check_close((matrix * x.now()).values, x.made().values, tolerance(f.type));
       });
}

TEST_CASE("ger") {
  each({SD(BOTH, ger), CZ(BOTH, geru), CZ(BOTH, gerc)}, [](const Function& f) {
    const auto [m, n] = random_shape();
    const Scalar alpha(f.type);
    const Operand a(f.type, general(m, n)), x(f.type, vector(m)), y(f.type, vector(n));
    f({m, n, alpha, x, x.leading, y, y.leading, a, a.leading});
    a.expect(alpha * (x.made() * y.made().after(f.is("gerc") ? CUBLAS_OP_C : CUBLAS_OP_T)) +
             a.made());
  });
}

TEST_CASE("symmetric and Hermitian updates") {
  each({SDCZ(BOTH, syr), SD(BOTH, spr), CZ(BOTH, her), CZ(BOTH, hpr), SDCZ(BOTH, syr2),
        SD(BOTH, spr2), CZ(BOTH, her2), CZ(BOTH, hpr2)},
       [](const Function& f) {
         const int n = random_size(300);
         const bool is_hermitian = f.name[1] == 'h', has_two = f.is("r2");
         const Op adjoint = is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
         const Fill fill = random_fill();
         const Scalar alpha(is_hermitian && !has_two ? real_type(f.type) : f.type);
         const Operand a(f.type, layout_for(f, fill, n, 0), 1, [&](int i, int j) {
           return random_number(i == j && is_hermitian ? real_type(f.type) : f.type);
         });
         const Operand x(f.type, vector(n)), y(f.type, vector(n));
         f(Arguments{fill, n, alpha, x, x.leading} + (has_two ? with_leading(y) : Arguments()) +
           with_leading(a));
         const auto update = alpha * (x.made() * (has_two ? y : x).made().after(adjoint));
         a.expect(a.made() + (has_two ? update + update.after(adjoint) : update));
       });
}

TEST_CASE("vectors longer than OpenBLAS's buffer") {
  constexpr int n = 18'000'000;
  double *band = nullptr, *x = nullptr;
  OK(cudaMallocManaged(&band, n * sizeof(double)));
  OK(cudaMallocManaged(&x, n * sizeof(double)));
  std::fill_n(band, n, 2.0);
  std::fill_n(x, n, 3.0);
  x[0] = 5;
  const double one = 1;
  const Device<double> ten(std::vector{10.0});
  OK(cublasDtbmv(handle(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, 0, band, 1,
                 x, 1));
  OK(cublasDger(handle(), n, 1, &one, x, -1, ten, 1, band, n));
  OK(cudaDeviceSynchronize());
  CHECK((band[0] == 62 && band[n - 2] == 62 && band[n - 1] == 102));
  OK(cublasDgemv(handle(), CUBLAS_OP_T, n, 1, &one, band, n, x, -1, &one, ten, 1));
  CHECK(ten.read()[0] == 10 + 62.0 * 6 * (n - 1) + 102 * 10);
  OK(cudaFree(band));
  OK(cudaFree(x));
}

}  // namespace
