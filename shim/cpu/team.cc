#include "shim/cpu/team.hpp"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#ifndef _WIN32
#include <sched.h>
#endif

#include "shim/cpu/per_thread.hpp"
#include "shim/cpu/waiting.hpp"

namespace gpushim::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr long most_threads = 1024;

const PerThread<bool> is_in_team;

/// After a thread could not be started, no other is tried before this time.
constinit std::atomic<Clock::time_point> next_start{};

long available_cores() {
#ifndef _WIN32
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::thread::hardware_concurrency();
}

/// The positive number that one of OpenMP's variables starts with.
long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  const long value = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  return value > 0 ? value : otherwise;
}

/// A thread started meanwhile gets none of the signals that are meant for the host's threads.
class SignalsBlocked {
#ifndef _WIN32
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // These come from the thread's own work, and a host may have handlers for them.
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
      sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
#endif
};

}  // namespace

/// One place in the pool, with or without a thread.
class alignas(128) Worker {
 public:
  /// Takes the worker for a team. False if it is in another, or if its thread cannot be started.
  bool reserve() {
    return change(State::idle, State::reserved) ||
           (state_ == State::absent && Clock::now() >= next_start.load() &&
            change(State::absent, State::reserved) && start());
  }
  void release() { state_ = State::idle; }

  void offer(const Team::Task& task, int rank) {
    task_ = &task;
    rank_ = rank;
    state_ = State::offered;
    ++offers_;
    signal_.notify();
  }

  /// Takes the offer back, unless the worker has started on it.
  void withdraw() { change(State::offered, State::reserved); }

  void wait() {
    signal_.wait_for([this] { return state_ == State::reserved; });
  }

  Worker* next = nullptr;  ///< In its team.

 private:
  enum class State : std::uint8_t { absent, idle, reserved, offered, working };

  bool change(State from, State to) {
    return state_ == from && state_.compare_exchange_strong(from, to);
  }

  bool start() {
    try {
      [[maybe_unused]] const SignalsBlocked blocked;
      std::thread(&Worker::serve, this, offers_.load()).detach();
      return true;
    } catch (const std::exception&) {
      next_start = Clock::now() + std::chrono::milliseconds(100);
      state_ = State::absent;
      return false;
    }
  }

  void serve(unsigned offers_seen) {
#ifndef _WIN32
    pthread_setname_np(pthread_self(), "gpushim-cpu");
#endif
    is_in_team.set(true);
    for (;;) {
      if (!signal_.wait_a_second_for([&] { return offers_ != offers_seen; })) {
        if (change(State::idle, State::absent)) return;
        continue;
      }
      offers_seen = offers_;
      if (!change(State::offered, State::working)) continue;
      (*task_)(rank_);
      state_ = State::reserved;
      signal_.notify();
    }
  }

  std::atomic<State> state_ = State::absent;
  std::atomic<unsigned> offers_ = 0;
  const Team::Task* task_ = nullptr;
  int rank_ = 0;
  Signal signal_;
};

namespace {

/// The pool's `core_count() - 1` workers, which are never destroyed. Null if there is no memory.
Worker* workers() {
  static constinit std::atomic<Worker*> pool = nullptr;
  Worker* known = pool;
  if (known != nullptr) return known;
  auto* made = new (std::nothrow) Worker[core_count() - 1];
  if (pool.compare_exchange_strong(known, made)) return made;
  delete[] made;
  return known;
}

}  // namespace

int core_count() {
  static constinit std::atomic<int> count = 0;
  if (int unknown = 0; count == unknown) {
    const long wanted = std::min({setting("OMP_NUM_THREADS", available_cores()),
                                  setting("OMP_THREAD_LIMIT", most_threads), most_threads});
    count.compare_exchange_strong(unknown, static_cast<int>(std::max(wanted, 1L)));
  }
  return count;
}

int thread_count() { return is_in_team.get() ? 1 : core_count(); }

Team::Team(int wanted) noexcept {
  Worker* const pool = wanted > 1 ? workers() : nullptr;
  if (pool == nullptr) return;
  Worker** last = &first_;
  for (int i = 0; i < core_count() - 1 && size_ < wanted; ++i) {
    if (!pool[i].reserve()) continue;
    *last = &pool[i];
    last = &pool[i].next;
    ++size_;
  }
  *last = nullptr;
}

Team::~Team() {
  while (first_ != nullptr) std::exchange(first_, first_->next)->release();
}

void Team::run_together(int count, const Task& task) const { run(count, task, true); }

void Team::run_with_help(const Task& task) const { run(size_, task, false); }

void Team::run(int count, const Task& task, bool needs_all) const {
  int rank = 1;
  for (Worker* worker = first_; worker != nullptr && rank < count; worker = worker->next)
    worker->offer(task, rank++);
  const bool was_in_team = is_in_team.exchange(true);
  task(0);
  is_in_team.set(was_in_team);
  for (Worker* worker = first_; worker != nullptr && !needs_all; worker = worker->next)
    worker->withdraw();
  for (Worker* worker = first_; worker != nullptr; worker = worker->next) worker->wait();
}

}  // namespace gpushim::cpu
