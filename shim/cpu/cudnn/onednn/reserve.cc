#include "shim/cpu/cudnn/onednn/reserve.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace gpushim::cpu::cudnn::onednn {
namespace {

// The pieces are never touched, so they count against limits but take up no real memory.
constexpr std::size_t piece_size = 2 << 20;
constinit std::array<std::atomic<void*>, 16> pieces{};

bool fill(std::atomic<void*>& piece) {
  if (piece != nullptr) return true;
  void* memory =
      mmap(nullptr, piece_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  if (void* empty = nullptr; !piece.compare_exchange_strong(empty, memory))
    munmap(memory, piece_size);
  return true;
}

bool release(std::atomic<void*>& piece) {
  void* memory = piece.exchange(nullptr);
  return memory != nullptr && munmap(memory, piece_size) == 0;
}

}  // namespace

bool fill_reserve() { return std::ranges::all_of(pieces, fill); }

bool release_from_reserve() { return std::ranges::any_of(pieces, release); }

}  // namespace gpushim::cpu::cudnn::onednn
