// A host that uses OpenMP, OpenBLAS and oneDNN itself, the same files that the back end was built
// with. It prints their settings after the back end has run, and how many threads its own oneDNN
// call then starts.
#include <cblas.h>

#include <dnnl.hpp>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/cpu/programs/workloads.hpp"

// <omp.h> is the compiler's own, and the linter has none.
extern "C" void omp_set_num_threads(int count);
extern "C" int omp_get_max_threads();

namespace {

/// Those that are not the back end's, which have names of their own.
int count_own_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "neighbour";
  }
  return count;
}

}  // namespace

int main() {
  omp_set_num_threads(5);
  openblas_set_num_threads(3);
  const int at_first = count_own_threads();
  for (const auto& workload : workloads::one_of_each()) workloads::must(workload->run());
  const int after_ours = count_own_threads();
  std::printf("OpenMP %d, OpenBLAS %d\n", omp_get_max_threads(), openblas_get_num_threads());

  constexpr long n = 600;
  std::vector<float> ones(n * n, 1), product(n * n);
  dnnl::sgemm('N', 'N', n, n, n, 1, ones.data(), n, ones.data(), n, 0, product.data(), n);
  std::printf("%s\n", std::ranges::count(product, n) == n * n ? "right" : "wrong");
  std::printf("the back end started %d of OpenMP's threads\n", after_ours - at_first);
  std::printf("the host started %d\n", count_own_threads() - after_ours);

  // The back end may also be called from within the host's parallel regions.
#pragma omp parallel
  workloads::must(workloads::Convolution(36).run());
}
