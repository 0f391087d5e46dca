// Matrices that cross the blocks of LAPACK, and that several threads share. A factorisation is
// checked by its effect on a random vector, which costs far less than multiplying it out.
#include "tests/cpu/cusolver/harness.hpp"

using namespace testing;

namespace {

Matrix exchanged(Matrix x, const std::vector<int>& pivots) {
  for (int i = 0; i < std::ssize(pivots); ++i) std::swap(x(i, 0), x(pivots[i] - 1, 0));
  return x;
}

}  // namespace

TEST_CASE("LU of large matrices") {
  EACH_KIND;
  for (const auto& [m, n] :
       {std::pair{257, 257}, {520, 520}, {2100, 130}, {130, 2100}, {300, 449}}) {
    INFO(m << " by " << n);
    const int order = std::min(m, n);
    const auto a = random_matrix(solver, m, n), x = random_matrix(solver, n, 1);
    const Array lu(solver, a);
    const Device<int> pivots(order);
    OK(TYPED(getrf_bufferSize, getrf_bufferSize, m, n, lu, lu.ld, &solver.lwork));
    OK(TYPED(getrf, getrf, m, n, lu, lu.ld, solver.work(), pivots, solver.info));
    INFO_IS(0);
    const auto factors = lu.read();
    CLOSE(factors.left(order).triangle(lower).with_diagonal(1) *
              (factors.top(order).triangle(upper) * x),
          exchanged(a * x, pivots.read()));
  }
}

TEST_CASE("LU solves for many columns, and reports the first zero pivot of a large matrix") {
  EACH_KIND;
  constexpr int n = 300, columns = 70;
  auto a = random_dominant(solver, n, n);
  const auto b = random_matrix(solver, n, columns), mix = random_matrix(solver, columns, 1);
  const Array lu(solver, a), x(solver, b);
  const Device<int> pivots(n);
  OK(TYPED(getrf_bufferSize, getrf_bufferSize, n, n, lu, lu.ld, &solver.lwork));
  OK(TYPED(getrf, getrf, n, n, lu, lu.ld, solver.work(), pivots, solver.info));
  OK(TYPED(getrs, getrs, CUBLAS_OP_N, n, columns, lu, lu.ld, pivots, x, x.ld, solver.info));
  CLOSE(a * (x.read() * mix), b * mix);

  for (int i = 0; i < n; ++i) a(i, 200) = a(i, 280) = 0;
  const Array singular(solver, a);
  OK(TYPED(getrf, getrf, n, n, singular, singular.ld, solver.work(), pivots, solver.info));
  INFO_IS(201);
}

TEST_CASE("Cholesky of large matrices") {
  EACH_KIND;
  for (const int n : {257, 530}) {
    auto a = random_definite(solver, n);
    const auto x = random_matrix(solver, n, 1);
    for (const auto uplo : {lower, upper}) {
      INFO("order " << n << ", fill " << uplo);
      const Array stored(solver, a.stored(uplo));
      WITH_WORK(potrf, potrf, uplo, n, stored, stored.ld);
      INFO_IS(0);
      const auto factor = stored.read().triangle(uplo);
      CLOSE(uplo == lower ? factor * (factor.adjoint() * x) : factor.adjoint() * (factor * x),
            a * x);
    }
    a(n - 40, n - 40) = -1;
    const Array indefinite(solver, a);
    WITH_WORK(potrf, potrf, lower, n, indefinite, indefinite.ld);
    INFO_IS(n - 39);
  }
}

TEST_CASE("Eigenvectors of large matrices") {
  EACH_KIND;
  for (const auto& [n, uplo] : {std::pair{330, lower}, {290, upper}}) {
    INFO("order " << n);
    const auto a = random_hermitian(solver, n), x = random_matrix(solver, n, 1);
    const Array stored(solver, a.stored(uplo)), values(solver.real(), n);
    WITH_WORK(syevd, heevd, vectors, uplo, n, stored, stored.ld, values);
    INFO_IS(0);
    const auto v = stored.read();
    CLOSE(v.adjoint() * (v * x), x);
    CLOSE(v * (diagonal(values.read()) * x), a * (v * x));
  }
}

TEST_CASE("QR and SVD of large matrices") {
  EACH_KIND;
  for (const auto& [m, n] : {std::pair{2100, 70}, {300, 260}}) {
    INFO(m << " by " << n);
    const auto a = random_matrix(solver, m, n), x = random_matrix(solver, n, 1);
    const Array qr(solver, a), tau(solver, n);
    OK(TYPED(geqrf_bufferSize, geqrf_bufferSize, m, n, qr, qr.ld, &solver.lwork));
    OK(TYPED(geqrf, geqrf, m, n, qr, qr.ld, tau, WORK_AND_INFO));
    const auto r = qr.read().top(n).triangle(upper);
    WITH_WORK(orgqr, ungqr, m, n, n, qr, qr.ld, tau);
    CLOSE(qr.read() * (r * x), a * x);

    const Array given(solver, a), s(solver.real(), n), u(solver, m, n), vt(solver, n, n);
    OK(TYPED(gesvd_bufferSize, gesvd_bufferSize, m, n, &solver.lwork));
    OK(TYPED(gesvd, gesvd, 'S', 'S', m, n, given, given.ld, s, u, u.ld, vt, vt.ld, solver.work(),
             solver.lwork, nullptr, solver.info));
    INFO_IS(0);
    CLOSE(u.read() * (diagonal(s.read()) * (vt.read() * x)), a * x);
  }
}
