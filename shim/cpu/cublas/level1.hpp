// Level 1. As in the reference BLAS, a count below 1 is no error, and the functions of one vector
// treat an increment below 1 as an empty vector.
#pragma once

#include <cmath>

#include "shim/cpu/blas/vectors.hpp"
#include "shim/cpu/cublas/arguments.hpp"

namespace gpushim::cpu::cublas {

template <typename... Pointers>
bool has_elements(Handle handle, Index n, Pointers... vectors) {
  live_handle(handle);
  if (n > 0) require_data(vectors...);
  return n > 0;
}

template <typename T>
void copy(Handle handle, Index n, const T* x, Index incx, T* y, Index incy) {
  if (has_elements(handle, n, x, y))
    CBLAS(T, copy)(narrow(n), x, stride(incx, n), y, stride(incy, n));
}

template <typename T>
void swap(Handle handle, Index n, T* x, Index incx, T* y, Index incy) {
  if (has_elements(handle, n, x, y))
    CBLAS(T, swap)(narrow(n), x, stride(incx, n), y, stride(incy, n));
}

template <typename T>
void axpy(Handle handle, Index n, const T* alpha, const T* x, Index incx, T* y, Index incy) {
  if (has_elements(handle, n, x, y))
    blas::axpy(n, at(alpha), x, stride(incx, n), y, stride(incy, n));
}

template <typename T, typename Factor = T>
void scal(Handle handle, Index n, const Factor* alpha, T* x, Index incx) {
  if (!has_elements(handle, incx > 0 ? n : 0, x)) return;
  const T factor = at(alpha);
  if (factor != T()) return CBLAS(T, scal)(narrow(n), scalar(factor), x, stride(incx, n));
  // OpenBLAS would store zeros, and so hide a NaN.
  for (Index i = 0; i < n; ++i) x[i * incx] *= Real<T>();
}

template <typename T, bool conjugates = false>
void dot(Handle handle, Index n, const T* x, Index incx, const T* y, Index incy, T* result) {
  T sum{};
  if (has_elements(handle, n, x, y)) {
    const auto dx = stride(incx, n), dy = stride(incy, n);
    if (!is_complex<T> || (dx == 1 && dy == 1)) {
      sum = blas::dot(conjugates, n, x, dx, y, dy);
    } else {  // OpenBLAS may read a stride too far; see slack.hpp.
      const Vector xs(x, n, dx), ys(y, n, dy);
      for (Index i = 0; i < n; ++i) sum += (conjugates ? conjugate(xs[i]) : xs[i]) * ys[i];
    }
  }
  at(result) = sum;
}

template <typename T>
void nrm2(Handle handle, Index n, const T* x, Index incx, Real<T>* result) {
  const auto function = blas::pick<T>(cblas_snrm2, cblas_dnrm2, cblas_scnrm2, cblas_dznrm2);
  at(result) =
      has_elements(handle, incx > 0 ? n : 0, x) ? function(narrow(n), x, stride(incx, n)) : 0;
}

template <typename T>
void asum(Handle handle, Index n, const T* x, Index incx, Real<T>* result) {
  at(result) = has_elements(handle, incx > 0 ? n : 0, x) ? blas::asum(n, x, stride(incx, n)) : 0;
}

/// The first extreme element, counted from 1.
template <typename T, bool is_largest, typename Position>
void extreme(Handle handle, Index n, const T* x, Index incx, Position* result) {
  const auto function = is_largest
                            ? blas::pick<T>(cblas_isamax, cblas_idamax, cblas_icamax, cblas_izamax)
                            : blas::pick<T>(cblas_isamin, cblas_idamin, cblas_icamin, cblas_izamin);
  const bool has_any = has_elements(handle, incx > 0 ? n : 0, x);
  at(result) = has_any ? static_cast<Position>(function(narrow(n), x, stride(incx, n)) + 1) : 0;
}

template <typename T, typename Sine = T>
void rot(Handle handle, Index n, T* x, Index incx, T* y, Index incy, const Real<T>* cosine,
         const Sine* sine) {
  if (!has_elements(handle, n, x, y)) return;
  const auto c = at(cosine);
  const auto s = at(sine);
  const Vector xs(x, n, incx), ys(y, n, incy);
  for (Index i = 0; i < n; ++i) {
    const T first = xs[i], second = ys[i];
    xs[i] = c * first + s * second;
    ys[i] = c * second - conjugate(s) * first;
  }
}

template <typename T>
void rotg(Handle handle, T* a, T* b, Real<T>* cosine, T* sine) {
  has_elements(handle, 1, a, b, cosine, sine);
  if constexpr (is_complex<T>) {
    const auto size = std::abs(*a), norm = std::hypot(size, std::abs(*b));
    const T phase = size == 0 ? T(1) : *a / size;
    *cosine = size == 0 ? 0 : size / norm;
    *sine = size == 0 ? T(1) : phase * std::conj(*b) / norm;
    *a = size == 0 ? *b : phase * norm;
  } else {
    blas::pick<T>(cblas_srotg, cblas_drotg, 0, 0)(a, b, cosine, sine);
  }
}

template <typename T>
void rotm(Handle handle, Index n, T* x, Index incx, T* y, Index incy, const T* parameters) {
  if (has_elements(handle, n, x, y, parameters))
    blas::pick<T>(cblas_srotm, cblas_drotm, 0, 0)(narrow(n), x, stride(incx, n), y, stride(incy, n),
                                                  parameters);
}

template <typename T>
void rotmg(Handle handle, T* d1, T* d2, T* x1, const T* y1, T* parameters) {
  has_elements(handle, 1, d1, d2, x1, y1, parameters);
  // OpenBLAS would go on rescaling an infinity for ever.
  if (!std::isfinite(*d1 * *x1 * *x1) || !std::isfinite(*d2 * *y1 * *y1)) {
    std::fill_n(parameters, 5, *d1 = *d2 = *x1 = std::numeric_limits<T>::quiet_NaN());
    parameters[0] = -1;
    return;
  }
  blas::pick<T>(cblas_srotmg, cblas_drotmg, 0, 0)(d1, d2, x1, *y1, parameters);
}

/// The rows of a function that gives a position, which is as wide as its sizes.
#define EXTREMES(name, function, ...) \
  ROW(name, function<__VA_ARGS__, int>), ROW(name##_64, function<__VA_ARGS__, Index>)

}  // namespace gpushim::cpu::cublas
