#include "shim/cpu/retired.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "shim/cpu/failure.hpp"
#include "shim/cpu/only.hpp"

namespace gpushim::cpu {
namespace {

/// One for the storage of all types.
struct StorageMutex : std::mutex {};

}  // namespace

/// Lies just before the object's storage.
struct alignas(std::max_align_t) RetiredStorage::Header {
  Header* newer = nullptr;
};

void* RetiredStorage::allocate(std::size_t size) {
  constexpr std::size_t least_waiting = 256;
  fail_if_forked();
  const std::scoped_lock lock(only<StorageMutex>());
  if (count_ <= least_waiting) {
    auto* header = new (::operator new(sizeof(Header) + size)) Header;
    return header + 1;
  }
  --count_;
  return std::exchange(oldest_, oldest_->newer) + 1;
}

void RetiredStorage::retire(void* storage) noexcept {
  if (is_forked_child()) return;  // A thread of the parent may have held the mutex.
  Header* header = static_cast<Header*>(storage) - 1;
  header->newer = nullptr;
  const std::scoped_lock lock(only<StorageMutex>());
  (count_++ == 0 ? oldest_ : newest_->newer) = header;
  newest_ = header;
}

}  // namespace gpushim::cpu
