#include "shim/cpu/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

namespace gpushim::cpu {
namespace {

struct Loop {
  Index count, pieces;
  const std::function<void(Index, Index)>& body;
  std::atomic<Index> next_piece = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure{};

  [[nodiscard]] Index start_of(Index piece) const {
    return count / pieces * piece + std::min(piece, count % pieces);
  }

  void take_pieces() noexcept {
    try {
      for (Index piece = next_piece++; piece < pieces; piece = next_piece++)
        body(start_of(piece), start_of(piece + 1));
    } catch (...) {
      next_piece = pieces;
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  }
};

}  // namespace

void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& body) {
  if (count <= 0) return;
  const Index most_pieces = count / std::max<Index>(grain, 1);
  const Index threads = most_pieces < 2 ? 1 : thread_count();
  if (threads == 1) return body(0, count);

  // Several pieces for each thread, so that uneven work or a busy core holds nobody up for long.
  Loop loop{count, std::min(most_pieces, threads * 8), body};
  const Team team(static_cast<int>(std::min(threads, loop.pieces)));
  team.run_with_help([&loop](int /*rank*/) { loop.take_pieces(); });
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace gpushim::cpu
