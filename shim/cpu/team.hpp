// The back end's threads. Its own loops, BLAS, LAPACK, oneDNN and kernels all run on this one pool.
//
// A caller takes the workers that are idle and never waits for one that is busy, so concurrent
// callers do not block each other, and add no threads. A worker that cannot be started is simply
// not in the team. Workers are detached, and end after a second without work, so neither `exit`
// nor `fork` has anything to wait for.
#pragma once

#include <functional>

namespace gpushim::cpu {

/// The most threads that one call uses: OMP_NUM_THREADS, or else the cores that the process has.
int core_count();

/// `core_count()`, but 1 for a thread that is already running as a member of a team.
int thread_count();

class Worker;

/// The calling thread, and the workers that it has to itself until the team is destroyed.
class Team {
 public:
  /// Is given the member's rank, which is 0 for the caller. It must not throw.
  using Task = std::function<void(int rank)>;

  /// The team has from 1 to `wanted` members.
  explicit Team(int wanted) noexcept;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] int size() const { return size_; }

  /// Runs the task on the first `count` members at once, so they may wait for each other.
  void run_together(int count, const Task& task) const;

  /// Runs the task on the caller, and on each worker that starts before the caller has finished.
  void run_with_help(const Task& task) const;

 private:
  void run(int count, const Task& task, bool needs_all) const;

  Worker* first_ = nullptr;
  int size_ = 1;
};

}  // namespace gpushim::cpu
