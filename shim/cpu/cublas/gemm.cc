// The general product in all its forms: plain, batched, strided, grouped, and of mixed types.
#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/cublas/arguments.hpp"
#include "shim/cpu/cublas/batch.hpp"
#include "shim/cpu/cublas/mixed.hpp"
#include "shim/cpu/cublas/xt.hpp"

namespace gpushim::cpu::cublas {
namespace {

using Compute = cublasComputeType_t;
using Algorithm = cublasGemmAlgo_t;

struct Shape {
  Op op_a, op_b;
  Index m, n, k, lda, ldb, ldc;

  [[nodiscard]] Operand a(const void* start, Type type) const {
    return op_a == CUBLAS_OP_N ? Operand{start, type, m, k, lda} : Operand{start, type, k, m, lda};
  }
  [[nodiscard]] Operand b(const void* start, Type type) const {
    return op_b == CUBLAS_OP_N ? Operand{start, type, k, n, ldb} : Operand{start, type, n, k, ldb};
  }

  /// Checks it all, and says whether there is anything to do.
  [[nodiscard]] bool has_work(Handle handle) const {
    cublas::has_work(handle, m, n, k);
    checked(op_a);
    checked(op_b);
    leading(lda, op_a == CUBLAS_OP_N ? m : k);
    leading(ldb, op_b == CUBLAS_OP_N ? k : n);
    leading(ldc, m);
    return m > 0 && n > 0;
  }
};

template <typename T>
void multiply(const Shape& s, T alpha, const T* a, const T* b, T beta, T* c) {
  // With alpha 0, A and B are not read, and may be null.
  const Index k = alpha == T() ? 0 : s.k;
  if (k > 0) require_data(a, b);
  require_data(c);
  blas::gemm(checked(s.op_a), checked(s.op_b), s.m, s.n, k, alpha, a, s.lda, b, s.ldb, beta, c,
             s.ldc);
}

template <typename T>
void gemm(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha, const T* a,
          Index lda, const T* b, Index ldb, const T* beta, T* c, Index ldc) {
  const Shape shape{op_a, op_b, m, n, k, lda, ldb, ldc};
  if (shape.has_work(handle)) multiply(shape, at(alpha), a, b, at(beta), c);
}

/// One operand of each product of a batch.
struct Matrices {
  Type type;
  const void* const* pointers;
  const void* start = nullptr;
  Index stride = 0;

