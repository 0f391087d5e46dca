// Times cuSOLVER on the CPU back end and the system's threaded LAPACK, in turns, on the same
// memory. Prints a line for each routine: its name, and the median milliseconds of each.
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

#include "tools/bench/turns.hpp"

extern "C" {
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dsyevd_(const char*, const char*, const int*, double*, const int*, double*, double*,
             const int*, int*, const int*, int*, std::size_t, std::size_t);
}

namespace {

constexpr int n = 1024, elements = n * n;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a call failed with %d\n", status);
  std::exit(1);
}

template <typename T>
T* allocate(int count) {
  void* start = nullptr;
  check(cudaMalloc(&start, count * sizeof(T)));
  return static_cast<T*>(start);
}

std::vector<double> symmetric(double added_to_diagonal) {
  std::mt19937 generator(1);
  std::vector<double> a(elements);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i <= j; ++i)
      a[i + j * n] = a[j + i * n] = std::uniform_real_distribution(-1.0, 1.0)(generator);
    a[j + j * n] += added_to_diagonal;
  }
  return a;
}

}  // namespace

int main() {
  cusolverDnHandle_t handle = nullptr;
  check(cusolverDnCreate(&handle));
  constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  constexpr auto vectors = CUSOLVER_EIG_MODE_VECTOR;
  auto *a = allocate<double>(elements), *w = allocate<double>(n);
  int lwork = 0;
  check(cusolverDnDsyevd_bufferSize(handle, vectors, lower, n, a, n, w, &lwork));
  auto* work = allocate<double>(lwork);
  const int integer_count = 3 + 5 * n;
  int *integers = allocate<int>(integer_count), *info = allocate<int>(1);

  const auto compare = [&](const char* name, int rounds, const std::vector<double>& matrix,
                           const std::function<int()>& ours, const std::function<void()>& direct) {
    std::array<std::vector<double>, 2> times;
    for (int turn = 0; turn < 2 * rounds; ++turn) {
      // Each goes first in every other round.
      const int side = (turn + turn / 2) % 2;
      const auto milliseconds = [&] {
        std::copy(matrix.begin(), matrix.end(), a);
        const auto start = std::chrono::steady_clock::now();
        side == 0 ? check(ours()) : direct();
        const auto time = std::chrono::steady_clock::now() - start;
        check(*info);
        return std::chrono::duration<double, std::milli>(time).count();
      };
      begin_turn(milliseconds);
      for (int sample = 0; sample < 3; ++sample) times[side].push_back(milliseconds());
    }
    for (auto& side : times) std::sort(side.begin(), side.end());
    std::printf("%s %f %f\n", name, times[0][3 * rounds / 2], times[1][3 * rounds / 2]);
  };

  compare(
      "dgetrf", 21, symmetric(0),
      [&] { return cusolverDnDgetrf(handle, n, n, a, n, work, integers, info); },
      [&] { dgetrf_(&n, &n, a, &n, integers, info); });
  compare(
      "dpotrf", 21, symmetric(n),
      [&] { return cusolverDnDpotrf(handle, lower, n, a, n, work, lwork, info); },
      [&] { dpotrf_("L", &n, a, &n, info, 1); });
  compare(
      "dsyevd", 7, symmetric(0),
      [&] { return cusolverDnDsyevd(handle, vectors, lower, n, a, n, w, work, lwork, info); },
      [&] { dsyevd_("V", "L", &n, a, &n, w, work, &lwork, integers, &integer_count, info, 1, 1); });
}
