// The LU factorisation. A null array of pivots means that no rows are exchanged.
#include "shim/cpu/blas/factors.hpp"
#include "shim/cpu/cusolver/forms.hpp"

namespace gpushim::cpu::cusolver {
namespace {

/// LAPACK has none. Halving puts nearly all the work in matrix products.
template <typename T>
int factor_without_pivoting(View<T> a) {
  const Index order = std::min(a.rows, a.columns);
  if (order == 1) {
    if (a(0, 0) == T()) return 1;
    for (Index i = 1; i < a.rows; ++i) a(i, 0) /= a(0, 0);
    return 0;
  }
  const Index half = order / 2;
  const View<T> rest{&a(half, half), a.ld, a.rows - half, a.columns - half};
  const int first = factor_without_pivoting(a.left(half));
  lapack::call(LAPACK(T, trsm), 'L', 'L', 'N', 'U', half, rest.columns, T(1), a.data, a.ld,
               a.column(half), a.ld);
  lapack::call(LAPACK(T, gemm), 'N', 'N', rest.rows, rest.columns, half, T(-1), &a(half, 0), a.ld,
               a.column(half), a.ld, T(1), rest.data, a.ld);
  const int second = factor_without_pivoting(rest);
  return first != 0 || second == 0 ? first : second + static_cast<int>(half);
}

template <typename T, typename Pivot = int>
void getrf(Call& call, Index m, Index n, T* a, Index lda, Pivot* ipiv) {
  call.size("m", m);
  call.size("n", n);
  const auto matrix = call.matrix("A", a, lda, m, n);
  if (!call.begin(m > 0 && n > 0)) return;
  if (ipiv == nullptr) return call.report(factor_without_pivoting(matrix));
  std::vector<blasint> pivots(std::min(m, n));
  call.report(blas::getrf(m, n, a, lda, pivots.data()));
  std::copy(pivots.begin(), pivots.end(), ipiv);
}

template <typename T>
void getrf_typed(Call& call, Index m, Index n, T* a, Index lda, T* /*work*/, int* ipiv) {
  getrf(call, m, n, a, lda, ipiv);
}

template <typename T>
void getrf_query(Call& call, Index m, Index n, T* a, Index lda) {
  getrf<T, int>(call, m, n, a, lda, nullptr);
}

template <typename T, typename Pivot = int>
void getrs(Call& call, cublasOperation_t trans, Index n, Index nrhs, const T* a, Index lda,
           const Pivot* ipiv, T* b, Index ldb) {
  const char operation = call.operation(trans);
  call.size("n", n);
  call.size("nrhs", nrhs);
  call.matrix("A", a, lda, n, n);
  call.matrix("B", b, ldb, n, nrhs);
  if (!call.begin(n > 0 && nrhs > 0)) return;
  std::vector<blasint> pivots(n);
  for (Index i = 0; i < n; ++i) {
    const Index row = ipiv != nullptr ? ipiv[i] : i + 1;
    call.check(1 <= row && row <= n, "ipiv", "names a row that is outside the matrix");
    pivots[i] = static_cast<blasint>(row);
  }
  blas::getrs(operation, n, nrhs, a, lda, pivots.data(), b, ldb);
}

/// Rows count from 1. With a negative step the exchanges are made last first, which undoes them.
template <typename T>
void laswp(Handle handle, Index n, T* a, Index lda, Index first, Index last, const int* ipiv,
           Index step) {
  const Call call(handle, "", nullptr);
  call.size("n", n);
  if (n == 0 || last < first || step == 0) return;
  call.check(first >= 1, "k1", "is less than 1");
  const auto matrix = call.matrix("A", a, lda, last, n);
  call.array("ipiv", ipiv, true);
  const auto partner = [&](Index row) { return ipiv[first - 1 + (row - first) * std::abs(step)]; };
  for (Index row = first; row <= last; ++row) {
    call.check(1 <= partner(row) && partner(row) <= lda, "ipiv",
               "names a row that is outside the matrix");
  }
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i <= last - first; ++i) {
      const Index row = step > 0 ? first + i : last - i;
      std::swap(matrix(row - 1, j), matrix(partner(row) - 1, j));
    }
  }
}

void xgetrf(Call& call, Params params, Index m, Index n, Type type, void* a, Index lda, Index* ipiv,
            Type compute_type) {
  with_type(call, params, type, compute_type,
            [&]<typename T>(T) { getrf(call, m, n, static_cast<T*>(a), lda, ipiv); });
}

void xgetrf_query(Call& call, Params params, Index m, Index n, Type type, void* a, Index lda,
                  Type compute_type) {
  xgetrf(call, params, m, n, type, a, lda, nullptr, compute_type);
}

void xgetrs(Call& call, Params params, cublasOperation_t trans, Index n, Index nrhs, Type type,
            const void* a, Index lda, const Index* ipiv, Type type_b, void* b, Index ldb) {
  with_type(call, params, type, type, [&]<typename T>(T) {
    getrs(call, trans, n, nrhs, static_cast<const T*>(a), lda, ipiv, call.typed<T>("B", type_b, b),
          ldb);
  });
}

constexpr auto rows = std::to_array<Row>({
    EACH_TYPE(PLAIN, getrf, getrf, getrf_typed, "m n A lda"),
    EACH_TYPE(WORK_SIZE, getrf, getrf, getrf_query),
    EACH_TYPE(PLAIN, getrs, getrs, getrs, "trans n nrhs A lda ipiv B ldb"),
    EACH_TYPE(AS_DECLARED, laswp, laswp, laswp),
    ROW(cusolverDnXgetrf,
        Forms<&xgetrf, "params m n dataType A lda ipiv computeType work">::with_buffers),
    ROW(cusolverDnXgetrf_bufferSize, Forms<&xgetrf_query, "">::buffer_sizes),
    ROW(cusolverDnXgetrs,
        Forms<&xgetrs, "params trans n nrhs dataType A lda ipiv typeB B ldb">::plain),
});

}  // namespace

Rows lu_rows() { return rows; }

}  // namespace gpushim::cpu::cusolver
