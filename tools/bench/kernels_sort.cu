// Times Thrust's sort beside std::sort, and prints each one's best time in seconds.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

template <typename Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
  std::vector<int> keys(1 << 20);
  std::generate(keys.begin(), keys.end(), std::mt19937());
  double ours = INFINITY, peer = INFINITY;
  for (int turn = 0; turn < 7; ++turn) {
    thrust::device_vector<int> on_device(keys.begin(), keys.end());
    ours = std::min(ours, seconds([&] { thrust::sort(on_device.begin(), on_device.end()); }));
    auto expected = keys;
    peer = std::min(peer, seconds([&] { std::sort(expected.begin(), expected.end()); }));
    std::vector<int> sorted(keys.size());
    thrust::copy(on_device.begin(), on_device.end(), sorted.begin());
    if (sorted != expected) {
      std::fputs("Thrust's result is wrong\n", stderr);
      return 1;
    }
  }
  std::printf("kernel %g\nloop %g\n", ours, peer);
}
