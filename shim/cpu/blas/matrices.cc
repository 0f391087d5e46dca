#include "shim/cpu/blas/matrices.hpp"

#include "shim/cpu/blas/splitting.hpp"

namespace gpushim::cpu::blas {
namespace {

/// Where row `i` of op(A) starts.
template <typename T>
const T* row_of(CBLAS_TRANSPOSE op, const T* a, Index lda, Index i) {
  return a == nullptr ? a : a + i * (op == CblasNoTrans ? 1 : lda);
}

/// Where column `j` of op(B) starts.
template <typename T>
const T* column_of(CBLAS_TRANSPOSE op, const T* b, Index ldb, Index j) {
  return b == nullptr ? b : b + j * (op == CblasNoTrans ? ldb : 1);
}

/// How many of a product's tiles go down its result. Each tile packs its own rows of A and columns
/// of B, so the squarest tiles cost least.
Index tiles_down(Index tiles, Index m, Index n) {
  const auto edges = [&](Index down) { return m / down + n / (tiles / down); };
  Index best = 1;
  for (Index down = 2; down <= tiles; ++down) {
    if (tiles % down == 0 && edges(down) < edges(best)) best = down;
  }
  return best;
}

/// With A on the left, the columns of B are independent problems; with A on the right, its rows
/// are. Runs `body(rows, columns, first_row, first_column)` for blocks of such problems.
template <typename T>
void each_independent_block(CBLAS_SIDE side, Index m, Index n, double work, const auto& body) {
  const bool is_left = side == CblasLeft;
  each_range(parts_for<T>(work, least_matrix_work), is_left ? n : m, [&](Range range) {
    is_left ? body(narrow(m), narrow(range.size), Index{0}, range.begin)
            : body(narrow(range.size), narrow(n), range.begin, Index{0});
  });
}

/// An update of one triangle of C by products of the form op(A) op(B)ᵀ.
template <typename T>
struct TriangleUpdate {
  bool is_hermitian;
  CBLAS_UPLO uplo;
  CBLAS_TRANSPOSE op;
  Index n, k;
  T* c;
  Index ldc;

  /// Runs `body(columns)` for ranges of C's columns that hold equal work.
  void each_band(int products, const auto& body) const {
    const Index parts = parts_for<T>(volume(n, n, k) * products / 2, least_matrix_work);
    each_part(parts, [&](Index part) {
      if (const Range columns = triangle_range(part, parts, uplo, n); columns.size > 0)
        body(columns);
    });
  }

  [[nodiscard]] T* diagonal_block(Range columns) const { return c + columns.begin * (ldc + 1); }

