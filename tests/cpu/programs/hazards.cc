// hazards NAME: does one thing that hosts do and that a threaded library can get wrong. A wrong
// result ends it with status 99.
#include <sys/fsuid.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

#include "tests/cpu/programs/process.hpp"

namespace {

using namespace process;
using namespace workloads;

std::atomic<int> rounds_done = 0;

template <typename Work>
void keep_running(int threads, int size) {
  for (int i = 0; i < threads; ++i) {
    std::thread([size] {
      for (Work work(size);; ++rounds_done) must(work.run());
    }).detach();
  }
  while (rounds_done < 2 * threads) std::this_thread::yield();
}

void run_one_of_each() {
  for (const auto& workload : one_of_each()) must(workload->run());
}

/// The status files of the process's other threads.
std::vector<std::filesystem::path> other_threads() {
  std::vector<std::filesystem::path> all;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() != std::to_string(getpid())) all.push_back(task.path() / "status");
  }
  return all;
}

int fork_during_products() {
  keep_running<Product>(1, 400);
  for (int i = 0; i < 200; ++i) fork_and_wait(become_true);
  for (const int before = rounds_done; rounds_done < before + 2;) std::this_thread::yield();
  _exit(0);
}

/// Other threads keep taking the back end's locks. Each child must get errors, and end.
int use_in_forked_children() {
  const Product product(8);
  keep_running<Transform>(2, 4);
  for (int i = 0; i < 500; ++i) {
    fork_and_wait([&] {
      void* memory = nullptr;
      const bool has_errors = cufftDestroy(1) != 0 && cudaMalloc(&memory, 8) != 0;
      cublasDestroy(product.handle);
      std::exit(has_errors ? 0 : 1);
    });
  }
  _exit(0);
}

/// The streams are flushed last of all, when every library's destructors have run.
int fork_during_exit() {
  must(Product(8).run());
  std::thread([] {
    // Each refusal takes the lock of the log.
    for (;; ++rounds_done) cublasDestroy(nullptr);
  }).detach();
  while (rounds_done == 0) std::this_thread::yield();
  const auto on_flush = [](void* /*cookie*/, const char* /*bytes*/, std::size_t size) {
    for (int i = 0; i < 200; ++i) {
      fork_and_wait([] {
        alarm(10);
        void* memory = nullptr;
        _exit(cudaMalloc(&memory, 8) != cudaSuccess ? 0 : 1);
      });
    }
    _exit(7);
    return static_cast<ssize_t>(size);
  };
  std::fputc('x', fopencookie(nullptr, "w", {nullptr, on_flush, nullptr, nullptr}));
  return 0;
}

template <typename Work, int size>
int return_during_work() {
  keep_running<Work>(2, size);
  return 7;
}

int end_main_thread() {
  run_one_of_each();
  pthread_exit(nullptr);
}

int small_stack() {
  return pthread_join(start_thread(256 << 10,
                                   [] {
                                     for (const int n : {100, 200, 600}) must(Lu(n).run());
                                     run_one_of_each();
                                   }),
                      nullptr);
}

const char* name_of(Outcome outcome) { return outcome == Outcome::right ? "right" : "no memory"; }

int product_with_little_memory() {
  Product product(300);
  limit_memory(1024 * mebibyte);
  void* spare = nullptr;
  must(cudaMalloc(&spare, 64 * mebibyte));
  Outcome when_short{};
  {
    const AllMemory rest(mebibyte);
    must(cudaFree(spare));
    when_short = product.run();
  }
  std::printf("%s, then %s\n", name_of(when_short), name_of(product.run()));
  return 0;
}

/// Each library is first used with no memory to speak of, and then with more and more.
int work_with_no_memory() {
  const auto all = one_of_each();
  limit_memory(512 * mebibyte);
  int refusals = 0;
  for (std::size_t room = 1024; room <= 256 * mebibyte; room *= 2) {
    void* spare = nullptr;
    must(cudaMalloc(&spare, room / 2));
    const AllMemory rest(64);
    must(cudaFree(spare));
    for (const auto& workload : all) refusals += workload->run() == Outcome::no_memory;
  }
  for (const auto& workload : all) must(workload->run());
  return refusals > 0 ? 0 : 1;
}

