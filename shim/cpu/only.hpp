#pragma once

#include <atomic>

namespace gpushim::cpu {

/// The one object of a type. It is never destroyed, so the host's destructors may still call us.
/// Making it takes no lock, which a forked child might inherit.
template <typename T>
T& only() {
  static constinit std::atomic<T*> object = nullptr;
  if (T* absent = nullptr; object == absent) {
    T* made = new T;
    if (!object.compare_exchange_strong(absent, made)) delete made;
  }
  return *object;
}

}  // namespace gpushim::cpu
