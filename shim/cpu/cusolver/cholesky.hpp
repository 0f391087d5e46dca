#pragma once

#include "shim/cpu/blas/factors.hpp"
#include "shim/cpu/cusolver/matrix.hpp"
#include "shim/cpu/lapack.hpp"

namespace gpushim::cpu::cusolver {

/// Returns the order of the first leading minor that is not positive definite, or 0.
template <typename T>
int factor_cholesky(char triangle, View<T> a) {
  const int info = blas::potrf(triangle, a.rows, a.data, a.ld);
  // OpenBLAS takes a NaN for positive.
  const Index factored = info == 0 ? a.rows : info;
  for (int i = 0; i < factored; ++i) {
    if (std::isnan(std::real(a(i, i)))) return i + 1;
  }
  return info;
}

}  // namespace gpushim::cpu::cusolver
