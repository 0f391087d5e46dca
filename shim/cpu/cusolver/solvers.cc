// gesv and gels. The lowest precision that a host names is a permission, and single is the lowest
// that a CPU is faster in: only a square system in double precision is factored lower and refined.
#include "shim/cpu/blas/factors.hpp"
#include "shim/cpu/cusolver/forms.hpp"
#include "shim/cpu/cusolver/refinement.hpp"

namespace gpushim::cpu::cusolver {
namespace {

using Settings = cusolverDnIRSParams;
using Infos = cusolverDnIRSInfos;

// Iteration counts that say why refinement failed.
constexpr int overflow_in_conversion = -2, failed_factorisation = -3, overflow = -5;

template <typename T>
struct System {
  View<T> a, b, x;
  int* pivots;  ///< May be null.
};

/// LU factors, in place.
template <typename T>
struct Lu {
  Lu(View<T> matrix, int* for_host) : a(matrix), pivots(a.rows) {
    info = blas::getrf(a.rows, a.rows, a.data, a.ld, pivots.data());
    if (for_host != nullptr) std::copy(pivots.begin(), pivots.end(), for_host);
  }

  void solve(View<T> b) const {
    blas::getrs('N', a.rows, b.columns, a.data, a.ld, pivots.data(), b.data, b.ld);
  }

  View<T> a;
  std::vector<blasint> pivots;
  int info;
};

template <typename T>
void find_residual(const System<T>& s, View<T> residual) {
  copy(s.b, residual);
  lapack::call(LAPACK(T, gemm), 'N', 'N', s.b.rows, s.b.columns, s.x.rows, T(-1), s.a.data, s.a.ld,
               s.x.data, s.x.ld, T(1), residual.data, residual.ld);
}

template <typename T>
void record(Infos& infos, int step, View<T> residual) {
  infos.steps = step;
  if (!infos.keeps_history) return;
  auto& history = std::get<std::vector<Real<T>>>(infos.history);
  history[step] = static_cast<Real<T>>(step);
  history[step + history.size() / 2] = static_cast<Real<T>>(largest_part(residual));
}

template <typename T>
double infinity_norm(View<T> a) {
  std::vector<double> sums(a.rows);
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i)
      sums[i] += std::abs(std::real(a(i, j))) + std::abs(std::imag(a(i, j)));
  }
  return *std::max_element(sums.begin(), sums.end());
}

/// Classical refinement of a solution from single-precision factors. Returns the iteration count.
template <typename T>
int refine(const Settings& settings, Infos& infos, const System<T>& s) {
  using Low = std::conditional_t<is_complex<T>, C, S>;
  const Matrix<Low> factors(s.a), correction(s.b);
  if (!is_finite(factors) || !is_finite(correction)) return overflow_in_conversion;
  const Lu<Low> lu(factors, s.pivots);
  if (lu.info != 0) return failed_factorisation;

  // √n unit roundoffs, but no less than the one ulp that rounding the residual can cost.
  const double usual = std::numeric_limits<D>::epsilon() * std::max(std::sqrt(s.a.rows) / 2, 1.0);
  const double bound = (settings.tolerance > 0 ? settings.tolerance : usual) * infinity_norm(s.a);
  const Matrix<T> residual(s.b);
  for (int step = 0;; ++step) {
    lu.solve(correction);
    for (Index j = 0; j < s.x.columns; ++j) {
      for (Index i = 0; i < s.x.rows; ++i)
        s.x(i, j) = T(correction(i, j)) + (step == 0 ? T() : s.x(i, j));
    }
    find_residual(s, residual);
    record(infos, step, residual);
    if (!is_finite(residual)) return overflow;
    bool has_converged = true;
    for (Index j = 0; j < s.x.columns; ++j) {
      has_converged &= largest_part(residual.at(j * residual.ld).left(1)) <=
                       bound * largest_part(s.x.at(j * s.x.ld).left(1));
    }
    if (has_converged || settings.method == CUSOLVER_IRS_REFINE_NONE) return step;
    if (step == settings.max_iterations) return -std::max(step, 1);
    copy(residual, correction);
  }
}

/// In the main precision. `factors` starts as A, and may be A itself. Returns `info`.
template <typename T>
int solve_square(const System<T>& s, View<T> factors) {
  const Lu<T> lu(factors, s.pivots);
  copy(s.b, s.x);
  if (lu.info == 0) lu.solve(s.x);
  return lu.info;
}

