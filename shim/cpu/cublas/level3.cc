// Level 3, but for the general product.
#include <vector>

#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/cublas/arguments.hpp"
#include "shim/cpu/cublas/batch.hpp"
#include "shim/cpu/cublas/mixed.hpp"
#include "shim/cpu/cublas/xt.hpp"

namespace gpushim::cpu::cublas {
namespace {

template <bool hermitian>
constexpr auto symmetry = hermitian ? blas::Symmetry::hermitian : blas::Symmetry::symmetric;

template <typename T, bool hermitian = false>
void symm(Handle handle, Side side, Fill fill, Index m, Index n, const T* alpha, const T* a,
          Index lda, const T* b, Index ldb, const T* beta, T* c, Index ldc) {
  const bool is_needed = has_work(handle, m, n);
  const auto where = checked(side);
  const auto uplo = checked(fill);
  const auto la = leading(lda, where == CblasLeft ? m : n), lb = leading(ldb, m),
             lc = leading(ldc, m);
  if (!is_needed) return;
  require_data(beta, c);
  if (at(alpha) == T())
    return blas::gemm<T>(CblasNoTrans, CblasNoTrans, m, n, 0, {}, a, m, b, 1, *beta, c, ldc);
  require_data(a, b);
  blas::symm(symmetry<hermitian>, where, uplo, m, n, *alpha, a, la, b, lb, *beta, c, lc);
}

/// The arguments of C = alpha A Bᵀ + beta C on a triangle, and of its relatives, once checked.
template <typename T, bool hermitian>
struct Update {
  static constexpr auto adjoint = hermitian ? CblasConjTrans : CblasTrans;

  template <typename Alpha, typename Beta>
  Update(Handle handle, Fill fill, Op op, Index size, Index depth, const Alpha* alpha,
         const void* a, Index lda, const void* b, Index ldb, const Beta* beta, const void* c,
         Index ldc) {
    has_work(handle, size, depth);
    uplo = checked(fill);
    trans = checked(op);
    if (!is_complex<T> && trans == CblasConjTrans) trans = CblasTrans;
    require(trans == CblasNoTrans || trans == adjoint,
            hermitian ? "the operation is neither N nor C" : "the operation is neither N nor T");
    n = narrow(size);
    la = leading(lda, trans == CblasNoTrans ? size : depth);
    lb = leading(ldb, trans == CblasNoTrans ? size : depth);
    lc = leading(ldc, size);
    if (n == 0) return;
    k = at(alpha) == Alpha() ? 0 : narrow(depth);
    require_data(beta, c);
    if (k > 0) require_data(a, b);
  }

