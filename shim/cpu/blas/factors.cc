#include "shim/cpu/blas/factors.hpp"

#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/blas/splitting.hpp"
#include "shim/cpu/lapack.hpp"

namespace gpushim::cpu::blas {
namespace {

constexpr Index lu_panel_width = 64, cholesky_block_width = 128;

/// LU a panel of columns at a time. Factoring a panel is serial, so one thread updates and factors
/// the next panel while the others update the columns beyond it.
template <typename T>
class PanelLu {
 public:
  PanelLu(Index m, Index n, T* a, Index lda, blasint* pivots, Index threads)
      : m_(m), n_(n), lda_(lda), threads_(threads), a_(a), pivots_(pivots) {}

  int run() {
    Range panel = panel_at(0);
    factor(panel);
    while (panel.size > 0 && panel.end() < n_) {
      const Range next = panel_at(panel.end());
      update_all(panel, next);
      panel = next;
    }
    each_range(threads_, std::min(m_, n_), [&](Range columns) { exchange_late_rows(columns); });
    return info_;
  }

 private:
  [[nodiscard]] T* at(Index row, Index column) const { return a_ + row + column * lda_; }

  /// Empty at the end of the diagonal.
  [[nodiscard]] Range panel_at(Index begin) const {
    return {begin, std::min(lu_panel_width, std::min(m_, n_) - begin)};
  }

  void factor(Range panel) {
    const int info = lapack::run(LAPACK(T, getrf), m_ - panel.begin, panel.size,
                                 at(panel.begin, panel.begin), lda_, pivots_ + panel.begin);
    if (info_ == 0 && info != 0) info_ = narrow(info + panel.begin);
    for (Index i = panel.begin; i < panel.end(); ++i) pivots_[i] += narrow(panel.begin);
  }

  void exchange_rows(Range pivots, Range columns) const {
    if (pivots.size == 0 || columns.size == 0) return;
    lapack::call(LAPACK(T, laswp), columns.size, at(0, columns.begin), lda_, pivots.begin + 1,
                 pivots.end(), pivots_, 1);
  }

  /// Applies a factored panel to some columns on its right.
  void update(Range panel, Range columns) const {
    if (columns.size == 0) return;
    exchange_rows(panel, columns);
    T* upper = at(panel.begin, columns.begin);
    triangular(Triangular::solve, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, panel.size,
               columns.size, T(1), at(panel.begin, panel.begin), lda_, upper, lda_);
    gemm(CblasNoTrans, CblasNoTrans, m_ - panel.end(), columns.size, panel.size, T(-1),
         at(panel.end(), panel.begin), lda_, upper, lda_, T(1), at(panel.end(), columns.begin),
         lda_);
  }

  void update_all(Range panel, Range next) {
    // The first thread takes fewer columns, since a panel costs as much as updating several.
    const Index rest = n_ - panel.end(), panel_cost = 2 * next.size;
    const Index share = (rest + panel_cost) / threads_ - panel_cost;
    const Range first{panel.end(), std::min(rest, std::max(next.size, share / 16 * 16))};
    each_part(threads_, [&](Index part) {
      if (part == 0) {
        update(panel, first);
        if (next.size > 0) factor(next);
      } else {
        const Range columns = equal_range(part - 1, threads_ - 1, rest - first.size);
        update(panel, {first.end() + columns.begin, columns.size});
      }
    });
  }

  /// Gives some columns of L the exchanges of the panels that came after their own.
  void exchange_late_rows(Range columns) const {
    for (Index j = columns.begin; j < columns.end();) {
      const Index panel_end = panel_at(j / lu_panel_width * lu_panel_width).end();
      const Index end = std::min(panel_end, columns.end());
      exchange_rows({panel_end, std::min(m_, n_) - panel_end}, {j, end - j});
      j = end;
    }
  }

  Index m_, n_, lda_, threads_;
  T* a_;
  blasint* pivots_;
  int info_ = 0;
};

}  // namespace

template <typename T>
int getrf(Index m, Index n, T* a, Index lda, blasint* pivots) {
  const Index threads = parts_for<T>(volume(m, n, std::min(m, n)), 16 * least_matrix_work);
  if (threads == 1) return lapack::run(LAPACK(T, getrf), m, n, a, lda, pivots);
  return PanelLu<T>(m, n, a, lda, pivots, threads).run();
}

template <typename T>
void getrs(char op, Index n, Index columns, const T* a, Index lda, const blasint* pivots, T* b,
           Index ldb) {
  each_range(parts_for<T>(volume(n, n, columns), least_matrix_work), columns, [&](Range range) {
    lapack::run(LAPACK(T, getrs), op, n, range.size, a, lda, pivots, b + range.begin * ldb, ldb);
  });
}

template <typename T>
int potrf(char triangle, Index n, T* a, Index lda) {
  if (parts_for<T>(volume(n, n, n), 8 * least_matrix_work) == 1)
    return lapack::run(LAPACK(T, potrf), triangle, n, a, lda);

  const bool is_lower = triangle == 'L';
  const auto uplo = is_lower ? CblasLower : CblasUpper;
  const Index width = std::min(cholesky_block_width, (n + 31) / 32 * 16);
  for (Index j = 0; j < n; j += width) {
    const Index size = std::min(width, n - j), rest = n - j - size;
    T* block = a + j * (lda + 1);
    if (const int info = potrf(triangle, size, block, lda); info != 0) return narrow(j + info);
    if (rest == 0) break;
    T* beside = block + size * (is_lower ? 1 : lda);
    triangular(Triangular::solve, is_lower ? CblasRight : CblasLeft, uplo, CblasConjTrans,
               CblasNonUnit, is_lower ? rest : size, is_lower ? size : rest, T(1), block, lda,
               beside, lda);
    syrk(Symmetry::hermitian, uplo, is_lower ? CblasNoTrans : CblasConjTrans, rest, size, T(-1),
         beside, lda, T(1), block + size * (lda + 1), lda);
  }
  return 0;
}

INSTANTIATE_SDCZ(getrf);
INSTANTIATE_SDCZ(getrs);
INSTANTIATE_SDCZ(potrf);

}  // namespace gpushim::cpu::blas
