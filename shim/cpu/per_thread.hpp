// A value for each thread, safe to use when memory has run out.
#pragma once

#include <pthread.h>

#include <cstring>
#include <type_traits>

namespace gpushim::cpu {

/// glibc allocates an opened module's `thread_local` variables on each thread's first use, and ends
/// the process if it cannot. This class at worst drops the value. Each thread starts with zero.
template <typename T>
class PerThread {
  static_assert(sizeof(T) <= sizeof(void*) && std::is_trivial_v<T>);

 public:
  PerThread() noexcept : has_key_(pthread_key_create(&key_, nullptr) == 0) {}

  [[nodiscard]] T get() const {
    void* bits = has_key_ ? pthread_getspecific(key_) : nullptr;
    T value;
    std::memcpy(static_cast<void*>(&value), static_cast<void*>(&bits), sizeof(T));
    return value;
  }

  void set(T value) const {
    void* bits = nullptr;
    std::memcpy(static_cast<void*>(&bits), static_cast<void*>(&value), sizeof(T));
    if (has_key_) pthread_setspecific(key_, bits);
  }

  T exchange(T value) const {
    const T before = get();
    set(value);
    return before;
  }

 private:
  pthread_key_t key_{};
  bool has_key_;
};

}  // namespace gpushim::cpu
