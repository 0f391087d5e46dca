// BLAS's level 3 on the back end's threads, for S, D, C and Z. The arguments are BLAS's.
#pragma once

#include "shim/cpu/blas.hpp"

namespace gpushim::cpu::blas {

/// Whether a matrix equals its transpose or its conjugate transpose. A real one does both.
enum class Symmetry : bool { symmetric, hermitian };

template <typename T>
void gemm(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, Index m, Index n, Index k, T alpha,
          const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc);

/// symm or hemm.
template <typename T>
void symm(Symmetry symmetry, CBLAS_SIDE side, CBLAS_UPLO uplo, Index m, Index n, T alpha,
          const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc);

/// syrk, or herk, whose alpha and beta must be real.
template <typename T>
void syrk(Symmetry symmetry, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op, Index n, Index k, T alpha,
          const T* a, Index lda, T beta, T* c, Index ldc);

/// syr2k, or her2k, whose beta must be real.
template <typename T>
void syr2k(Symmetry symmetry, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op, Index n, Index k, T alpha,
           const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc);

enum class Triangular : bool { multiply, solve };

/// trmm or trsm.
template <typename T>
void triangular(Triangular action, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op,
                CBLAS_DIAG diag, Index m, Index n, T alpha, const T* a, Index lda, T* b, Index ldb);

}  // namespace gpushim::cpu::blas
