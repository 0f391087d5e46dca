// Memory that OpenBLAS may be given. Where GCC has vectorised its complex gemv and dot, as in
// Debian 12's 0.3.21, they read one stride past a vector's end: for a matrix's row, a column past
// the matrix. The value is not used, but the read must not fault.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace gpushim::cpu {

/// The slack is never empty, and holds a column of any matrix up to 256 times as tall as wide.
inline std::size_t slack_for(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  const auto column = static_cast<std::size_t>(64 * std::sqrt(static_cast<double>(bytes)));
  return std::min(bytes, column) + 16;
}

/// Tells AddressSanitizer that our own code has no business in the slack.
inline void forbid([[maybe_unused]] void* slack, [[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(slack, bytes);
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
