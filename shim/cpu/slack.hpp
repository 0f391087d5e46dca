// Memory that OpenBLAS may be given. Where GCC has vectorised its complex gemv and dot, as in
// Debian 12's 0.3.21, they read one stride past a vector's end: for a matrix's row, a column past
// the matrix. The value is not used, but the read must not fault.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <new>

#ifndef _WIN32
// Null unless the process has AddressSanitizer's runtime.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(
    const volatile void* start, std::size_t size);
#endif

namespace gpushim::cpu {

/// The slack is never empty, and holds a column of any matrix up to 256 times as tall as wide.
inline std::size_t slack_for(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  const auto column = static_cast<std::size_t>(64 * std::sqrt(static_cast<double>(bytes)));
  return std::min(bytes, column) + 16;
}

/// Tells AddressSanitizer that kernels, and our own code, have no business in the slack.
inline void forbid([[maybe_unused]] void* slack, [[maybe_unused]] std::size_t bytes) {
#ifndef _WIN32
  if (__asan_poison_memory_region != nullptr) __asan_poison_memory_region(slack, bytes);
#endif
}

template <typename T>
struct SlackAllocator {
  using value_type = T;

  static T* allocate(std::size_t count) {
    if (count > PTRDIFF_MAX / sizeof(T)) throw std::bad_alloc();
    const std::size_t bytes = count * sizeof(T), slack = slack_for(bytes);
    auto* start = static_cast<T*>(::operator new(bytes + slack));
    forbid(start + count, slack);
    return start;
  }
  static void deallocate(T* start, std::size_t /*count*/) { ::operator delete(start); }
  bool operator==(const SlackAllocator&) const = default;
};

}  // namespace gpushim::cpu
