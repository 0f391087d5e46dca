// cuBLAS on the CPU back end beside the system's threaded OpenBLAS. Prints a line for each size:
// the type, the order, and the median nanoseconds of ours and of theirs.
#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "tools/bench/turns.hpp"

namespace {

/// One library's turn: adds the time of a call, measured five times.
void take_turn(std::vector<double>& nanoseconds, int calls, const auto& call) {
  begin_turn(call);
  for (int sample = 0; sample < 5; ++sample) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    nanoseconds.push_back(time.count() / calls);
  }
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

template <typename T>
bool compare(const char* name, auto ours, auto theirs, int n, int calls, int rounds) {
  const auto count = static_cast<std::size_t>(n) * n;
  cublasHandle_t blas = nullptr;
  T* a = nullptr;
  if (cublasCreate(&blas) != 0 || cudaMallocManaged(&a, 3 * count * sizeof(T)) != 0) return false;
  std::fill_n(a, 3 * count, T(0.5));
  T *b = a + count, *c = b + count;
  const T one = 1, zero = 0;
  bool is_right = true;
  std::vector<double> our_times, their_times;
  for (int round = 0; round < rounds; ++round) {
    take_turn(our_times, calls, [&] {
      is_right &= ours(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &zero, c, n) == 0;
    });
    take_turn(their_times, calls, [&] {
      theirs(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, one, a, n, b, n, zero, c, n);
    });
  }
  std::printf("%s %d %.1f %.1f\n", name, n, median(our_times), median(their_times));
  return cudaFree(a) == 0 && cublasDestroy(blas) == 0 && is_right;
}

bool compare_both(int n, int calls, int rounds) {
  return compare<float>("SGEMM", cublasSgemm, cblas_sgemm, n, calls, rounds) &&
         compare<double>("DGEMM", cublasDgemm, cblas_dgemm, n, calls, rounds);
}

}  // namespace

int main() {
  return compare_both(16, 1000, 41) && compare_both(256, 8, 41) && compare_both(2048, 1, 7) ? 0 : 1;
}