/// Each new size makes oneDNN generate code, while another thread keeps taking all the memory.
int plan_while_memory_vanishes() {
  std::vector<std::unique_ptr<Convolution>> all;
  for (int side = 20; side < 60; ++side) all.push_back(std::make_unique<Convolution>(side));
  // Large enough for every worker to take part, so that each has oneDNN's thread-local variables.
  must(Convolution(100).run());
  std::thread taker([] {
    using namespace std::chrono_literals;
    while (rounds_done == 0) std::this_thread::yield();
    for (; rounds_done == 1; std::this_thread::sleep_for(2ms)) {
      const AllMemory taken(4096);
      std::this_thread::sleep_for(2ms);
    }
  });
  limit_memory(256 * mebibyte);
  ++rounds_done;
  // What the handles, BLAS and malloc keep may leave the last ones no room at all.
  for (const auto& convolution : all) {
    for (int tries = 0; tries < 100 && convolution->run() != Outcome::right; ++tries)
      std::this_thread::yield();
  }
  ++rounds_done;
  taker.join();
  limit_memory(1024 * mebibyte);
  for (const auto& convolution : all) must(convolution->run());
  return 0;
}

int no_more_threads() {
  // The limit does not hold for root. Another user's rights will do, with root's access to files.
  if (geteuid() == 0 && setresuid(65534, 65534, 0) == 0) setfsuid(0);
  const rlimit one{1, 1};
  must(setrlimit(RLIMIT_NPROC, &one));
  try {
    std::thread([] {}).join();
    std::puts("no limit");
  } catch (const std::system_error&) {
    run_one_of_each();
    std::printf("%zu other threads\n", other_threads().size());
  }
  return 0;
}

/// Prints the processor seconds of 48 eigenproblems, shared by `threads` callers.
template <int threads>
int time_callers() {
  std::vector<std::unique_ptr<Eigenvectors>> own(threads);
  for (auto& work : own) work = std::make_unique<Eigenvectors>(150);
  const std::clock_t start = std::clock();
  std::vector<std::thread> callers;
  callers.reserve(threads);
  for (auto& work : own) {
    callers.emplace_back([&work] {
      for (int i = 0; i < 48 / threads; ++i) must(work->run());
    });
  }
  for (auto& caller : callers) caller.join();
  std::printf("%f\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  return 0;
}

/// Prints the blocked signals of each thread that the back end has started.
int list_threads() {
  run_one_of_each();
  must(Product(400).run());
  for (const auto& path : other_threads()) {
    std::ifstream status(path);
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("SigBlk:")) std::puts(line.c_str());
    }
  }
  return 0;
}

int count_own_cores() {
  run_one_of_each();
  cpu_set_t cores;
  must(sched_getaffinity(0, sizeof cores, &cores));
  std::printf("%d\n", CPU_COUNT(&cores));
  return 0;
}

template <typename Work, int size>
int run_once() {
  must(Work(size).run());
  return 0;
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, int (*)()> hazards{
      {"fork-during-products", fork_during_products},
      {"use-in-forked-children", use_in_forked_children},
      {"fork-during-exit", fork_during_exit},
      {"return-during-products", return_during_work<Product, 400>},
      {"return-during-eigenvectors", return_during_work<Eigenvectors, 150>},
      {"return-during-convolutions", return_during_work<Convolution, 56>},
      {"end-main-thread", end_main_thread},
      {"small-stack", small_stack},
      {"product-with-little-memory", product_with_little_memory},
      {"work-with-no-memory", work_with_no_memory},
      {"plan-while-memory-vanishes", plan_while_memory_vanishes},
      {"no-more-threads", no_more_threads},
      {"time-1-caller", time_callers<1>},
      {"time-16-callers", time_callers<16>},
      {"list-threads", list_threads},
      {"count-own-cores", count_own_cores},
      {"product", run_once<Product, 200>},
      {"convolution", run_once<Convolution, 36>},
  };
  return hazards.at(words[1])();
}
