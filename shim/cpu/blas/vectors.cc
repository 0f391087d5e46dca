#include "shim/cpu/blas/vectors.hpp"

#include <array>
#include <numeric>
#include <vector>

#include "shim/cpu/blas/splitting.hpp"
#include "shim/cpu/slack.hpp"

namespace gpushim::cpu::blas {
namespace {

/// What BLAS is given for a range of a vector of `n` elements. A vector with a negative increment
/// is stored last element first.
template <typename T>
T* part_of(T* x, Index increment, Index n, Range range) {
  return x + increment * (increment >= 0 ? range.begin : range.end() - n);
}

/// Adds up `body(range)` over [0, n), in an order that does not depend on which thread is first.
template <typename Sum>
Sum sum_ranges(Index parts, Index n, const auto& body) {
  if (parts == 1) return body(Range{0, n});
  std::vector<Sum> sums(parts);
  each_part(parts, [&](Index part) { sums[part] = body(equal_range(part, parts, n)); });
  return std::accumulate(sums.begin(), sums.end(), Sum());
}

/// Several sums at once, so that the compiler can vectorise them.
template <typename R>
double sum_magnitudes(const R* x, Index n) {
  std::array<double, 16> sums{};
  constexpr auto width = static_cast<Index>(sums.size());
  Index i = 0;
  for (; i + width <= n; i += width) {
    for (Index lane = 0; lane < width; ++lane) sums[lane] += std::abs(x[i + lane]);
  }
  for (; i < n; ++i) sums[0] += std::abs(x[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <typename T>
void serial_hemv(CBLAS_UPLO uplo, Index n, T alpha, const T* a, Index lda, const T* x, Index incx,
                 T beta, T* y, Index incy) {
  pick<T>(cblas_ssymv, cblas_dsymv, cblas_chemv, cblas_zhemv)(
      CblasColMajor, uplo, narrow(n), scalar(alpha), a, narrow(lda), x, narrow(incx), scalar(beta),
      y, narrow(incy));
}

/// Adds to `y` what some columns of the stored triangle, and their mirror image, give to A x.
template <typename T>
void add_band_product(CBLAS_UPLO uplo, Index n, Range band, const T* a, Index lda, const T* x,
                      T* y) {
  serial_hemv(uplo, band.size, T(1), a + band.begin * (lda + 1), lda, x + band.begin, 1, T(1),
              y + band.begin, 1);
  const Range rows = rows_beside(band, uplo, n);
  // The columns go a few at a time, so that the second product finds them in the cache.
  constexpr Index width = 16;
  for (Index j = band.begin; j < band.end() && rows.size > 0; j += width) {
    const Index columns = std::min(width, band.end() - j);
    const T* block = a + rows.begin + j * lda;
    gemv(CblasNoTrans, rows.size, columns, T(1), block, lda, x + j, 1, T(1), y + rows.begin, 1);
    gemv(CblasConjTrans, rows.size, columns, T(1), block, lda, x + rows.begin, 1, T(1), y + j, 1);
  }
}

}  // namespace

template <typename T>
Real<T> asum(Index n, const T* x, Index incx) {
  const Index parts = parts_for<T>(volume(n, 1), least_vector_work);
  return static_cast<Real<T>>(sum_ranges<double>(parts, n, [&](Range range) {
    const T* first = part_of(x, incx, n, range);
    if (incx == 1)
      return sum_magnitudes(reinterpret_cast<const Real<T>*>(first),
                            range.size * (is_complex<T> ? 2 : 1));
    double sum = 0;
    for (Index i = 0; i < range.size; ++i)
      sum += double{std::abs(std::real(first[i * incx]))} + std::abs(std::imag(first[i * incx]));
    return sum;
  }));
}

template <typename T>
void axpy(Index n, T alpha, const T* x, Index incx, T* y, Index incy) {
  const Index parts = incy == 0 ? 1 : parts_for<T>(volume(n, 1), least_vector_work);
  each_range(parts, n, [&](Range range) {
    CBLAS(T, axpy)(narrow(range.size), scalar(alpha), part_of(x, incx, n, range), narrow(incx),
                   part_of(y, incy, n, range), narrow(incy));
  });
}

template <typename T>
T dot(bool conjugates, Index n, const T* x, Index incx, const T* y, Index incy) {
  const auto function = conjugates
                            ? pick<T>(cblas_sdot, cblas_ddot, cblas_cdotc_sub, cblas_zdotc_sub)
                            : pick<T>(cblas_sdot, cblas_ddot, cblas_cdotu_sub, cblas_zdotu_sub);
  return sum_ranges<T>(parts_for<T>(volume(n, 1), least_vector_work), n, [&](Range range) {
    const auto call = [&](auto... result) {
      return function(narrow(range.size), part_of(x, incx, n, range), narrow(incx),
                      part_of(y, incy, n, range), narrow(incy), result...);
    };
    if constexpr (is_complex<T>) {
      T sum{};
      call(&sum);
      return sum;
    } else {
      return call();
    }
  });
}

template <typename T>
void gemv(CBLAS_TRANSPOSE op, Index m, Index n, T alpha, const T* a, Index lda, const T* x,
          Index incx, T beta, T* y, Index incy) {
  const bool is_plain = op == CblasNoTrans;
  const Index outputs = is_plain ? m : n;
  // With alpha 0, A may be null.
  const Index parts = alpha == T() ? 1 : parts_for<T>(volume(m, n), least_vector_work);
  each_range(parts, outputs, [&](Range range) {
    CBLAS(T, gemv)(CblasColMajor, op, narrow(is_plain ? range.size : m),
                   narrow(is_plain ? n : range.size), scalar(alpha),
                   a + range.begin * (is_plain ? 1 : lda), narrow(lda), x, narrow(incx),
                   scalar(beta), part_of(y, incy, outputs, range), narrow(incy));
  });
}

template <typename T>
void hemv(CBLAS_UPLO uplo, Index n, T alpha, const T* a, Index lda, const T* x, Index incx, T beta,
          T* y, Index incy) {
  const bool can_split = incx == 1 && incy == 1 && alpha != T();
  const Index parts = can_split ? parts_for<T>(volume(n, n), least_vector_work) : 1;
  if (parts == 1) return serial_hemv(uplo, n, alpha, a, lda, x, incx, beta, y, incy);

  // A band of columns adds to most of y, so each has a y of its own.
  std::vector<T, SlackAllocator<T>> products(parts * n);
  each_part(parts, [&](Index part) {
    if (const Range band = triangle_range(part, parts, uplo, n); band.size > 0)
      add_band_product(uplo, n, band, a, lda, x, &products[part * n]);
  });
  for (Index part = 1; part < parts; ++part) {
    for (Index i = 0; i < n; ++i) products[i] += products[part * n + i];
  }
  for (Index i = 0; i < n; ++i) y[i] = alpha * products[i] + (beta == T() ? T() : beta * y[i]);
}

INSTANTIATE_SDCZ(asum);
INSTANTIATE_SDCZ(axpy);
INSTANTIATE_SDCZ(dot);
INSTANTIATE_SDCZ(gemv);
INSTANTIATE_SDCZ(hemv);

}  // namespace gpushim::cpu::blas
