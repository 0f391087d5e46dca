// OpenBLAS by element type. Matrices are column-major. Callers validate first, so that a refusal
// can name its reason. The functions that use several threads are in blas/.
#pragma once

#include <cblas.h>

#include <limits>

#include "shim/cpu/elements.hpp"
#include "shim/cpu/failure.hpp"

namespace gpushim::cpu::blas {

/// Whether OpenBLAS is linked into the module, where it has no threads and shares nothing with the
/// host. Otherwise it is the system's library, and divides each operation among its own threads.
#ifdef GPUSHIM_OPENBLAS_BUFFER_SIZE
constexpr bool is_private_copy = true;
#else
constexpr bool is_private_copy = false;
#endif

/// The one of four functions that is for T.
template <typename T>
constexpr auto pick(auto s, auto d, auto c, auto z) {
  if constexpr (std::is_same_v<T, S>) {
    return s;
  } else if constexpr (std::is_same_v<T, D>) {
    return d;
  } else if constexpr (std::is_same_v<T, C>) {
    return c;
  } else {
    return z;
  }
}
#define CBLAS(T, name) \
  ::gpushim::cpu::blas::pick<T>(cblas_s##name, cblas_d##name, cblas_c##name, cblas_z##name)

/// CBLAS takes a real scalar by value and a complex one by address.
template <typename T>
auto scalar(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

/// A size or a stride, as OpenBLAS's integer.
inline blasint narrow(Index value) {
  constexpr Index largest = std::numeric_limits<blasint>::max();
  require_support(-largest <= value && value <= largest, "a size is too large for OpenBLAS");
  return static_cast<blasint>(value);
}

/// Whether a product is so small that it stays on the calling thread.
template <typename T>
bool is_serial(Index m, Index n, Index k) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k) <=
         (is_complex<T> ? 32768 : 262144);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template's name.
#define INSTANTIATE_SDCZ(function)            \
  template decltype(function<S>) function<S>; \
  template decltype(function<D>) function<D>; \
  template decltype(function<C>) function<C>; \
  template decltype(function<Z>) function<Z>
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gpushim::cpu::blas
