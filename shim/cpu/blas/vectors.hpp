// Those of BLAS's levels 1 and 2 that run on the back end's threads, for S, D, C and Z. The
// arguments are BLAS's.
#pragma once

#include "shim/cpu/blas.hpp"

namespace gpushim::cpu::blas {

/// Our own sum, because OpenBLAS 0.3.21's AVX-512 kernel for complex floats gets most lengths
/// wrong. `incx` must be positive.
template <typename T>
Real<T> asum(Index n, const T* x, Index incx);

template <typename T>
void axpy(Index n, T alpha, const T* x, Index incx, T* y, Index incy);

/// With `conjugates`, x is conjugated.
template <typename T>
T dot(bool conjugates, Index n, const T* x, Index incx, const T* y, Index incy);

template <typename T>
void gemv(CBLAS_TRANSPOSE op, Index m, Index n, T alpha, const T* a, Index lda, const T* x,
          Index incx, T beta, T* y, Index incy);

/// symv where T is real.
template <typename T>
void hemv(CBLAS_UPLO uplo, Index n, T alpha, const T* a, Index lda, const T* x, Index incx, T beta,
          T* y, Index incy);

}  // namespace gpushim::cpu::blas
