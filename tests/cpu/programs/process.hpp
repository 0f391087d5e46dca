// What a host may do to its own process, on Linux.
#pragma once

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

#include "tests/cpu/programs/workloads.hpp"

namespace process {

using workloads::must;

constexpr std::size_t mebibyte = 1 << 20;

/// The thread owns its body, so it may outlive `main`.
inline pthread_t start_thread(std::size_t stack_size, std::function<void()> body) {
  pthread_attr_t attributes;
  must(pthread_attr_init(&attributes));
  must(pthread_attr_setstacksize(&attributes, stack_size));
  pthread_t thread{};
  const auto enter = [](void* function) -> void* {
    const std::unique_ptr<std::function<void()>> own(static_cast<std::function<void()>*>(function));
    (*own)();
    return nullptr;
  };
  must(pthread_create(&thread, &attributes, enter, new std::function(std::move(body))));
  pthread_attr_destroy(&attributes);
  return thread;
}

/// As `ulimit -v` would: leaves this much address space beyond what the process has.
inline void limit_memory(std::size_t room) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  must(getrlimit(RLIMIT_AS, &limit));
  limit.rlim_cur = pages * sysconf(_SC_PAGESIZE) + room;
  must(setrlimit(RLIMIT_AS, &limit));
}

/// Runs `child`, which must not return, in a fork, and waits for it to end with status 0.
inline void fork_and_wait(const auto& child) {
  const pid_t id = fork();
  if (id == 0) child();
  int status = -1;
  if (id < 0 || waitpid(id, &status, 0) != id || status != 0) workloads::stop("a child", status);
}

inline void become_true() {
  execl("/bin/true", "true", nullptr);
  _exit(1);
}

/// Takes device memory until none is left, down to pieces of `least` bytes.
class AllMemory {
 public:
  explicit AllMemory(std::size_t least) {
    for (std::size_t size = 64 * mebibyte; size >= least; size /= 2) {
      for (void* piece = nullptr; cudaMalloc(&piece, size) == cudaSuccess; newest_ = piece)
        *static_cast<void**>(piece) = newest_;
    }
  }
  AllMemory(const AllMemory&) = delete;
  ~AllMemory() {
    while (newest_ != nullptr)
      must(cudaFree(std::exchange(newest_, *static_cast<void**>(newest_))));
  }

 private:
  void* newest_ = nullptr;  ///< Each piece starts with the address of the one before.
};

}  // namespace process
