// The buffers in which our private copy of OpenBLAS packs its operands, one for each call in
// progress. They replace its own allocator, which retries for ever when memory has run out.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <new>
#include <thread>

#include "shim/cpu/per_thread.hpp"

namespace gpushim::cpu::blas {
namespace {

/// Buffers are kept for good. Only the pages that OpenBLAS has touched take up real memory.
struct alignas(128) Buffer {
  std::atomic<void*> memory = nullptr;
  std::atomic<std::thread::id> user{};

  bool take() {
    std::thread::id nobody;
    return user == nobody && user.compare_exchange_strong(nobody, std::this_thread::get_id());
  }
  void give_back() { user.store({}, std::memory_order_release); }
};

// NOLINTNEXTLINE(*-throwing-static-initialization): it is all zeros.
std::array<Buffer, 256> buffers;

/// A thread prefers the buffer that it had last, which is in its core's cache.
const PerThread<Buffer*> last_used;

Buffer* take_existing() {
  if (Buffer* last = last_used.get(); last != nullptr && last->take()) return last;
  for (Buffer& buffer : buffers) {
    if (buffer.memory != nullptr && buffer.take()) return &buffer;
  }
  return nullptr;
}

Buffer* take_new() {
  for (Buffer& buffer : buffers) {
    if (buffer.memory != nullptr || !buffer.take()) continue;
    if (buffer.memory != nullptr) return &buffer;
    void* memory = mmap(nullptr, GPUSHIM_OPENBLAS_BUFFER_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
      buffer.give_back();
      break;
    }
    buffer.memory = memory;
    return &buffer;
  }
  return nullptr;
}

/// Where no new buffer can be had, threads take turns with those that exist. A thread that already
/// holds one must not wait, since the others may be waiting for it.
void wait_or_fail() {
  bool can_wait = std::ranges::any_of(buffers, [](const Buffer& it) { return it.memory.load(); });
  for (Buffer& buffer : buffers) {
    if (buffer.user != std::this_thread::get_id()) continue;
    buffer.give_back();  // The exception ends the call that was using it.
    can_wait = false;
  }
  if (!can_wait) throw std::bad_alloc();
  std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace

extern "C" void* blas_memory_alloc(int /*position*/) {
  for (;; wait_or_fail()) {
    Buffer* buffer = take_existing();
    if (buffer == nullptr) buffer = take_new();
    if (buffer == nullptr) continue;
    last_used.set(buffer);
    return buffer->memory;
  }
}

extern "C" void blas_memory_free(void* memory) {
  const auto holds_it = [memory](const Buffer& buffer) { return buffer.memory == memory; };
  Buffer* last = last_used.get();
  (last != nullptr && holds_it(*last) ? *last : *std::ranges::find_if(buffers, holds_it)).give_back();
}

}  // namespace gpushim::cpu::blas