template <typename T>
int solve_least_squares(const System<T>& s, View<T> factors) {
  // LAPACK would answer a matrix of zeros with a solution, and print about a NaN.
  if (largest_part(s.a) == 0) return 1;
  if (!is_finite(s.a) || !is_finite(s.b)) {
    spoil(s.x);
    return 0;
  }
  const Matrix<T> b(s.b);
  const int info = Workspace().run<T>(LAPACK(T, gels), 'N', s.a.rows, s.a.columns, b.columns,
                                      factors.data, factors.ld, b.data, b.ld);
  copy(b, s.x);
  return info;
}

/// Sets `infos.iterations`, and returns `info`.
template <typename T>
int solve(const Settings& settings, Infos& infos, const System<T>& s, bool is_square) {
  const bool may_be_lower = settings.lowest != settings.main;
  if constexpr (std::is_same_v<Real<T>, D>) {
    if (is_square && may_be_lower) {
      const int count = infos.iterations = refine(settings, infos, s);
      if (count >= 0) return 0;
      if (settings.falls_back) return solve_square(s, s.a);
      require(infos.steps == settings.max_iterations && is_finite(s.x),
              CUSOLVER_STATUS_IRS_OUT_OF_RANGE,
              "the system cannot be solved in single precision, and falling back is disabled");
      return 0;
    }
  }
  const Matrix<T> factors(s.a);
  const int info = is_square ? solve_square<T>(s, factors) : solve_least_squares<T>(s, factors);
  if (info != 0) infos.iterations = failed_factorisation;
  if (info == 0 && infos.keeps_history) {
    const Matrix<T> residual(s.b);
    find_residual(s, residual);
    record(infos, 0, residual);
  }
  if (info != 0 || (settings.method == CUSOLVER_IRS_REFINE_NONE && !may_be_lower))
    copy(factors, s.a);
  return info;
}

struct Shape {
  bool is_square;
  Index m, n, nrhs;

  void check(const Call& call) const {
    call.size(is_square ? "n" : "m", m);
    call.check(0 <= n && n <= m, "n", "is not between 0 and m");
    call.size("nrhs", nrhs);
  }
};

template <typename T>
void run(Call& call, const Settings& settings, Infos& infos, const Shape& shape, T* a, Index lda,
         int* ipiv, T* b, Index ldb, T* x, Index ldx, int* iterations) {
  const auto [is_square, m, n, nrhs] = shape;
  shape.check(call);
  System<T> system{call.matrix("A", a, lda, m, n), call.matrix("B", b, ldb, m, nrhs),
                   call.matrix("X", x, ldx, n, nrhs), ipiv};
  call.array("iter", iterations, true);
  require(!call.workspace().is_empty() || n == 0 || nrhs == 0, CUSOLVER_STATUS_INVALID_WORKSPACE,
          "the workspace is smaller than the size query said");
  *iterations = infos.iterations = infos.steps = 0;
  infos.max_iterations = settings.max_iterations;
  if (infos.keeps_history)
    infos.history = std::vector<Real<T>>(2 * (settings.max_iterations + Index{1}));
  if (!call.begin(n > 0 && nrhs > 0)) return;

  // Hosts used to LAPACK give one array for B and X.
  const Matrix<T> right_side(system.b);
  system.b = right_side;
  spoil(system.x);
  // The count explains a failure too.
  struct Reporter {
    const Infos& infos;
    int* iterations;
    ~Reporter() { *iterations = infos.iterations; }
  } const reporter{infos, iterations};
  const int info = solve(settings, infos, system, is_square);
  if (info != 0) spoil(system.x);
  call.report(info);
}

/// What the forms with two letters of precision ask for. Only whether the two differ matters.
Settings implied_settings(bool may_be_lower) {
  Settings settings;
  settings.method = CUSOLVER_IRS_REFINE_CLASSICAL;
  settings.main = CUSOLVER_R_64F;
  settings.lowest = may_be_lower ? CUSOLVER_R_32F : CUSOLVER_R_64F;
  return settings;
}

template <typename T, bool may_be_lower>
void gesv(Handle handle, Index n, Index nrhs, T* a, Index lda, int* ipiv, T* b, Index ldb, T* x,
          Index ldx, void* work, std::size_t bytes, int* iterations, int* info) {
  Call call(handle, "n nrhs A lda ipiv B ldb X ldx work bytes iter", info, {work, bytes});
  Infos infos;
  run(call, implied_settings(may_be_lower), infos, {true, n, n, nrhs}, a, lda, ipiv, b, ldb, x, ldx,
      iterations);
}

template <typename T, bool may_be_lower>
void gels(Handle handle, Index m, Index n, Index nrhs, T* a, Index lda, T* b, Index ldb, T* x,
          Index ldx, void* work, std::size_t bytes, int* iterations, int* info) {
  Call call(handle, "m n nrhs A lda B ldb X ldx work bytes iter", info, {work, bytes});
  Infos infos;
  run(call, implied_settings(may_be_lower), infos, {false, m, n, nrhs}, a, lda, nullptr, b, ldb, x,
      ldx, iterations);
}

