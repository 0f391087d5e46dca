#include "shim/cpu/cudnn/workspace.hpp"

#include <memory>
#include <vector>

#include "shim/cpu/cudnn/onednn.hpp"
#include "shim/cpu/cudnn/traversal.hpp"
#include "shim/cpu/mutex.hpp"

namespace gpushim::cpu::cudnn {

struct Scratch {
  struct Block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t size = 0;
  };

  Mutex mutex;
  /// A call's nth request gets the nth block. Fresh pages would cost more than most layers do.
  std::vector<Block> blocks;
  std::shared_ptr<Primitives> primitives;
};

Workspace::Workspace(cudnnHandle_t handle) : scratch_(*live_handle(handle).scratch) {
  scratch_.mutex.lock();
}

Workspace::~Workspace() { scratch_.mutex.unlock(); }

void* Workspace::take(std::size_t bytes) {
  constexpr std::size_t line = 64;
  if (taken_ == scratch_.blocks.size()) scratch_.blocks.emplace_back();
  auto& block = scratch_.blocks[taken_++];
  if (block.size < bytes + line) {
    block = {};
    block = {std::make_unique_for_overwrite<std::byte[]>(bytes + line), bytes + line};
  }
  void* start = block.memory.get();
  std::size_t room = block.size;
  return std::align(line, bytes, start, room);
}

Tensor Workspace::take(const Layout& layout) { return {layout, take(span_in_bytes(layout))}; }

Tensor Workspace::read(const Tensor& tensor, const Layout& wanted) {
  if (is_same_memory(tensor, wanted)) return {wanted, tensor.data};
  const auto staged = take(wanted);
  copy(tensor, staged);
  return staged;
}

Tensor Workspace::target(const Tensor& to, Blend blend, const Layout& wanted) {
  return blend.is_plain() && is_same_memory(to, wanted) ? Tensor{wanted, to.data} : take(wanted);
}

Primitives& Workspace::primitives() {
  if (!scratch_.primitives) scratch_.primitives = make_primitives();
  return *scratch_.primitives;
}

void deliver(const Tensor& result, const Tensor& to, Blend blend) {
  if (result.data != to.data) copy(result, to, blend);
}

}  // namespace gpushim::cpu::cudnn

cudnnContext::cudnnContext() : scratch(new gpushim::cpu::cudnn::Scratch) {}
cudnnContext::~cudnnContext() { delete scratch; }