  CBLAS_UPLO uplo;
  CBLAS_TRANSPOSE trans;
  blasint n, k = 0, la, lb, lc;
};

template <typename T, bool hermitian>
using Factor = std::conditional_t<hermitian, Real<T>, T>;

template <typename T, bool hermitian = false>
void syrk(Handle handle, Fill fill, Op op, Index n, Index k, const Factor<T, hermitian>* alpha,
          const T* a, Index lda, const Factor<T, hermitian>* beta, T* c, Index ldc) {
  const Update<T, hermitian> u(handle, fill, op, n, k, alpha, a, lda, a, lda, beta, c, ldc);
  if (n == 0) return;
  blas::syrk<T>(symmetry<hermitian>, u.uplo, u.trans, n, u.k, *alpha, a, u.la, *beta, c, u.lc);
}

template <bool hermitian>
void syrk_ex(Handle handle, Fill fill, Op op, Index n, Index k, const Factor<C, hermitian>* alpha,
             const void* a, Type a_type, Index lda, const Factor<C, hermitian>* beta, void* c,
             Type c_type, Index ldc) {
  const Update<C, hermitian> u(handle, fill, op, n, k, alpha, a, lda, a, lda, beta, c, ldc);
  require_support(widened(a_type) == CUDA_C_32F && c_type == CUDA_C_32F,
                  "the types do not go together");
  const auto [rows, others] = op == CUBLAS_OP_N ? std::pair(n, k) : std::pair(k, n);
  const Widened<C> wide({a, a_type, rows, others, lda}, u.k > 0);
  syrk<C, hermitian>(handle, fill, op, n, k, alpha, wide.start, wide.leading, beta,
                     static_cast<C*>(c), ldc);
}

template <typename T, bool hermitian = false>
void syr2k(Handle handle, Fill fill, Op op, Index n, Index k, const T* alpha, const T* a, Index lda,
           const T* b, Index ldb, const Factor<T, hermitian>* beta, T* c, Index ldc) {
  const Update<T, hermitian> u(handle, fill, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  if (n == 0) return;
  blas::syr2k<T>(symmetry<hermitian>, u.uplo, u.trans, n, u.k, *alpha, a, u.la, b, u.lb, *beta, c,
                 u.lc);
}

/// BLAS has no such function. Panels off the diagonal are general products; those on it are
/// computed whole, aside, and their triangles kept.
template <typename T, bool hermitian = false>
void syrkx(Handle handle, Fill fill, Op op, Index n, Index k, const T* alpha, const T* a, Index lda,
           const T* b, Index ldb, const Factor<T, hermitian>* beta, T* c, Index ldc) {
  const Update<T, hermitian> u(handle, fill, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  const bool is_plain = u.trans == CblasNoTrans;
  const auto product = [&](Index row, Index rows, Index column, Index width, T keep, T* into,
                           Index ld) {
    const T* left = u.k == 0 ? a : a + row * (is_plain ? 1 : lda);
    const T* right = u.k == 0 ? b : b + column * (is_plain ? 1 : ldb);
    blas::gemm(u.trans, is_plain ? u.adjoint : CblasNoTrans, rows, width, u.k, *alpha, left, lda,
               right, ldb, keep, into, ld);
  };
  const Index panel = std::min<Index>(n, 128);
  std::vector<T> square(static_cast<std::size_t>(panel * panel));
  for (Index first = 0; first < n; first += panel) {
    const Index width = std::min(panel, n - first);
    const Index row = u.uplo == CblasUpper ? 0 : first + width;
    const Index rows = u.uplo == CblasUpper ? first : n - row;
    if (rows > 0) product(row, rows, first, width, *beta, c + row + first * ldc, ldc);
    product(first, width, first, width, {}, square.data(), panel);
    for (Index j = 0; j < width; ++j) {
      T* column = c + first + (first + j) * ldc;
      for (auto [i, end] = triangle_rows(u.uplo, width, j); i < end; ++i)
        column[i] = square[i + j * panel] + (T(*beta) == T() ? T() : *beta * column[i]);
      if (hermitian) column[j] = std::real(column[j]);
    }
  }
}

/// Multiplies or solves in `out`, which starts as a copy of `in` unless they are the same.
template <typename T, bool solves>
void triangular(Handle handle, Side side, Fill fill, Op op, Diag diag, Index m, Index n,
                const T* alpha, Batch<const T> a, Index lda, Batch<const T> in, Index in_leading,
                Batch<T> out, Index out_leading, Index count) {
  const bool is_needed = has_work(handle, m, n, count);
  const auto where = checked(side);
  const auto uplo = checked(fill);
  const auto trans = checked(op);
  const auto unit = checked(diag);
  const Index order = where == CblasLeft ? m : n;
  const auto la = leading(lda, order), li = leading(in_leading, m), lo = leading(out_leading, m);
  if (!is_needed) return;
  const double size = static_cast<double>(m) * narrow(n);
  for_batch(
      count, is_shared_out(count, size < 512), size * static_cast<double>(order), [&](Index i) {
        require_data(out[i]);
        if (at(alpha) == T()) {
          for (Index j = 0; j < n; ++j) std::fill_n(out[i] + j * lo, m, T());
          return;
        }
        require_data(a[i], in[i]);
        require(in[i] != out[i] || li == lo, "in place, the leading dimensions must be equal");
        for (Index j = 0; j < n && in[i] != out[i]; ++j)
          std::copy_n(in[i] + j * li, m, out[i] + j * lo);
        blas::triangular(solves ? blas::Triangular::solve : blas::Triangular::multiply, where, uplo,
                         trans, unit, m, n, *alpha, a[i], la, out[i], lo);
      });
}

template <typename T>
void trmm(Handle handle, Side side, Fill fill, Op op, Diag diag, Index m, Index n, const T* alpha,
          const T* a, Index lda, const T* b, Index ldb, T* c, Index ldc) {
  triangular<T, false>(handle, side, fill, op, diag, m, n, alpha, {&a}, lda, {&b}, ldb, {&c}, ldc,
                       1);
}

template <typename T>
void trsm_batched(Handle handle, Side side, Fill fill, Op op, Diag diag, Index m, Index n,
                  const T* alpha, const T* const* a, Index lda, T* const* b, Index ldb,
                  Index count) {
  triangular<T, true>(handle, side, fill, op, diag, m, n, alpha, {a}, lda, {b}, ldb, {b}, ldb,
                      count);
}

template <typename T>
void trsm(Handle handle, Side side, Fill fill, Op op, Diag diag, Index m, Index n, const T* alpha,
          const T* a, Index lda, T* b, Index ldb) {
  trsm_batched(handle, side, fill, op, diag, m, n, alpha, &a, lda, &b, ldb, 1);
}

constexpr auto rows = std::to_array<Row>({
    SDCZ(WITH_64, symm, symm),
    CZ(WITH_64, hemm, symm, true),
    SDCZ(WITH_64, syrk, syrk),
    CZ(WITH_64, herk, syrk, true),
    WITH_64(cublasCsyrkEx, syrk_ex<false>),
    WITH_64(cublasCsyrk3mEx, syrk_ex<false>),
    WITH_64(cublasCherkEx, syrk_ex<true>),
    WITH_64(cublasCherk3mEx, syrk_ex<true>),
    SDCZ(WITH_64, syr2k, syr2k),
    CZ(WITH_64, her2k, syr2k, true),
    SDCZ(WITH_64, syrkx, syrkx),
    CZ(WITH_64, herkx, syrkx, true),
    SDCZ(WITH_64, trmm, trmm),
    SDCZ(WITH_64, trsm, trsm),
    SDCZ(WITH_64, trsmBatched, trsm_batched),
    XT_SDCZ(symm, symm),
    XT_CZ(hemm, symm, true),
    XT_SDCZ(syrk, syrk),
    XT_CZ(herk, syrk, true),
    XT_SDCZ(syr2k, syr2k),
    XT_CZ(her2k, syr2k, true),
    XT_SDCZ(syrkx, syrkx),
    XT_CZ(herkx, syrkx, true),
    XT_SDCZ(trmm, trmm),
    XT_SDCZ(trsm, trsm),
});

}  // namespace

Rows level3_rows() { return rows; }

}  // namespace gpushim::cpu::cublas
