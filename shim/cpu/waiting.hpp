// How the back end's threads wait for each other.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace gpushim::cpu {

/// Watches a condition for 300 microseconds, and says whether it came true. That bridges the gaps
/// within a factorisation, where waking a thread would cost more than its share of the work.
/// Other threads that want the core get it.
bool spin_until(const auto& condition) {
  using namespace std::chrono_literals;
  if (condition()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 300us) return false;
    if (waited > 5us) std::this_thread::yield();
  }
  return true;
}

/// Lets threads sleep until a condition on atomic variables holds.
class Signal {
 public:
  /// False if the condition is still false after a second.
  bool wait_a_second_for(const auto& condition) {
    if (spin_until(condition)) return true;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool holds = changed_.wait_for(lock, std::chrono::seconds(1), condition);
    --sleepers_;
    return holds;
  }

  void wait_for(const auto& condition) {
    while (!wait_a_second_for(condition)) {
    }
  }

  /// To be called after each change to the variables.
  void notify() {
    if (sleepers_ == 0) return;
    mutex_.lock();  // A sleeper that has tested the condition holds this until it sleeps.
    mutex_.unlock();
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
};

}  // namespace gpushim::cpu
