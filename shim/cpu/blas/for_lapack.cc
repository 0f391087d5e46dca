// The BLAS that our private copy of LAPACK calls. The linker takes these definitions in place of
// OpenBLAS's, and so QR, SVD and the eigensolvers run on the back end's threads.
#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/blas/vectors.hpp"

namespace gpushim::cpu::blas {
namespace {

// Fortran passes everything by address. An option is a word, of which the first letter counts.
using Integer = const blasint&;
using Option = const char&;

bool is(Option option, char capital) { return option == capital || option == capital - 'A' + 'a'; }

CBLAS_TRANSPOSE op_of(Option op) {
  return is(op, 'N') ? CblasNoTrans : is(op, 'T') ? CblasTrans : CblasConjTrans;
}
CBLAS_UPLO uplo_of(Option uplo) { return is(uplo, 'U') ? CblasUpper : CblasLower; }
CBLAS_SIDE side_of(Option side) { return is(side, 'L') ? CblasLeft : CblasRight; }
CBLAS_DIAG diag_of(Option diag) { return is(diag, 'U') ? CblasUnit : CblasNonUnit; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define TRIANGULAR(name, T, action)                                                            \
  void name(Option side, Option uplo, Option op, Option diag, Integer m, Integer n,            \
            const T& alpha, const T* a, Integer lda, T* b, Integer ldb) {                      \
    triangular(action, side_of(side), uplo_of(uplo), op_of(op), diag_of(diag), m, n, alpha, a, \
               lda, b, ldb);                                                                   \
  }

/// `letter` starts the names for T. The self-adjoint functions have `sy` or `he` after it.
#define FUNCTIONS(T, letter, self_adjoint, asum_name)                                             \
  Real<T> asum_name(Integer n, const T* x, Integer incx) {                                        \
    return n > 0 && incx > 0 ? asum(n, x, incx) : 0;                                              \
  }                                                                                               \
  void letter##gemv_(Option op, Integer m, Integer n, const T& alpha, const T* a, Integer lda,    \
                     const T* x, Integer incx, const T& beta, T* y, Integer incy) {               \
    gemv(op_of(op), m, n, alpha, a, lda, x, incx, beta, y, incy);                                 \
  }                                                                                               \
  void letter##self_adjoint##mv_(Option uplo, Integer n, const T& alpha, const T* a, Integer lda, \
                                 const T* x, Integer incx, const T& beta, T* y, Integer incy) {   \
    hemv(uplo_of(uplo), n, alpha, a, lda, x, incx, beta, y, incy);                                \
  }                                                                                               \
  void letter##gemm_(Option op_a, Option op_b, Integer m, Integer n, Integer k, const T& alpha,   \
                     const T* a, Integer lda, const T* b, Integer ldb, const T& beta, T* c,       \
                     Integer ldc) {                                                               \
    gemm(op_of(op_a), op_of(op_b), m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                 \
  }                                                                                               \
  void letter##self_adjoint##r2k_(Option uplo, Option op, Integer n, Integer k, const T& alpha,   \
                                  const T* a, Integer lda, const T* b, Integer ldb,               \
                                  const Real<T>& beta, T* c, Integer ldc) {                       \
    syr2k(Symmetry::hermitian, uplo_of(uplo), op_of(op), n, k, alpha, a, lda, b, ldb, T(beta), c, \
          ldc);                                                                                   \
  }                                                                                               \
  TRIANGULAR(letter##trmm_, T, Triangular::multiply)                                              \
  TRIANGULAR(letter##trsm_, T, Triangular::solve)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
FUNCTIONS(S, s, sy, sasum_)
FUNCTIONS(D, d, sy, dasum_)
FUNCTIONS(C, c, he, scasum_)
FUNCTIONS(Z, z, he, dzasum_)
}

}  // namespace gpushim::cpu::blas
