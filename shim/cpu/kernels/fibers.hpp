// A stack for each waiting thread of a block, for kernels that could not be cut into regions:
// those that call other files' functions, call through pointers, or wait inside a recursion.
#pragma once

#include <cstddef>
#include <vector>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu::kernels {

class Fibers {
 public:
  /// False if the back end was built without Boost.Context.
  static const bool are_available;

  Fibers() = default;
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers() { release(); }

  /// Forgets the last block's threads. Their stacks are not unwound.
  void start(Block& block, const Kernel& kernel, const char* arguments, unsigned thread_count,
             std::size_t stack_size);

  /// Runs the thread until it waits or exits, and sets its state.
  void resume(unsigned rank);

  /// On a fiber: goes back to the caller of `resume`.
  void suspend(std::uint32_t state);

 private:
  struct Thread {
    void* context = nullptr;
    unsigned stack = 0;
  };

  void* make_context(unsigned stack);
  void release();

  Block* block_ = nullptr;
  const Kernel* kernel_ = nullptr;
  const char* arguments_ = nullptr;
  void* scheduler_ = nullptr;
  std::vector<Thread> threads_;
  /// A thread takes a stack as it starts, so threads that never wait all use the same one.
  std::vector<unsigned> free_stacks_;
  char* stacks_ = nullptr;
  std::size_t stack_size_ = 0, stack_count_ = 0;
};

}  // namespace gpushim::cpu::kernels