void gels_size(Handle handle, Index m, Index n, Index nrhs, const void* a, Index lda, const void* b,
               Index ldb, const void* x, Index ldx, void* /*work*/, std::size_t* bytes) {
  Call call(handle);
  Shape{false, m, n, nrhs}.check(call);
  call.matrix("A", static_cast<const char*>(a), lda, m, n);
  call.matrix("B", static_cast<const char*>(b), ldb, m, nrhs);
  call.matrix("X", static_cast<const char*>(x), ldx, n, nrhs);
  at(bytes) = call.workspace().needed_bytes();
}

void gesv_size(Handle handle, Index n, Index nrhs, const void* a, Index lda, int* /*ipiv*/,
               const void* b, Index ldb, const void* x, Index ldx, void* work, std::size_t* bytes) {
  Call(handle).size("n", n);
  gels_size(handle, n, n, nrhs, a, lda, b, ldb, x, ldx, work, bytes);
}

void run_as_set(Call& call, Settings* params, Infos* infos, const Shape& shape, void* a, Index lda,
                void* b, Index ldb, void* x, Index ldx, int* iterations) {
  const Type type = checked_type(live_params(params), shape.nrhs);
  with_type(call, nullptr, type, type, [&]<typename T>(T) {
    run(call, *params, live_infos(infos), shape, static_cast<T*>(a), lda, nullptr,
        static_cast<T*>(b), ldb, static_cast<T*>(x), ldx, iterations);
  });
}

void xgesv(Handle handle, Settings* params, Infos* infos, Index n, Index nrhs, void* a, Index lda,
           void* b, Index ldb, void* x, Index ldx, void* work, std::size_t bytes, int* iterations,
           int* info) {
  Call call(handle, "params infos n nrhs A lda B ldb X ldx work bytes iter", info, {work, bytes});
  run_as_set(call, params, infos, {true, n, n, nrhs}, a, lda, b, ldb, x, ldx, iterations);
}

void xgels(Handle handle, Settings* params, Infos* infos, Index m, Index n, Index nrhs, void* a,
           Index lda, void* b, Index ldb, void* x, Index ldx, void* work, std::size_t bytes,
           int* iterations, int* info) {
  Call call(handle, "params infos m n nrhs A lda B ldb X ldx work bytes iter", info, {work, bytes});
  run_as_set(call, params, infos, {false, m, n, nrhs}, a, lda, b, ldb, x, ldx, iterations);
}

void xgels_size(Handle handle, Settings* params, Index m, Index n, Index nrhs, std::size_t* bytes) {
  Call call(handle);
  checked_type(live_params(params), nrhs);
  Shape{false, m, n, nrhs}.check(call);
  at(bytes) = call.workspace().needed_bytes();
}

void xgesv_size(Handle handle, Settings* params, Index n, Index nrhs, std::size_t* bytes) {
  Call(handle).size("n", n);
  xgels_size(handle, params, n, n, nrhs, bytes);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define SOLVERS(T, lowest)                                            \
  ROW(cusolverDn##T##lowest##gesv, gesv<T, #T[0] != #lowest[0]>),     \
      ROW(cusolverDn##T##lowest##gels, gels<T, #T[0] != #lowest[0]>), \
      ROW(cusolverDn##T##lowest##gesv_bufferSize, gesv_size),         \
      ROW(cusolverDn##T##lowest##gels_bufferSize, gels_size)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
constexpr auto rows = std::to_array<Row>({
    SOLVERS(S, S), SOLVERS(S, H), SOLVERS(S, B), SOLVERS(S, X),
    SOLVERS(D, D), SOLVERS(D, S), SOLVERS(D, H), SOLVERS(D, B), SOLVERS(D, X),
    SOLVERS(C, C), SOLVERS(C, K), SOLVERS(C, E), SOLVERS(C, Y),
    SOLVERS(Z, Z), SOLVERS(Z, C), SOLVERS(Z, K), SOLVERS(Z, E), SOLVERS(Z, Y),
    ROW(cusolverDnIRSXgesv, xgesv), ROW(cusolverDnIRSXgesv_bufferSize, xgesv_size),
    ROW(cusolverDnIRSXgels, xgels), ROW(cusolverDnIRSXgels_bufferSize, xgels_size),
});
// clang-format on

}  // namespace

Rows solver_rows() { return rows; }

}  // namespace gpushim::cpu::cusolver