  /// One product, for what these columns hold outside their diagonal block.
  void update_beside(Range columns, T alpha, const T* a, Index lda, const T* b, Index ldb,
                     T beta) const {
    const Range rows = rows_beside(columns, uplo, n);
    if (rows.size == 0) return;
    const auto adjoint = is_hermitian ? CblasConjTrans : CblasTrans;
    gemm(op, op == CblasNoTrans ? adjoint : CblasNoTrans, rows.size, columns.size, k, alpha,
         row_of(op, a, lda, rows.begin), lda, row_of(op, b, ldb, columns.begin), ldb, beta,
         c + rows.begin + columns.begin * ldc, ldc);
  }
};

template <typename T>
bool is_hermitian(Symmetry symmetry) {
  return is_complex<T> && symmetry == Symmetry::hermitian;
}

}  // namespace

template <typename T>
void gemm(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, Index m, Index n, Index k, T alpha,
          const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc) {
  const auto multiply = [&](Range rows, Range columns) {
    if (rows.size == 0 || columns.size == 0) return;
    CBLAS(T, gemm)(CblasColMajor, op_a, op_b, narrow(rows.size), narrow(columns.size), narrow(k),
                   scalar(alpha), row_of(op_a, a, lda, rows.begin), narrow(lda),
                   column_of(op_b, b, ldb, columns.begin), narrow(ldb), scalar(beta),
                   c + rows.begin + columns.begin * ldc, narrow(ldc));
  };
  const Index tiles = parts_for<T>(volume(m, n, k), least_matrix_work);
  if (tiles == 1) return multiply({0, m}, {0, n});
  const Index down = tiles_down(tiles, narrow(m), narrow(n));
  each_part(tiles, [&](Index tile) {
    multiply(equal_range(tile % down, down, m), equal_range(tile / down, tiles / down, n));
  });
}

template <typename T>
void symm(Symmetry symmetry, CBLAS_SIDE side, CBLAS_UPLO uplo, Index m, Index n, T alpha,
          const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc) {
  const auto function = is_hermitian<T>(symmetry)
                            ? pick<T>(cblas_ssymm, cblas_dsymm, cblas_chemm, cblas_zhemm)
                            : CBLAS(T, symm);
  each_independent_block<T>(side, m, n, volume(m, n, side == CblasLeft ? m : n),
                            [&](blasint rows, blasint columns, Index i, Index j) {
                              function(CblasColMajor, side, uplo, rows, columns, scalar(alpha), a,
                                       narrow(lda), b + i + j * ldb, narrow(ldb), scalar(beta),
                                       c + i + j * ldc, narrow(ldc));
                            });
}

template <typename T>
void syrk(Symmetry symmetry, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op, Index n, Index k, T alpha,
          const T* a, Index lda, T beta, T* c, Index ldc) {
  const TriangleUpdate<T> update{is_hermitian<T>(symmetry), uplo, op, n, k, c, ldc};
  update.each_band(1, [&](Range columns) {
    const auto on_diagonal = [&](auto function, auto of_product, auto of_c) {
      function(CblasColMajor, uplo, op, narrow(columns.size), narrow(k), of_product,
               row_of(op, a, lda, columns.begin), narrow(lda), of_c, update.diagonal_block(columns),
               narrow(ldc));
    };
    if (update.is_hermitian) {
      on_diagonal(pick<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk), std::real(alpha),
                  std::real(beta));
    } else {
      on_diagonal(CBLAS(T, syrk), scalar(alpha), scalar(beta));
    }
    update.update_beside(columns, alpha, a, lda, a, lda, beta);
  });
}

template <typename T>
void syr2k(Symmetry symmetry, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op, Index n, Index k, T alpha,
           const T* a, Index lda, const T* b, Index ldb, T beta, T* c, Index ldc) {
  const TriangleUpdate<T> update{is_hermitian<T>(symmetry), uplo, op, n, k, c, ldc};
  update.each_band(2, [&](Range columns) {
    const auto on_diagonal = [&](auto function, auto of_c) {
      function(CblasColMajor, uplo, op, narrow(columns.size), narrow(k), scalar(alpha),
               row_of(op, a, lda, columns.begin), narrow(lda), row_of(op, b, ldb, columns.begin),
               narrow(ldb), of_c, update.diagonal_block(columns), narrow(ldc));
    };
    if (update.is_hermitian) {
      on_diagonal(pick<T>(cblas_ssyr2k, cblas_dsyr2k, cblas_cher2k, cblas_zher2k), std::real(beta));
    } else {
      on_diagonal(CBLAS(T, syr2k), scalar(beta));
    }
    update.update_beside(columns, alpha, a, lda, b, ldb, beta);
    update.update_beside(columns, update.is_hermitian ? conjugate(alpha) : alpha, b, ldb, a, lda,
                         T(1));
  });
}

template <typename T>
void triangular(Triangular action, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE op,
                CBLAS_DIAG diag, Index m, Index n, T alpha, const T* a, Index lda, T* b,
                Index ldb) {
  const auto function = action == Triangular::solve ? CBLAS(T, trsm) : CBLAS(T, trmm);
  each_independent_block<T>(side, m, n, volume(m, n, side == CblasLeft ? m : n),
                            [&](blasint rows, blasint columns, Index i, Index j) {
                              function(CblasColMajor, side, uplo, op, diag, rows, columns,
                                       scalar(alpha), a, narrow(lda), b + i + j * ldb, narrow(ldb));
                            });
}

INSTANTIATE_SDCZ(gemm);
INSTANTIATE_SDCZ(symm);
INSTANTIATE_SDCZ(syrk);
INSTANTIATE_SDCZ(syr2k);
INSTANTIATE_SDCZ(triangular);

}  // namespace gpushim::cpu::blas
