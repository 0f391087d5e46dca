// stress SEED: 16 threads on 256 KiB stacks run the libraries' work in a seeded order, under a
// memory limit, and fork as they go. `main` returns 7 while they are still at it. A wrong result
// ends the process with status 99.
#include <array>
#include <atomic>
#include <chrono>
#include <random>
#include <string>
#include <thread>

#include "tests/cpu/programs/process.hpp"

namespace {

using namespace process;
using namespace workloads;

// A sanitizer's allocator cannot be used in a forked child, and ends the process when it cannot
// serve `new`. So there, children only exec, and memory is short but never used up.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

constexpr int threads = 16;
std::atomic<int> ready = 0, forks = 0, refusals = 0;
std::atomic<bool> may_start = false;
std::array<std::atomic<int>, 7> right{};

/// Not `exit`: glibc's own would hang in a child that was forked while `main` was returning.
void call_and_exit() {
  void* memory = nullptr;
  _exit(cudaMalloc(&memory, 8) != cudaSuccess ? 0 : 2);
}

void take_memory() {
  void* memory = nullptr;
  if (cudaMalloc(&memory, 2048 * mebibyte) != cudaErrorMemoryAllocation) stop("no limit", 0);
  ++refusals;
  if (is_sanitized) return;
  const AllMemory all(4096);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

[[noreturn]] void keep_working(unsigned seed) {
  std::mt19937 random(seed);
  const auto all = one_of_each();
  ++ready;
  while (!may_start) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  for (;;) {
    const auto choice = random() % 64;
    if (choice < 3) {
      fork_and_wait([&] { is_sanitized || choice == 0 ? become_true() : call_and_exit(); });
      ++forks;
    } else if (choice == 3) {
      take_memory();
    } else if (choice < 7) {
      static_cast<Convolution&>(*all.back()).renew_handle();
    } else {
      const auto kind = choice % all.size();
      ++(all[kind]->run() == Outcome::right ? right[kind] : refusals);
    }
  }
}

}  // namespace

int main(int /*count*/, char** words) {
  std::mt19937 random(std::stoul(words[1]));
  for (int i = 0; i < threads; ++i)
    pthread_detach(start_thread(256 << 10, [seed = random()] { keep_working(seed); }));
  while (ready < threads) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  // Under a sanitizer this leaves room for one more of BLAS's buffers, and 100 MiB for the rest.
  if (is_sanitized) {
    for (const auto& workload : one_of_each()) must(workload->run());
  }
  limit_memory((is_sanitized ? 250 : 300 + random() % 500) * mebibyte);
  may_start = true;

  const int enough = 20 + static_cast<int>(random() % 30);
  const auto is_done = [&] {
    return forks >= 5 && refusals > 0 &&
           std::ranges::all_of(right, [&](const auto& count) { return count >= enough; });
  };
  while (!is_done()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return 7;
}
