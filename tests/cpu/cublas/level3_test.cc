#include <array>

#include "tests/cpu/cublas/functions.hpp"

namespace {

using namespace testing;

struct Types {
  Type in, out, scale;
  cublasComputeType_t compute;
};

Types plain(Type type) { return {type, type, type, CUBLAS_COMPUTE_32F}; }

constexpr std::array<Types, 12> documented{{
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F},
    {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
    {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {CUDA_R_8I, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {CUDA_R_16F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC},
    {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {CUDA_C_8I, CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F},
    {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F},
    {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F},
}};

/// A random batch of products. On a GPU, bytes must be multiplied as TN, aligned to 4.
struct Products {
  Products(const Types& t, int count)
      : is_bytes(real_type(t.in) == CUDA_R_8I),
        op_a(is_bytes ? CUBLAS_OP_T : random_op()),
        op_b(is_bytes ? CUBLAS_OP_N : random_op()),
        alpha(t.scale),
        beta(t.scale),
        a(t.in, general(op_a, m, k, is_bytes ? 12 : 0), count),
        b(t.in, general(op_b, k, n, is_bytes ? 12 : 0), count),
        c(output(t.out, general(m, n), beta, count)) {}

  void check() const {
    c.expect([&](int i) {
      return alpha * (a.made(i).after(op_a) * b.made(i).after(op_b)) + beta * c.made(i);
    });
  }

  std::array<int, 3> sizes = random_product();
  int m = sizes[0], n = sizes[1], k = sizes[2];
  bool is_bytes;
  Op op_a, op_b;
  Scalar alpha, beta;
  Operand a, b, c;
};

void test_gemm(const Function& f, const Types& types) {
  const bool is_batch = f.is("Batched");
  const Products p(types, is_batch ? random_int(0, 3) : 1);
  const auto pass = [&](const Operand& o) {
    return (is_batch && !f.is("Strided") ? Arguments{o.pointers()} : Arguments{o}) +
           (f.is("Ex") ? Arguments{o.type, o.leading} : Arguments{o.leading}) +
           (f.is("Strided") ? Arguments{o.stride} : Arguments());
  };
  f(Arguments{p.op_a, p.op_b, p.m, p.n, p.k, p.alpha} + pass(p.a) + pass(p.b) + Arguments{p.beta} +
    pass(p.c) + (is_batch ? Arguments{p.c.count} : Arguments()) +
    (f.is("Gemm") ? Arguments{types.compute, CUBLAS_GEMM_DEFAULT} : Arguments()));
  p.check();
}

#define ALL_FORMS(name) \
  SDCZ(BOTH, gemm##name), BOTH(Hgemm##name, CUDA_R_16F), BOTH(Cgemm3m##name, CUDA_C_32F)

TEST_CASE("gemm, alone and in batches") {
  each({ALL_FORMS(), BOTH(Zgemm3m, CUDA_C_64F), ALL_FORMS(Batched), ALL_FORMS(StridedBatched),
        SDCZ(XT, gemm)},
       [](const Function& f) { test_gemm(f, plain(f.type)); });
}

/// Of the two overloads, the one that is exported.
template <typename... Parameters>
struct Exported {
  using Pointer = cublasStatus_t (*)(cublasHandle_t, Op, Op, int, int, int, const void*,
                                     Parameters..., cublasComputeType_t, cublasGemmAlgo_t);
};

TEST_CASE("gemm in every documented mix of types") {
  using In = const void*;
  using Ins = const void* const*;
  using Stride = long long;
  const Exported<In, Type, int, In, Type, int, In, void*, Type, int>::Pointer one = cublasGemmEx;
  const Exported<Ins, Type, int, Ins, Type, int, In, void* const*, Type, int, int>::Pointer listed =
      cublasGemmBatchedEx;
  const Exported<In, Type, int, Stride, In, Type, int, Stride, In, void*, Type, int, Stride,
                 int>::Pointer strided = cublasGemmStridedBatchedEx;
  for (const auto& types : documented) {
    CAPTURE(types.in, types.out, types.compute);
    const auto test = [&](const Function& f) { test_gemm(f, types); };
    each({{"GemmEx", types.in, one},
          {"GemmBatchedEx", types.in, listed},
          {"GemmStridedBatchedEx", types.in, strided},
          ONE(GemmEx_64, types.in),
          ONE(GemmBatchedEx_64, types.in),
          ONE(GemmStridedBatchedEx_64, types.in)},
         test);
    if (types.scale == CUDA_R_32F) each({BOTH(SgemmEx, types.in)}, test);
    if (types.scale == CUDA_C_32F) each({BOTH(CgemmEx, types.in), BOTH(Cgemm3mEx, types.in)}, test);
  }
}

#if CUBLAS_VERSION >= 120500
TEST_CASE("gemm in groups") {
  each({SD(BOTH, gemmGroupedBatched), BOTH(GemmGroupedBatchedEx, CUDA_R_16BF)},
       [](const Function& f) {
         const auto types = f.is("Ex") ? documented[2] : plain(f.type);
         const Products p(types, 2), q(types, random_int(0, 3));
         std::vector<std::vector<std::int64_t>> wide;
         std::vector<std::vector<int>> narrow;
         const auto sizes = [&](int first, int second) -> const void* {
           if (f.is("_64"))
             return wide.emplace_back(std::vector<std::int64_t>{first, second}).data();
           return narrow.emplace_back(std::vector{first, second}).data();
         };
         std::vector<std::vector<char>> scalars;
         const auto factors = [&](const Scalar& first, const Scalar& second) -> const void* {
           const int size = types.scale == CUDA_R_64F ? 8 : 4;
           auto& both = scalars.emplace_back(16);
           std::copy_n(static_cast<char*>(first.address), size, both.data());
           std::copy_n(static_cast<char*>(second.address), size, both.data() + size);
           return both.data();
         };
         std::vector<Device<void*>> lists;
         const auto pass = [&](const Operand& first, const Operand& second) {
           std::vector<void*> starts{first.start(0), first.start(1)};
           for (int i = 0; i < second.count; ++i) starts.push_back(second.start(i));
           return Arguments{lists.emplace_back(starts).get()} +
                  (f.is("Ex") ? Arguments{first.type} : Arguments()) +
                  Arguments{sizes(first.leading, second.leading)};
         };
         const std::array op_a{p.op_a, q.op_a}, op_b{p.op_b, q.op_b};
         OK(cublasSetPointerMode(handle(), CUBLAS_POINTER_MODE_HOST));
         f(Arguments{op_a.data(), op_b.data(), sizes(p.m, q.m), sizes(p.n, q.n), sizes(p.k, q.k),
                     factors(p.alpha, q.alpha)} +
           pass(p.a, q.a) + pass(p.b, q.b) + Arguments{factors(p.beta, q.beta)} + pass(p.c, q.c) +
           Arguments{2, sizes(2, q.c.count)} +
           (f.is("Ex") ? Arguments{types.compute} : Arguments()));
         p.check();
         q.check();
       });
}
#endif

TEST_CASE("a batch large enough for all the cores") {
  const Scalar one(CUDA_R_32F, 1), zero(CUDA_R_32F, 0);
  const Operand a(CUDA_R_32F, general(4, 4), 600);
  const auto c = output(CUDA_R_32F, general(4, 4), zero, 600);
  ONE(SgemmStridedBatched,
      CUDA_R_32F)({CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, one, a, a.leading, a.stride, a, a.leading, 0,
                   zero, c, c.leading, c.stride, 600});
  c.expect([&](int i) { return a.made(i) * a.made(0); });
}

TEST_CASE("symm and hemm") {
  each({SDCZ(BOTH, symm), CZ(BOTH, hemm), SDCZ(XT, symm), CZ(XT, hemm)}, [](const Function& f) {
    const auto [order, width] = random_order_and_width();
    const int is_right = random_int(0, 1);
    const int m = is_right != 0 ? width : order, n = is_right != 0 ? order : width;
    const Fill fill = random_fill();
    const Scalar alpha(f.type), beta(f.type);
    const Operand a(f.type, triangle(fill, order)), b(f.type, general(m, n));
    const auto c = output(f.type, general(m, n), beta);
    f({is_right, fill, m, n, alpha, a, a.leading, b, b.leading, beta, c, c.leading});
    const auto whole = a.made().mirrored(fill, f.is("hemm"));
    c.expect(alpha * (is_right != 0 ? b.made() * whole : whole * b.made()) + beta * c.made());
  });
}

void test_update(const Function& f, std::array<int, 2> sizes) {
  const int n = sizes[0], k = sizes[1];
  const bool is_hermitian = f.is("her"), has_b = f.is("2k") || f.is("kx");
  const Op adjoint = is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T,
           op = random_int(0, 1) == 0 ? CUBLAS_OP_N : adjoint;
  const Fill fill = random_fill();
  const Type out = f.is("Ex") ? CUDA_C_32F : f.type, factor = is_hermitian ? real_type(out) : out;
  const Scalar alpha(has_b ? out : factor), beta(factor);
  const Operand a(f.type, general(op, n, k)), b(f.type, general(op, n, k));
  const Operand c(out, triangle(fill, n), 1, [&](int i, int j) {
    return Number(beta) == 0.0 ? NAN : random_number(i == j ? factor : out);
  });
  const auto pass = [&](const Operand& o) {
    return f.is("Ex") ? Arguments{o, o.type, o.leading} : with_leading(o);
  };
  f(Arguments{fill, op, n, k, alpha} + pass(a) + (has_b ? pass(b) : Arguments()) + Arguments{beta} +
    pass(c));
  const auto update =
      alpha * (a.made().after(op) * (has_b ? b : a).made().after(op).after(adjoint));
  const auto sum = (f.is("2k") ? update + update.after(adjoint) : update) + beta * c.made();
  c.expect(sum.mirrored(fill, is_hermitian));
}

TEST_CASE("updates of a triangle") {
  each({SDCZ(BOTH, syrk), SDCZ(BOTH, syr2k), SDCZ(BOTH, syrkx), CZ(BOTH, herk), CZ(BOTH, her2k),
        CZ(BOTH, herkx), BOTH(CsyrkEx, CUDA_C_8I), BOTH(Csyrk3mEx, CUDA_C_32F),
        BOTH(CherkEx, CUDA_C_8I), BOTH(Cherk3mEx, CUDA_C_32F), SDCZ(XT, syrk), SDCZ(XT, syr2k),
        SDCZ(XT, syrkx), CZ(XT, herk), CZ(XT, her2k), CZ(XT, herkx)},
       [](const Function& f) { test_update(f, random_order_and_width()); });
  for (int round = 0; round < 4; ++round)
    test_update(ONE(Zherkx, CUDA_C_64F), {140, random_size()});
}

TEST_CASE("trmm and trsm") {
  each(
      {SDCZ(BOTH, trmm), SDCZ(BOTH, trsm), SDCZ(BOTH, trsmBatched), SDCZ(XT, trmm), SDCZ(XT, trsm)},
      [](const Function& f) {
        const auto sizes = random_order_and_width();
        const int order = sizes[0], count = f.is("Batched") ? random_int(0, 3) : 1;
        const int is_right = random_int(0, 1), is_unit = random_int(0, 1);
        const int m = sizes[is_right], n = sizes[1 - is_right];
        const Fill fill = random_fill();
        const Op op = random_op();
        const Scalar alpha(f.type);
        const Operand a(f.type, triangle(fill, order), count,
                        [&](int i, int j) { return triangular_element(f.type, order, i == j); });
        const Operand b(f.type, general(m, n), count);
        const auto times = [&](int i, const Dense& x) {
          const auto t = a.made(i).with_unit_diagonal(is_unit != 0).after(op);
          return is_right != 0 ? x * t : t * x;
        };
        const Arguments first{is_right, fill, op, is_unit, m, n, alpha};
        if (f.is("trmm")) {
          const auto apart = output(f.type, general(m, n), 0);
          const auto& c = random_int(0, 1) == 0 ? b : apart;
          f(first + with_leading(a) + with_leading(b) + with_leading(c));
          return c.expect(alpha * times(0, b.made()));
        }
        f(first + (f.is("Batched")
                       ? Arguments{a.pointers(), a.leading, b.pointers(), b.leading, count}
                       : with_leading(a) + with_leading(b)));
        b.expect([&](int i) { return b.now(i); });
        for (int i = 0; i < count; ++i)
          check_close(times(i, b.now(i)).values, (alpha * b.made(i)).values, tolerance(f.type));
      });
}

}  // namespace
