// cuFFT on the CPU back end and FFTW take turns at each transform. Prints its name, and each one's
// best microseconds.
#include <cuda_runtime_api.h>
#include <cufftXt.h>
#include <fftw3.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#include "tools/bench/turns.hpp"

namespace {

using Work = std::function<void()>;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a call failed with status %d\n", status);
  std::exit(1);
}

double microseconds(const Work& work, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  const auto time = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::micro>(time).count() / repeats;
}

Work fftw_for(cufftType type, const std::vector<int>& lengths, void* input, void* output) {
  const int rank = static_cast<int>(lengths.size());
  if (type == CUFFT_Z2Z) {
    auto* plan = fftw_plan_dft(rank, lengths.data(), static_cast<fftw_complex*>(input),
                               static_cast<fftw_complex*>(output), FFTW_FORWARD, FFTW_MEASURE);
    return [=] { fftw_execute(plan); };
  }
  auto* const to = static_cast<fftwf_complex*>(output);
  auto* plan =
      type == CUFFT_R2C
          ? fftwf_plan_dft_r2c(rank, lengths.data(), static_cast<float*>(input), to, FFTW_MEASURE)
          : fftwf_plan_dft(rank, lengths.data(), static_cast<fftwf_complex*>(input), to,
                           FFTW_FORWARD, FFTW_MEASURE);
  return [=] { fftwf_execute(plan); };
}

void compare(const char* name, cufftType type, std::vector<int> lengths) {
  std::size_t count = 1;
  for (const int length : lengths) count *= length;
  void *input = nullptr, *output = nullptr;
  check(cudaMallocManaged(&input, 16 * count));
  check(cudaMallocManaged(&output, 16 * count));
  cufftHandle plan = 0;
  check(cufftPlanMany(&plan, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0,
                      nullptr, 1, 0, type, 1));
  std::vector<Work> works{[&] { check(cufftXtExec(plan, input, output, CUFFT_FORWARD)); }};
  // FFTW is given the better of one thread and all of them.
  for (const int threads : {1, static_cast<int>(std::thread::hardware_concurrency())}) {
    fftw_plan_with_nthreads(threads);
    fftwf_plan_with_nthreads(threads);
    works.push_back(fftw_for(type, lengths, input, output));
  }
  for (std::size_t i = 0; i < 2 * count; ++i) {
    const auto value = static_cast<float>(i * 7919 % 1000) / 500 - 1;
    if (type == CUFFT_Z2Z) static_cast<double*>(input)[i] = value;
    if (type != CUFFT_Z2Z) static_cast<float*>(input)[i] = value;
  }
  std::vector<double> best(works.size(), HUGE_VAL);
  for (int round = 0; round < (count < 100'000 ? 50 : 9); ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) {
      begin_turn(works[i]);
      best[i] = std::min(best[i], microseconds(works[i], count < 100'000 ? 4 : 1));
    }
  }
  std::printf("%s\t%f\t%f\n", name, best[0], std::min(best[1], best[2]));
  check(cufftDestroy(plan));
  check(cudaFree(input));
  check(cudaFree(output));
}

}  // namespace

int main() {
  fftw_init_threads();
  fftwf_init_threads();
  compare("C2C 4096", CUFFT_C2C, {4096});
  compare("Z2Z 4096", CUFFT_Z2Z, {4096});
  compare("R2C 4096", CUFFT_R2C, {4096});
  compare("C2C 1024 x 1024", CUFFT_C2C, {1024, 1024});
  compare("Z2Z 1024 x 1024", CUFFT_Z2Z, {1024, 1024});
  compare("R2C 1024 x 1024", CUFFT_R2C, {1024, 1024});
  compare("C2C 4099, a prime", CUFFT_C2C, {4099});
}
