// Level 2, but for band matrices. Where T is complex, "self-adjoint" is Hermitian; where it is
// real, symmetric.
#include <vector>

#include "shim/cpu/blas/vectors.hpp"
#include "shim/cpu/cublas/arguments.hpp"
#include "shim/cpu/cublas/batch.hpp"
#include "shim/cpu/cublas/mixed.hpp"
#include "shim/cpu/slack.hpp"

namespace gpushim::cpu::cublas {
namespace {

constexpr auto columns = CblasColMajor;

#define SELF_ADJOINT(T, real, complex) \
  blas::pick<T>(cblas_s##real, cblas_d##real, cblas_c##complex, cblas_z##complex)

/// For y = alpha A x + beta y: checks the pointers that will be used, and with beta 0 clears y, as
/// some of OpenBLAS's releases would keep its NaNs.
template <typename T>
void prepare_product(const T* alpha, const void* a, const void* x, const T* beta, T* y, Index count,
                     Index incy) {
  if (at(alpha) != T()) require_data(a, x);
  require_data(beta, y);
  if (*beta != T()) return;
  for (Index i = 0; i < count; ++i) y[i * std::abs(incy)] = T();
}

template <typename T>
void gemv(Handle handle, Op op, Index m, Index n, const T* alpha, const T* a, Index lda, const T* x,
          Index incx, const T* beta, T* y, Index incy) {
  const bool is_needed = has_work(handle, m, n);
  const auto trans = checked(op);
  const auto [inputs, outputs] = op == CUBLAS_OP_N ? std::pair(n, m) : std::pair(m, n);
  const auto ld = leading(lda, m), dx = increment(incx, inputs), dy = increment(incy, outputs);
  if (!is_needed) return;
  prepare_product(alpha, a, x, beta, y, outputs, dy);
  // OpenBLAS may read a stride too far; see slack.hpp.
  std::vector<T, SlackAllocator<T>> packed(dx == 1 || *alpha == T() ? 0 : inputs);
  for (Index i = 0; i < std::ssize(packed); ++i) packed[i] = Vector(x, inputs, dx)[i];
  blas::gemv(trans, m, n, *alpha, a, ld, packed.empty() ? x : packed.data(), 1, *beta, y, dy);
}

/// `storage` is what says how A is kept: its leading dimension, or nothing for a packed one.
template <typename T, typename... Storage>
void self_adjoint_product(auto function, Handle handle, Fill fill, Index n, const T* alpha,
                          const T* a, const T* x, Index incx, const T* beta, T* y, Index incy,
                          Storage... storage) {
  const bool is_needed = has_work(handle, n);
  const auto uplo = checked(fill);
  const auto dx = increment(incx, n), dy = increment(incy, n);
  if (!is_needed) return;
  prepare_product(alpha, a, x, beta, y, n, dy);
  function(columns, uplo, narrow(n), scalar(*alpha), a, storage..., x, dx, scalar(*beta), y, dy);
}

template <typename T>
void hemv(Handle handle, Fill fill, Index n, const T* alpha, const T* a, Index lda, const T* x,
          Index incx, const T* beta, T* y, Index incy) {
  const auto product = [&](auto /*order*/, CBLAS_UPLO uplo, auto... /*rest*/) {
    blas::hemv(uplo, n, *alpha, a, lda, x, increment(incx, n), *beta, y, increment(incy, n));
  };
  self_adjoint_product(product, handle, fill, n, alpha, a, x, incx, beta, y, incy, leading(lda, n));
}

template <typename T>
void hpmv(Handle handle, Fill fill, Index n, const T* alpha, const T* a, const T* x, Index incx,
          const T* beta, T* y, Index incy) {
  self_adjoint_product(SELF_ADJOINT(T, spmv, hpmv), handle, fill, n, alpha, a, x, incx, beta, y,
                       incy);
}

/// BLAS has no complex symmetric forms at this level, so these two are loops.
template <typename T>
void symv(Handle handle, Fill fill, Index n, const T* alpha, const T* a, Index lda, const T* x,
          Index incx, const T* beta, T* y, Index incy) {
  const auto product = [&](auto /*order*/, CBLAS_UPLO uplo, auto... /*rest*/) {
    const Vector ys(y, n, incy);
    for (Index i = 0; i < n; ++i) ys[i] *= *beta;
    if (*alpha == T()) return;
    const Vector xs(x, n, incx);
    for (Index j = 0; j < n; ++j) {
      const T scaled = *alpha * xs[j];
      T sum{};
      for (auto [i, end] = triangle_rows(uplo, n, j); i < end; ++i) {
        sum += a[i + j * lda] * xs[i];
        if (i != j) ys[i] += a[i + j * lda] * scaled;
      }
      ys[j] += *alpha * sum;
    }
  };
  self_adjoint_product(product, handle, fill, n, alpha, a, x, incx, beta, y, incy, leading(lda, n));
}

template <typename T>
void syr2(Handle handle, Fill fill, Index n, const T* alpha, const T* x, Index incx, const T* y,
          Index incy, T* a, Index lda) {
  const bool is_needed = has_work(handle, n);
  const auto uplo = checked(fill);
  const auto ld = leading(lda, n), dx = increment(incx, n), dy = increment(incy, n);
  if (!is_needed || at(alpha) == T()) return;
  require_data(x, y, a);
  const Vector xs(x, n, dx), ys(y, n, dy);
  for (Index j = 0; j < n; ++j) {
    const T of_x = *alpha * ys[j], of_y = *alpha * xs[j];
    for (auto [i, end] = triangle_rows(uplo, n, j); i < end; ++i)
      a[i + j * ld] += xs[i] * of_x + ys[i] * of_y;
  }
}

template <typename T>
void syr(Handle handle, Fill fill, Index n, const T* alpha, const T* x, Index incx, T* a,
         Index lda) {
  const T half = at(alpha) / Real<T>(2);
  syr2(handle, fill, n, &half, x, incx, x, incx, a, lda);
}

/// `multiply` and `solve` are the pair of functions for one way to store the triangle.
template <typename T, bool solves, typename... Storage>
void triangular(auto multiply, auto solve, Handle handle, Fill fill, Op op, Diag diag, Index n,
                const T* a, T* x, Index incx, Storage... storage) {
  const bool is_needed = has_work(handle, n);
  const auto uplo = checked(fill);
  const auto trans = checked(op);
  const auto unit = checked(diag);
  const auto dx = increment(incx, n);
  if (!is_needed) return;
  require_data(a, x);
  (solves ? solve : multiply)(columns, uplo, trans, unit, narrow(n), storage..., x, dx);
}

template <typename T, bool solves>
void trxv(Handle handle, Fill fill, Op op, Diag diag, Index n, const T* a, Index lda, T* x,
          Index incx) {
  triangular<T, solves>(CBLAS(T, trmv), CBLAS(T, trsv), handle, fill, op, diag, n, a, x, incx, a,
                        leading(lda, n));
}

template <typename T, bool solves>
void tpxv(Handle handle, Fill fill, Op op, Diag diag, Index n, const T* a, T* x, Index incx) {
  triangular<T, solves>(CBLAS(T, tpmv), CBLAS(T, tpsv), handle, fill, op, diag, n, a, x, incx, a);
}

template <typename T, bool conjugates = false>
void ger(Handle handle, Index m, Index n, const T* alpha, const T* x, Index incx, const T* y,
         Index incy, T* a, Index lda) {
  const bool is_needed = has_work(handle, m, n);
  const auto ld = leading(lda, m), dx = increment(incx, m), dy = increment(incy, n);
  if (!is_needed || at(alpha) == T()) return;
  require_data(x, y, a);
  const auto update = conjugates ? SELF_ADJOINT(T, ger, gerc) : SELF_ADJOINT(T, ger, geru);
  // OpenBLAS gathers x into a buffer of fixed size.
  constexpr Index most = 1 << 18;
  const Vector xs(x, m, dx);
  for (Index first = 0; first < narrow(m); first += most) {
    const Index count = std::min(most, m - first);
    update(columns, narrow(count), narrow(n), scalar(*alpha),
           &xs[dx < 0 ? first + count - 1 : first], dx, y, dy, a + first, ld);
  }
}

/// `rest` is what follows x: y and its increment if there is one, A, and how that is kept.
template <typename Factor, typename... Rest>
void self_adjoint_update(auto function, Handle handle, Fill fill, Index n, const Factor* alpha,
                         const void* a, const auto* x, Index incx, const void* y, Rest... rest) {
  const bool is_needed = has_work(handle, n);
  const auto uplo = checked(fill);
  const auto dx = increment(incx, n);
  if (!is_needed || at(alpha) == Factor()) return;
  require_data(a, x, y);
  function(columns, uplo, narrow(n), scalar(*alpha), x, dx, rest...);
}

template <typename T>
void her(Handle handle, Fill fill, Index n, const Real<T>* alpha, const T* x, Index incx, T* a,
         Index lda) {
  self_adjoint_update(SELF_ADJOINT(T, syr, her), handle, fill, n, alpha, a, x, incx, x, a,
                      leading(lda, n));
}

template <typename T>
void hpr(Handle handle, Fill fill, Index n, const Real<T>* alpha, const T* x, Index incx, T* a) {
  self_adjoint_update(SELF_ADJOINT(T, spr, hpr), handle, fill, n, alpha, a, x, incx, x, a);
}

template <typename T>
void her2(Handle handle, Fill fill, Index n, const T* alpha, const T* x, Index incx, const T* y,
          Index incy, T* a, Index lda) {
  self_adjoint_update(SELF_ADJOINT(T, syr2, her2), handle, fill, n, alpha, a, x, incx, y, y,
                      increment(incy, n), a, leading(lda, n));
}

template <typename T>
void hpr2(Handle handle, Fill fill, Index n, const T* alpha, const T* x, Index incx, const T* y,
          Index incy, T* a) {
  self_adjoint_update(SELF_ADJOINT(T, spr2, hpr2), handle, fill, n, alpha, a, x, incx, y, y,
                      increment(incy, n), a);
}

/// A and x are of type In, and y of type Out; the arithmetic is in T.
template <typename T, typename In, typename Out>
void gemv_batch(Handle handle, Op op, Index m, Index n, const T* alpha, Batch<const In> a,
                Index lda, Batch<const In> x, Index incx, const T* beta, Batch<Out> y, Index incy,
                Index count) {
  const bool is_needed = has_work(handle, m, n, count);
  checked(op);
  leading(lda, m);
  const Index dx = increment(incx, 0), dy = increment(incy, 0);
  if (!is_needed) return;
  const auto [inputs, outputs] = op == CUBLAS_OP_N ? std::pair(n, m) : std::pair(m, n);
  const bool is_used = at(alpha) != T();
  const double work = static_cast<double>(m) * static_cast<double>(n);
  for_batch(count, is_shared_out(count, work < 4096), work, [&](Index i) {
    const Widened<T> matrix({a[i], type_of<In>, m, n, lda}, is_used);
    const Widened<T> in({x[i], type_of<In>, 1, inputs, std::abs(dx)}, is_used);
    const Widened<T> out({y[i], type_of<Out>, 1, outputs, std::abs(dy)});
    gemv(handle, op, m, n, alpha, matrix.start, matrix.leading, in.start,
         dx < 0 ? -in.leading : in.leading, beta, out.start, dy < 0 ? -out.leading : out.leading);
    out.commit();
  });
}

template <typename T, typename In = T, typename Out = In>
void gemv_batched(Handle handle, Op op, Index m, Index n, const T* alpha, const In* const* a,
                  Index lda, const In* const* x, Index incx, const T* beta, Out* const* y,
                  Index incy, Index count) {
  gemv_batch<T, In, Out>(handle, op, m, n, alpha, {a}, lda, {x}, incx, beta, {y}, incy, count);
}

template <typename T, typename In = T, typename Out = In>
void gemv_strided(Handle handle, Op op, Index m, Index n, const T* alpha, const In* a, Index lda,
                  Index a_stride, const In* x, Index incx, Index x_stride, const T* beta, Out* y,
                  Index incy, Index y_stride, Index count) {
  gemv_batch<T, In, Out>(handle, op, m, n, alpha, {nullptr, a, a_stride}, lda,
                         {nullptr, x, x_stride}, incx, beta, {nullptr, y, y_stride}, incy, count);
}

#define MIXED(name, function)                                                                  \
  WITH_64(cublasHSH##name, function<S, Half>), WITH_64(cublasHSS##name, function<S, Half, S>), \
      WITH_64(cublasTST##name, function<S, BFloat16>),                                         \
      WITH_64(cublasTSS##name, function<S, BFloat16, S>)

constexpr auto rows = std::to_array<Row>({
    SDCZ(WITH_64, gemv, gemv),
    SD(WITH_64, symv, hemv),
    CZ(WITH_64, symv, symv),
    CZ(WITH_64, hemv, hemv),
    SD(WITH_64, spmv, hpmv),
    CZ(WITH_64, hpmv, hpmv),
    SDCZ(WITH_64, trmv, trxv, false),
    SDCZ(WITH_64, trsv, trxv, true),
    SDCZ(WITH_64, tpmv, tpxv, false),
    SDCZ(WITH_64, tpsv, tpxv, true),
    SD(WITH_64, ger, ger),
    CZ(WITH_64, geru, ger),
    CZ(WITH_64, gerc, ger, true),
    SD(WITH_64, syr, her),
    CZ(WITH_64, syr, syr),
    CZ(WITH_64, her, her),
    SD(WITH_64, spr, hpr),
    CZ(WITH_64, hpr, hpr),
    SD(WITH_64, syr2, her2),
    CZ(WITH_64, syr2, syr2),
    CZ(WITH_64, her2, her2),
    SD(WITH_64, spr2, hpr2),
    CZ(WITH_64, hpr2, hpr2),
    SDCZ(WITH_64, gemvBatched, gemv_batched),
    SDCZ(WITH_64, gemvStridedBatched, gemv_strided),
    MIXED(gemvBatched, gemv_batched),
    MIXED(gemvStridedBatched, gemv_strided),
});

}  // namespace

Rows level2_rows() { return rows; }

}  // namespace gpushim::cpu::cublas
