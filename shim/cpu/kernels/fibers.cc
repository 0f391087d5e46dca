#include "shim/cpu/kernels/fibers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <new>
#include <numeric>

namespace gpushim::cpu::kernels {
namespace {

// Boost's `fiber` unwinds a stack that it drops. A kernel's thread has nothing to unwind, and
// `exit` and a failed launch drop it at any depth, so these are the two functions beneath that
// class.
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

/// Each guard page costs two of the process's 65530 mappings, and the first stacks get most use.
constexpr std::size_t guarded_stacks = 32;

}  // namespace

const bool Fibers::are_available = true;

void Fibers::start(Block& block, const Kernel& kernel, const char* arguments, unsigned thread_count,
                   std::size_t stack_size) {
  block_ = &block;
  kernel_ = &kernel;
  arguments_ = arguments;
  threads_.assign(thread_count, {});
  free_stacks_.resize(thread_count);
  std::iota(free_stacks_.rbegin(), free_stacks_.rend(), 0U);
  if (stack_count_ >= thread_count && stack_size_ >= stack_size) return;

  release();
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = (stack_size / page + 2) * page;
  void* memory = mmap(nullptr, size * thread_count, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  stacks_ = static_cast<char*>(memory);
  stack_size_ = size;
  stack_count_ = thread_count;
  madvise(memory, size * thread_count, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < std::min(stack_count_, guarded_stacks); ++i)
    mprotect(stacks_ + i * size, page, PROT_NONE);
}

void* Fibers::make_context(unsigned stack) {
  // Without this, the tops of all stacks would compete for a few sets of the cache.
  const std::size_t size = stack_size_ - std::size_t{stack} % 16 * 256;
  return make_fcontext(stacks_ + stack * stack_size_ + size, size, [](transfer_t from) {
    auto& self = *static_cast<Fibers*>(from.data);
    self.scheduler_ = from.fctx;
    self.kernel_->thread(self.block_, self.arguments_);
    self.suspend(0);
  });
}

void Fibers::resume(unsigned rank) {
  Thread& thread = threads_[rank];
  if (thread.context == nullptr) {
    thread.stack = free_stacks_.back();
    free_stacks_.pop_back();
    thread.context = make_context(thread.stack);
  }
  block_->rank = rank;
  thread.context = jump_fcontext(thread.context, this).fctx;
  if (block_->state[rank] == 0) free_stacks_.push_back(thread.stack);
}

void Fibers::suspend(std::uint32_t state) {
  block_->state[block_->rank] = state;
  scheduler_ = jump_fcontext(scheduler_, nullptr).fctx;
}

void Fibers::release() {
  if (stacks_ != nullptr) munmap(stacks_, stack_size_ * stack_count_);
  stacks_ = nullptr;
  stack_count_ = 0;
}

}  // namespace gpushim::cpu::kernels
