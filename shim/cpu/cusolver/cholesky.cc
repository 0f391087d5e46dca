// The Cholesky factorisation, and what is done with triangular factors.
#include "shim/cpu/cusolver/cholesky.hpp"

#include "shim/cpu/cusolver/forms.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::cusolver {
namespace {

template <typename T>
View<T> square(const Call& call, Index n, T* a, Index lda) {
  call.size("n", n);
  return call.matrix("A", a, lda, n, n);
}

template <typename T>
void potrf(Call& call, Fill uplo, Index n, T* a, Index lda) {
  const char triangle = call.triangle(uplo);
  const auto matrix = square(call, n, a, lda);
  if (call.begin(n > 0)) call.report(factor_cholesky(triangle, matrix));
}

template <typename T>
void potrs(Call& call, Fill uplo, Index n, Index nrhs, const T* a, Index lda, T* b, Index ldb) {
  const char triangle = call.triangle(uplo);
  call.size("n", n);
  call.size("nrhs", nrhs);
  call.matrix("A", a, lda, n, n);
  call.matrix("B", b, ldb, n, nrhs);
  if (call.begin(n > 0 && nrhs > 0))
    lapack::run(LAPACK(T, potrs), triangle, n, nrhs, a, lda, b, ldb);
}

template <typename T>
void potri(Call& call, Fill uplo, Index n, T* a, Index lda) {
  const char triangle = call.triangle(uplo);
  square(call, n, a, lda);
  if (call.begin(n > 0)) call.report(lapack::run(LAPACK(T, potri), triangle, n, a, lda));
}

template <typename T>
void lauum(Call& call, Fill uplo, Index n, T* a, Index lda) {
  const char triangle = call.triangle(uplo);
  square(call, n, a, lda);
  if (call.begin(n > 0)) lapack::run(LAPACK(T, lauum), triangle, n, a, lda);
}

template <typename T>
void check_batch(const Call& call, const char* name, T* const* matrices, Index ld, Index rows,
                 Index columns, Index count) {
  call.matrix(name, matrices, ld, rows, count > 0 ? columns : 0);
  if (rows > 0 && columns > 0)
    call.check(std::count(matrices, matrices + count, nullptr) == 0, name, "holds a null pointer");
}

/// The threads share out small matrices, and work together on each larger one.
void for_batch(Index count, Index n, Index columns, const std::function<void(Index)>& body) {
  const auto piece = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  };
  if (n * columns >= 1024) return piece(0, count);
  parallel_for(count, 64, piece);
}

template <typename T>
void potrf_batched(Call& call, Trailing<int> last, Fill uplo, Index n, T* const* a, Index lda) {
  const int count = std::get<0>(last);
  const char triangle = call.triangle(uplo);
  call.size("n", n);
  call.batch(count);
  check_batch(call, "A", a, lda, n, n, count);
  if (!call.begin(n > 0)) return;
  for_batch(count, n, n,
            [&](Index i) { call.report(factor_cholesky(triangle, View<T>{a[i], lda, n, n}), i); });
}

/// Here `info` is one number for the whole batch.
template <typename T>
void potrs_batched(Call& call, Trailing<int> last, Fill uplo, Index n, Index nrhs, T* const* a,
                   Index lda, T* const* b, Index ldb) {
  const int count = std::get<0>(last);
  const char triangle = call.triangle(uplo);
  call.size("n", n);
  call.size("nrhs", nrhs);
  call.size("batchSize", count);
  check_batch(call, "A", a, lda, n, n, count);
  check_batch(call, "B", b, ldb, n, nrhs, count);
  if (!call.begin(n > 0 && nrhs > 0)) return;
  for_batch(count, n, nrhs, [&](Index i) {
    lapack::run(LAPACK(T, potrs), triangle, n, nrhs, a[i], lda, b[i], ldb);
  });
}

void xpotrf(Call& call, Params params, Fill uplo, Index n, Type type, void* a, Index lda,
            Type compute_type) {
  with_type(call, params, type, compute_type,
            [&]<typename T>(T) { potrf(call, uplo, n, static_cast<T*>(a), lda); });
}

void xpotrs(Call& call, Params params, Fill uplo, Index n, Index nrhs, Type type, const void* a,
            Index lda, Type type_b, void* b, Index ldb) {
  with_type(call, params, type, type, [&]<typename T>(T) {
    potrs(call, uplo, n, nrhs, static_cast<const T*>(a), lda, call.typed<T>("B", type_b, b), ldb);
  });
}

void xtrtri(Call& call, Fill uplo, cublasDiagType_t diag, Index n, Type type, void* a, Index lda) {
  const char triangle = call.triangle(uplo);
  call.check(diag == CUBLAS_DIAG_UNIT || diag == CUBLAS_DIAG_NON_UNIT, "diag",
             "is not a cublasDiagType_t");
  require_support(is_element_type(type), "the data type must be single or double precision");
  with_type(call, nullptr, type, type, [&]<typename T>(T) {
    square(call, n, static_cast<T*>(a), lda);
    if (!call.begin(n > 0)) return;
    call.report(
        lapack::run(LAPACK(T, trtri), triangle, diag == CUBLAS_DIAG_UNIT ? 'U' : 'N', n, a, lda));
  });
}

constexpr auto rows = std::to_array<Row>({
    EACH_TYPE(WITH_WORK_AND_SIZE, potrf, potrf, potrf, "uplo n A lda work"),
    EACH_TYPE(WITH_WORK_AND_SIZE, potri, potri, potri, "uplo n A lda work"),
    EACH_TYPE(WITH_WORK_AND_SIZE, lauum, lauum, lauum, "uplo n A lda work"),
    EACH_TYPE(PLAIN, potrs, potrs, potrs, "uplo n nrhs A lda B ldb"),
    EACH_TYPE(PLAIN, potrfBatched, potrfBatched, potrf_batched, "uplo n A lda info batchSize"),
    EACH_TYPE(PLAIN, potrsBatched, potrsBatched, potrs_batched,
              "uplo n nrhs A lda B ldb info batchSize"),
    WITH_BUFFERS_AND_SIZES(cusolverDnXpotrf, xpotrf,
                           "params uplo n dataType A lda computeType work"),
    ROW(cusolverDnXpotrs, Forms<&xpotrs, "params uplo n nrhs dataType A lda typeB B ldb">::plain),
    WITH_BUFFERS_AND_SIZES(cusolverDnXtrtri, xtrtri, "uplo diag n dataType A lda work"),
});

}  // namespace

Rows cholesky_rows() { return rows; }

}  // namespace gpushim::cpu::cusolver
