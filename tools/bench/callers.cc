// The processor time of work that 16 threads share, each with its own handles, and of the same work
// done by one. Prints a line for each kind of work: its name, and the median seconds of each.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <thread>
#include <vector>

#include "tests/cpu/programs/workloads.hpp"
#include "tools/bench/turns.hpp"

namespace {

template <typename Workload>
double processor_seconds(int threads, int size, int calls) {
  std::vector<std::unique_ptr<Workload>> own(threads);
  for (auto& workload : own) (workload = std::make_unique<Workload>(size))->run();
  wait_until_idle();
  const std::clock_t start = std::clock();
  {
    std::vector<std::jthread> callers;
    callers.reserve(threads);
    for (auto& workload : own) {
      callers.emplace_back([&workload, each = calls / threads] {
        for (int i = 0; i < each; ++i) workloads::must(workload->run());
      });
    }
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

template <typename Workload>
void compare(const char* name, int size, int calls) {
  std::vector<double> together, in_series;
  for (int round = 0; round < 5; ++round) {
    together.push_back(processor_seconds<Workload>(16, size, calls));
    in_series.push_back(processor_seconds<Workload>(1, size, calls));
  }
  std::ranges::sort(together);
  std::ranges::sort(in_series);
  std::printf("%s %d\t%f\t%f\n", name, size, together[2], in_series[2]);
}

}  // namespace

int main() {
  compare<workloads::Eigenvectors>("Dsyevd", 150, 48);
  compare<workloads::Eigenvectors>("Dsyevd", 500, 16);
  compare<workloads::Product>("SGEMM", 400, 160);
  compare<workloads::Lu>("Dgetrf", 500, 48);
  compare<workloads::Convolution>("convolutions", 56, 160);
}
