// The batched LU and QR families.
#include <vector>

#include "shim/cpu/blas/factors.hpp"
#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/cublas/arguments.hpp"
#include "shim/cpu/cublas/batch.hpp"
#include "shim/cpu/lapack.hpp"

namespace gpushim::cpu::cublas {
namespace {

/// Whether a factorisation or a solve is so small that it stays on the calling thread.
bool is_serial(Index m, Index n) { return m * n < 512; }

void for_matrices(Index count, Index m, Index n, const std::function<void(Index)>& body) {
  const auto work = static_cast<double>(m * n) * static_cast<double>(std::min(m, n));
  for_batch(count, is_shared_out(count, is_serial(m, n)), work, body);
}

/// `info` takes minus the position of the first argument that does not hold, as in LAPACK.
void require_in_order(int* info, std::initializer_list<std::pair<int, bool>> arguments) {
  at(info) = 0;
  for (const auto& [position, holds] : arguments) {
    if (!holds) *info = -position;
    require(holds, "an argument is out of range; info has its position");
  }
}

/// Gives the position of the first zero on the diagonal, from 1, or else 0.
template <typename T>
int first_zero(int n, const T* a, Index lda) {
  for (int i = 0; i < n; ++i) {
    if (a[i + i * lda] == T()) return i + 1;
  }
  return 0;
}

template <typename T>
int factor(int n, T* a, int lda, int* pivots) {
  if (pivots != nullptr) return blas::getrf(n, n, a, lda, pivots);
  for (int j = 0; j + 1 < n; ++j) {
    T* corner = a + j + Index{j} * lda;
    if (*corner == T()) continue;
    const int rest = n - j - 1;
    for (int i = 1; i <= rest; ++i) corner[i] /= *corner;
    blas::gemm<T>(CblasNoTrans, CblasNoTrans, rest, rest, 1, -1, corner + 1, lda, corner + lda, lda,
                  1, corner + 1 + lda, lda);
  }
  return first_zero(n, a, lda);
}

template <typename T>
void solve(CBLAS_TRANSPOSE trans, int n, int count, const T* lu, int lda, const int* pivots, T* b,
           int ldb) {
  for (int i = 0; i < n && pivots != nullptr; ++i)
    require(pivots[i] >= 1 && pivots[i] <= n, "a pivot is out of range");
  const auto exchange = [&](int i) {
    if (pivots != nullptr && pivots[i] - 1 != i)
      CBLAS(T, swap)(count, b + i, ldb, b + pivots[i] - 1, ldb);
  };
  const auto divide = [&](CBLAS_UPLO uplo) {
    blas::triangular(blas::Triangular::solve, CblasLeft, uplo, trans,
                     uplo == CblasLower ? CblasUnit : CblasNonUnit, n, count, T(1), lu, lda, b,
                     ldb);
  };
  const bool is_plain = trans == CblasNoTrans;
  for (int i = 0; i < n && is_plain; ++i) exchange(i);
  divide(is_plain ? CblasLower : CblasUpper);
  divide(is_plain ? CblasUpper : CblasLower);
  for (int i = n - 1; i >= 0 && !is_plain; --i) exchange(i);
}

template <typename T>
int invert(int n, const T* lu, int lda, const int* pivots, T* inverse, int ldc) {
  if (const int zero = first_zero(n, lu, lda); zero != 0) return zero;
  for (Index j = 0; j < n; ++j) {
    std::fill_n(inverse + j * ldc, n, T());
    inverse[j + j * ldc] = 1;
  }
  solve(CblasNoTrans, n, n, lu, lda, pivots, inverse, ldc);
  return 0;
}

template <typename T>
T* pivots_of(T* all, Index i, int n) {
  return all != nullptr ? all + i * n : nullptr;
}

template <typename T>
void getrf(Handle handle, int n, T* const* a, int lda, int* pivots, int* infos, int count) {
  const bool is_needed = has_work(handle, n, count);
  leading(lda, n);
  if (!is_needed) return;
  require_data(a);
  require(infos != nullptr || pivots == nullptr, "the array for info is null");
  for_matrices(count, n, n, [&](Index i) {
    const int info = factor(n, &at(a[i]), lda, pivots_of(pivots, i, n));
    if (infos != nullptr) infos[i] = info;
  });
}

template <typename T>
void getrs(Handle handle, Op op, int n, int columns, const T* const* a, int lda, const int* pivots,
           T* const* b, int ldb, int* info, int count) {
  live_handle(handle);
  require_in_order(info, {{1, static_cast<unsigned>(op) <= CUBLAS_OP_C},
                          {2, n >= 0},
                          {3, columns >= 0},
                          {5, lda >= std::max(n, 1)},
                          {8, ldb >= std::max(n, 1)},
                          {10, count >= 0}});
  if (!has_work(handle, n, columns, count)) return;
  require_data(a, b);
  for_matrices(count, n, columns, [&](Index i) {
    solve(checked(op), n, columns, &at(a[i]), lda, pivots_of(pivots, i, n), &at(b[i]), ldb);
  });
}

template <typename T>
void getri(Handle handle, int n, const T* const* a, int lda, const int* pivots, T* const* c,
           int ldc, int* infos, int count) {
  const bool is_needed = has_work(handle, n, count);
  leading(lda, n);
  leading(ldc, n);
  if (!is_needed) return;
  require_data(a, c, infos);
  for_matrices(count, n, n, [&](Index i) {
    require(a[i] != c[i], "the inverse cannot take the place of the factors");
    infos[i] = invert(n, &at(a[i]), lda, pivots_of(pivots, i, n), &at(c[i]), ldc);
  });
}

template <typename T>
void matinv(Handle handle, int n, const T* const* a, int lda, T* const* c, int ldc, int* infos,
            int count) {
  constexpr int largest = 32;
  const bool is_needed = has_work(handle, n, count);
  require(n <= largest, "the order is above 32");
  leading(lda, n);
  leading(ldc, n);
  if (!is_needed) return;
  require_data(a, c, infos);
  for_matrices(count, n, n, [&](Index i) {
    std::vector<T, SlackAllocator<T>> lu(static_cast<std::size_t>(n) * n);
    std::array<int, largest> pivots{};
    for (Index j = 0; j < n; ++j) std::copy_n(&at(a[i]) + j * lda, n, lu.data() + j * n);
    factor(n, lu.data(), n, pivots.data());
    infos[i] = invert(n, lu.data(), n, pivots.data(), &at(c[i]), ldc);
  });
}

/// Room for LAPACK's blocked code.
int workspace_for(int columns) { return narrow((Index{columns} + 65) * 64); }

template <typename T>
void geqrf(Handle handle, int m, int n, T* const* a, int lda, T* const* tau, int* info, int count) {
  live_handle(handle);
  require_in_order(info, {{1, m >= 0}, {2, n >= 0}, {4, lda >= std::max(m, 1)}, {7, count >= 0}});
  if (!has_work(handle, m, n, count)) return;
  require_data(a, tau);
  for_matrices(count, m, n, [&](Index i) {
    const int size = is_serial(m, n) ? n : workspace_for(n);
    const lapack::Scratch<T> work(size);
    lapack::run(LAPACK(T, geqrf), m, n, &at(a[i]), lda, &at(tau[i]), work.get(), size);
  });
}

template <typename T>
void gels(Handle handle, Op op, int m, int n, int columns, T* const* a, int lda, T* const* c,
          int ldc, int* info, int* infos, int count) {
  live_handle(handle);
  require_in_order(info, {{1, static_cast<unsigned>(op) <= CUBLAS_OP_C},
                          {2, m >= 0},
                          {3, n >= 0},
                          {4, columns >= 0},
                          {6, lda >= std::max(m, 1)},
                          {8, ldc >= std::max(m, 1)},
                          {11, count >= 0}});
  require_support(op == CUBLAS_OP_N && m >= n, "as in cuBLAS, A must be tall and not transposed");
  if (!has_work(handle, n, columns, count)) return;
  require_data(a, c);
  for_matrices(count, m, std::max(n, columns), [&](Index i) {
    const int widest = std::max(n, columns);
    const int size = n + (is_serial(m, n) ? widest : workspace_for(widest));
    const lapack::Scratch<T> work(size);
    const int status = lapack::run(LAPACK(T, gels), 'N', m, n, columns, &at(a[i]), lda, &at(c[i]),
                                   ldc, work.get(), size);
    // LAPACK takes a matrix of zeros for a success.
    if (infos != nullptr) infos[i] = status != 0 ? status : first_zero(n, a[i], lda);
  });
}

constexpr auto rows = std::to_array<Row>({
    SDCZ(ROW, getrfBatched, getrf),
    SDCZ(ROW, getrsBatched, getrs),
    SDCZ(ROW, getriBatched, getri),
    SDCZ(ROW, matinvBatched, matinv),
    SDCZ(ROW, geqrfBatched, geqrf),
    SDCZ(ROW, gelsBatched, gels),
});

}  // namespace

Rows batched_solver_rows() { return rows; }

}  // namespace gpushim::cpu::cublas