  const void* operator[](Index i) const {
    if (pointers != nullptr) return pointers[i];
    return start != nullptr ? static_cast<const char*>(start) + i * stride * size_of(type)
                            : nullptr;
  }
};

template <typename T>
Matrices listed(T* const* pointers) {
  return {type_of<std::remove_const_t<T>>, reinterpret_cast<const void* const*>(pointers)};
}

void multiply_batch(Handle handle, const Shape& shape, const void* alpha, const Matrices& a,
                    const Matrices& b, const void* beta, const Matrices& c, Index count,
                    Compute compute) {
  const bool has_any = has_work(handle, count), is_needed = shape.has_work(handle);
  const Type scale = scale_type(compute, a.type, b.type, c.type);
  if (!has_any || !is_needed) return;
  with_type(widened(scale), [&]<typename T>(T) {
    const T of_product = load_scalar<T>(alpha, scale), of_c = load_scalar<T>(beta, scale);
    // Products that share their output must not race for it.
    const bool shares_out = is_shared_out(count, blas::is_serial<T>(shape.m, shape.n, shape.k)) &&
                            (c.pointers != nullptr || c.stride != 0);
    const double work = static_cast<double>(shape.m * shape.n) * static_cast<double>(shape.k);
    for_batch(count, shares_out, work, [&](Index i) {
      const Widened<T> left(shape.a(a[i], a.type), of_product != T());
      const Widened<T> right(shape.b(b[i], b.type), of_product != T());
      const Widened<T> out({c[i], c.type, shape.m, shape.n, shape.ldc}, of_c != T());
      const Shape wide{shape.op_a, shape.op_b,   shape.m,       shape.n,
                       shape.k,    left.leading, right.leading, out.leading};
      multiply(wide, of_product, left.start, right.start, of_c, out.start);
      out.commit();
    });
  });
}

template <typename T>
constexpr Compute compute_of = std::is_same_v<T, Half>                        ? CUBLAS_COMPUTE_16F
                               : std::is_same_v<T, S> || std::is_same_v<T, C> ? CUBLAS_COMPUTE_32F
                                                                              : CUBLAS_COMPUTE_64F;

void strided_ex(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const void* alpha,
                const void* a, Type a_type, Index lda, Index a_stride, const void* b, Type b_type,
                Index ldb, Index b_stride, const void* beta, void* c, Type c_type, Index ldc,
                Index c_stride, Index count, Compute compute, Algorithm /*any*/) {
  multiply_batch(handle, {op_a, op_b, m, n, k, lda, ldb, ldc}, alpha,
                 {a_type, nullptr, a, a_stride}, {b_type, nullptr, b, b_stride}, beta,
                 {c_type, nullptr, c, c_stride}, count, compute);
}

void batched_ex(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const void* alpha,
                const void* const* a, Type a_type, Index lda, const void* const* b, Type b_type,
                Index ldb, const void* beta, void* const* c, Type c_type, Index ldc, Index count,
                Compute compute, Algorithm /*any*/) {
  multiply_batch(handle, {op_a, op_b, m, n, k, lda, ldb, ldc}, alpha, {a_type, a}, {b_type, b},
                 beta, {c_type, c}, count, compute);
}

void gemm_ex(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const void* alpha,
             const void* a, Type a_type, Index lda, const void* b, Type b_type, Index ldb,
             const void* beta, void* c, Type c_type, Index ldc, Compute compute,
             Algorithm algorithm) {
  batched_ex(handle, op_a, op_b, m, n, k, alpha, &a, a_type, lda, &b, b_type, ldb, beta, &c, c_type,
             ldc, 1, compute, algorithm);
}

/// cublasSgemmEx and cublasCgemmEx.
template <typename T>
void scaled_by(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha,
               const void* a, Type a_type, Index lda, const void* b, Type b_type, Index ldb,
               const T* beta, void* c, Type c_type, Index ldc) {
  require_support(widened(c_type) == type_of<T>, "the type of C does not go with the scalars'");
  gemm_ex(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
          CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

template <typename T>
void batched(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha,
             const T* const* a, Index lda, const T* const* b, Index ldb, const T* beta, T* const* c,
             Index ldc, Index count) {
  multiply_batch(handle, {op_a, op_b, m, n, k, lda, ldb, ldc}, alpha, listed(a), listed(b), beta,
                 listed(c), count, compute_of<T>);
}

void hgemm(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const Half* alpha,
           const Half* a, Index lda, const Half* b, Index ldb, const Half* beta, Half* c,
           Index ldc) {
  batched(handle, op_a, op_b, m, n, k, alpha, &a, lda, &b, ldb, beta, &c, ldc, 1);
}

template <typename T>
void strided(Handle handle, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha, const T* a,
             Index lda, Index a_stride, const T* b, Index ldb, Index b_stride, const T* beta, T* c,
             Index ldc, Index c_stride, Index count) {
  strided_ex(handle, op_a, op_b, m, n, k, alpha, a, type_of<T>, lda, a_stride, b, type_of<T>, ldb,
             b_stride, beta, c, type_of<T>, ldc, c_stride, count, compute_of<T>,
             CUBLAS_GEMM_DEFAULT);
}

template <typename Size>
void grouped_ex(Handle handle, const Op* op_a, const Op* op_b, const Size* m, const Size* n,
                const Size* k, const void* alphas, const void* const* a, Type a_type,
                const Size* lda, const void* const* b, Type b_type, const Size* ldb,
                const void* betas, void* const* c, Type c_type, const Size* ldc, Index groups,
                const Size* counts, Compute compute) {
  if (!has_work(handle, groups)) return;
  require_data(op_a, op_b, m, n, k, alphas, a, lda, b, ldb, betas, c, ldc, counts);
  const auto shape = [&](Index g) {
    return Shape{op_a[g], op_b[g], m[g], n[g], k[g], lda[g], ldb[g], ldc[g]};
  };
  // A bad group must be found before any result is written.
  for (Index g = 0; g < groups; ++g) {
    std::ignore = shape(g).has_work(handle);
    has_work(handle, counts[g]);
  }
  const Index size = size_of(scale_type(compute, a_type, b_type, c_type));
  for (Index g = 0, first = 0; g < groups; first += counts[g++]) {
    multiply_batch(handle, shape(g), static_cast<const char*>(alphas) + g * size,
                   {a_type, a + first}, {b_type, b + first},
                   static_cast<const char*>(betas) + g * size, {c_type, c + first}, counts[g],
                   compute);
  }
}

template <typename T, typename Size>
void grouped(Handle handle, const Op* op_a, const Op* op_b, const Size* m, const Size* n,
             const Size* k, const T* alphas, const T* const* a, const Size* lda, const T* const* b,
             const Size* ldb, const T* betas, T* const* c, const Size* ldc, Index groups,
             const Size* counts) {
  grouped_ex(handle, op_a, op_b, m, n, k, alphas, listed(a).pointers, type_of<T>, lda,
             listed(b).pointers, type_of<T>, ldb, betas, reinterpret_cast<void* const*>(c),
             type_of<T>, ldc, groups, counts, compute_of<T>);
}

// The headers overload these three for C++.
using GemmEx = cublasStatus_t(Handle, Op, Op, int, int, int, const void*, const void*, Type, int,
                              const void*, Type, int, const void*, void*, Type, int, Compute,
                              Algorithm);
using BatchedEx = cublasStatus_t(Handle, Op, Op, int, int, int, const void*, const void* const*,
                                 Type, int, const void* const*, Type, int, const void*,
                                 void* const*, Type, int, int, Compute, Algorithm);
using StridedEx = cublasStatus_t(Handle, Op, Op, int, int, int, const void*, const void*, Type, int,
                                 long long, const void*, Type, int, long long, const void*, void*,
                                 Type, int, long long, int, Compute, Algorithm);

// The 3m forms may save a multiplication, and need not.
constexpr auto rows = std::to_array<Row>({
    SDCZ(WITH_64, gemm, gemm),
    XT_SDCZ(gemm, gemm),
    CZ(WITH_64, gemm3m, gemm),
    WITH_64(cublasHgemm, hgemm),
    SDCZ(WITH_64, gemmBatched, batched),
    WITH_64(cublasHgemmBatched, batched<Half>),
    WITH_64(cublasCgemm3mBatched, batched<C>),
    SDCZ(WITH_64, gemmStridedBatched, strided),
    WITH_64(cublasHgemmStridedBatched, strided<Half>),
    WITH_64(cublasCgemm3mStridedBatched, strided<C>),
    WITH_64(cublasSgemmEx, scaled_by<S>),
    WITH_64(cublasCgemmEx, scaled_by<C>),
    WITH_64(cublasCgemm3mEx, scaled_by<C>),
    ROW_OVERLOAD(cublasGemmEx, GemmEx, gemm_ex),
    ROW(cublasGemmEx_64, gemm_ex),
    ROW_OVERLOAD(cublasGemmBatchedEx, BatchedEx, batched_ex),
    ROW(cublasGemmBatchedEx_64, batched_ex),
    ROW_OVERLOAD(cublasGemmStridedBatchedEx, StridedEx, strided_ex),
    ROW(cublasGemmStridedBatchedEx_64, strided_ex),
#if CUBLAS_VERSION >= 120500
    SD(ROW, gemmGroupedBatched, grouped, int),
    SD(ROW, gemmGroupedBatched_64, grouped, Index),
    ROW(cublasGemmGroupedBatchedEx, grouped_ex<int>),
    ROW(cublasGemmGroupedBatchedEx_64, grouped_ex<Index>),
#endif
});

}  // namespace

Rows gemm_rows() { return rows; }

}  // namespace gpushim::cpu::cublas
