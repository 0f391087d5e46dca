// How one BLAS operation is divided among threads. Each part is a call to the serial OpenBLAS.
// The parts depend only on the sizes and on `thread_count()`, so the rounding does too.
#pragma once

#include <algorithm>
#include <cmath>

#include "shim/cpu/blas.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::blas {

/// The least work that repays a thread, in real multiplications. Either is about 10 microseconds.
constexpr double least_matrix_work = 1 << 19, least_vector_work = 1 << 15;

/// How many parts to make of `multiplications` of T.
template <typename T>
Index parts_for(double multiplications, double least_work) {
  const double worthwhile = multiplications * (is_complex<T> ? 4 : 1) / least_work;
  if (!is_private_copy || worthwhile < 2) return 1;
  return static_cast<Index>(std::min<double>(worthwhile, thread_count()));
}

inline double volume(Index m, Index n, Index k = 1) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

struct Range {
  Index begin, size;

  [[nodiscard]] Index end() const { return begin + size; }
};

/// The range between two fractions of [0, count). Its inner bounds are multiples of 16, which
/// suits OpenBLAS's kernels and keeps threads off each other's cache lines.
inline Range range_between(double from, double to, Index count) {
  narrow(count);  // What one thread would refuse is refused by several too.
  const auto place = [count](double fraction) {
    const Index nearest = std::llround(fraction * static_cast<double>(count) / 16) * 16;
    return fraction >= 1 ? count : std::min(count, nearest);
  };
  return {place(from), place(to) - place(from)};
}

inline double fraction(Index part, Index parts) {
  return static_cast<double>(part) / static_cast<double>(parts);
}

/// One of `parts` nearly equal ranges of [0, count). It may be empty.
inline Range equal_range(Index part, Index parts, Index count) {
  return range_between(fraction(part, parts), fraction(part + 1, parts), count);
}

/// One of `parts` ranges of columns that hold nearly equal areas of a triangle. It may be empty.
inline Range triangle_range(Index part, Index parts, CBLAS_UPLO uplo, Index order) {
  const auto bound = [&](Index i) {
    const double area = fraction(i, parts);
    return uplo == CblasUpper ? std::sqrt(area) : 1 - std::sqrt(1 - area);
  };
  return range_between(bound(part), bound(part + 1), order);
}

/// The rows in which these columns of a triangle are full, and so outside their diagonal block.
inline Range rows_beside(Range columns, CBLAS_UPLO uplo, Index order) {
  return uplo == CblasUpper ? Range{0, columns.begin} : Range{columns.end(), order - columns.end()};
}

/// Runs `body(part)` for each part, on the pool.
void each_part(Index parts, const auto& body) {
  if (parts == 1) return body(0);
  parallel_for(parts, 1, [&](Index begin, Index end) {
    for (Index part = begin; part < end; ++part) body(part);
  });
}

/// Runs `body(range)` for each of the equal ranges of [0, count) that is not empty.
void each_range(Index parts, Index count, const auto& body) {
  if (parts == 1) return body(Range{0, count});
  each_part(parts, [&](Index part) {
    if (const Range range = equal_range(part, parts, count); range.size > 0) body(range);
  });
}

}  // namespace gpushim::cpu::blas
