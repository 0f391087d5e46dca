#include "shim/cpu/kernels/grid.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "shim/cpu/table.hpp"
#include "shim/cpu/team.hpp"

namespace gpushim::cpu::kernels {
namespace {

/// How often a core polls for its blocks before it takes on one more. On a GPU many blocks run at
/// once, and a kernel may count on that without a cooperative launch.
constexpr unsigned patience = 4096;

/// A kernel may poll for ever, and only its author can know whether it should.
class LongWait {
 public:
  void check() {
    const auto now = std::chrono::steady_clock::now();
    if (!start_) start_ = now;
    if (now - *start_ < std::chrono::seconds(10) || std::exchange(has_warned_, true)) return;
    host().warn_once(
        "A kernel has been polling memory for 10 seconds. On the CPU a launch returns only when "
        "its "
        "kernel has ended, so the kernel cannot see what the launching thread would do afterwards");
  }

 private:
  std::optional<std::chrono::steady_clock::time_point> start_;
  bool has_warned_ = false;
};

class Grid {
 public:
  Grid(const Launch& launch, std::uint64_t count, std::uint64_t cores)
      : launch_(launch),
        count_(count),
        // A block that spins may wait for the one before it, so those go out one by one.
        batch_(launch.kernel.can_spin != 0 ? 1 : std::max<std::uint64_t>(count / cores / 16, 1)) {}

  void work() noexcept {
    try {
      take_blocks();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  using Workspaces = std::vector<Workspace::Borrowed>;

  void take_blocks() {
    Workspace::Borrowed workspace;
    Workspaces spinning;
    for (std::uint64_t first = 0; !has_failed_ && (first = next_.fetch_add(batch_)) < count_;) {
      const gpushim_dim3 size = launch_.grid;
      // Not a structure: copying one whose field has just changed would stall the processor.
      auto x = static_cast<unsigned>(first % size.x),
           y = static_cast<unsigned>(first / size.x % size.y);
      auto z = static_cast<unsigned>(first / size.x / size.y);
      for (auto left = std::min(batch_, count_ - first); left > 0; --left) {
        if (!workspace)
          workspace = Workspace::borrow(launch_, launch_.is_cooperative ? &barrier_ : nullptr);
        if (workspace->start(x, y, z) == Progress::spinning)
          spinning.push_back(std::exchange(workspace, nullptr));
        if (!spinning.empty()) poll(spinning, workspace);
        if (++x < size.x) continue;
        x = 0;
        if (++y < size.y) continue;
        y = 0;
        ++z;
      }
    }
    if (!spinning.empty()) poll(spinning, workspace);
  }

  /// Gives the blocks turns, until they have finished or may need a block that has not started.
  void poll(Workspaces& spinning, Workspace::Borrowed& spare) {
    LongWait long_wait;
    for (std::uint64_t turns = 1; !spinning.empty() && !has_failed_; ++turns) {
      const bool may_need_more = launch_.is_cooperative || turns * spinning.size() >= patience;
      if (may_need_more && next_ < count_ && spinning.size() < most_resident_blocks) return;
      std::erase_if(spinning, [&](Workspace::Borrowed& workspace) {
        if (workspace->go_on() == Progress::spinning) return false;
        spare = std::move(workspace);
        return true;
      });
      // The block that they wait for may be on a thread that has lost its core.
      if (turns % 64 == 0 || (spinning.size() > 1 && launch_.is_cooperative))
        std::this_thread::yield();
      if (turns % 1024 == 0) long_wait.check();
    }
  }

  const Launch& launch_;
  const std::uint64_t count_, batch_;
  std::atomic<std::uint64_t> next_ = 0;
  alignas(64) std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  /// The `grid_workspace` of cooperative groups' header, which starts as zeros.
  alignas(64) std::array<std::uint32_t, 16> barrier_{};
};

}  // namespace

void run_grid(const Launch& launch) {
  const std::uint64_t count = std::uint64_t{launch.grid.x} * launch.grid.y * launch.grid.z;
  const auto cores = std::min(count, static_cast<std::uint64_t>(thread_count()));
  Grid grid(launch, count, cores);
  if (cores == 1) {
    grid.work();
  } else {
    Team(static_cast<int>(cores)).run_with_help([&grid](int /*rank*/) { grid.work(); });
  }
  grid.rethrow_failure();
}

}  // namespace gpushim::cpu::kernels
