// LU and Cholesky on the back end's threads, for S, D, C and Z. OpenBLAS has its own code for
// these, which does not go through BLAS as the rest of LAPACK does. The arguments are LAPACK's, and
// the result is its `info`.
#pragma once

#include "shim/cpu/blas.hpp"

namespace gpushim::cpu::blas {

template <typename T>
int getrf(Index m, Index n, T* a, Index lda, blasint* pivots);

template <typename T>
void getrs(char op, Index n, Index columns, const T* a, Index lda, const blasint* pivots, T* b,
           Index ldb);

template <typename T>
int potrf(char triangle, Index n, T* a, Index lda);

}  // namespace gpushim::cpu::blas
