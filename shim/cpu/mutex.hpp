#pragma once

#include <mutex>

#include "shim/cpu/failure.hpp"

namespace gpushim::cpu {

/// A mutex that fails in a forked child, where a thread that no longer exists may hold it.
class Mutex {
 public:
  void lock() {
    fail_if_forked();
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace gpushim::cpu
