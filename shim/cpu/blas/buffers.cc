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

constexpr std::size_t buffer_size = GPUSHIM_OPENBLAS_BUFFER_SIZE;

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

/// Null unless `headroom` more bytes could be mapped as well.
void* map_buffer(std::size_t headroom) {
  void* memory = mmap(nullptr, buffer_size + headroom, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  if (headroom > 0) munmap(static_cast<char*>(memory) + buffer_size, headroom);
  return memory;
}

Buffer* take_new(std::size_t headroom) {
  for (Buffer& buffer : buffers) {
    if (buffer.memory != nullptr || !buffer.take()) continue;
    if (buffer.memory == nullptr) buffer.memory = map_buffer(headroom);
    if (buffer.memory != nullptr) return &buffer;
    buffer.give_back();
    break;
  }
  return nullptr;
}

bool is_own(const Buffer& buffer) { return buffer.user == std::this_thread::get_id(); }

/// Where memory is short, threads take turns with the buffers that exist, and leave the rest to the
/// host. A thread that already holds one must not wait, since the others may be waiting for it.
Buffer* take_any() {
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    if (Buffer* buffer = take_existing()) return buffer;
    const bool can_wait =
        std::ranges::any_of(buffers, [](const Buffer& it) { return it.memory.load(); }) &&
        std::ranges::none_of(buffers, is_own);
    Buffer* buffer = take_new(can_wait ? 2 * buffer_size : 0);
    if (buffer != nullptr || !can_wait) return buffer;
  }
}

}  // namespace

extern "C" void* blas_memory_alloc(int /*position*/) {
  if (Buffer* buffer = take_any()) {
    last_used.set(buffer);
    return buffer->memory;
  }
  // The exception ends the calls that were using this thread's other buffers.
  for (Buffer& buffer : buffers) {
    if (is_own(buffer)) buffer.give_back();
  }
  throw std::bad_alloc();
}

extern "C" void blas_memory_free(void* memory) {
  const auto holds_it = [memory](const Buffer& buffer) { return buffer.memory == memory; };
  Buffer* last = last_used.get();
  (last != nullptr && holds_it(*last) ? *last : *std::ranges::find_if(buffers, holds_it))
      .give_back();
}

}  // namespace gpushim::cpu::blas
