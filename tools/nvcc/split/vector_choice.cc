#include "tools/nvcc/split/vector_choice.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "tools/nvcc/split/thread_loop.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// A kernel with more sites is usually one of CUB's, whose many regions only move integers about.
constexpr std::size_t most_sites = 20;
/// An access that is not to neighbouring items costs a vector about as much as so many sums save.
constexpr unsigned cost_of_scattered_access = 4;

bool prevents_vectors(const Instruction& instruction) {
  if (placeholder_of(&instruction)) return placeholder_of(&instruction) == Placeholder::stop;
  return instruction.isAtomic() || instruction.isVolatile() ||
         instruction.hasMetadata(ordered_access) || isa<MemIntrinsic, AllocaInst>(instruction) ||
         (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction));
}

/// Only the innermost loop can be vectorised. Drops blocks that lead nowhere, until only loops are
/// left.
bool has_loop(SetVector<BasicBlock*> blocks) {
  const auto leads_nowhere = [&](BasicBlock* block) {
    const Instruction* last = block->getTerminator()->getPrevNode();
    return (last != nullptr && is_wait(*last)) ||
           none_of(successors(block), [&](BasicBlock* next) { return blocks.contains(next); });
  };
  for (std::size_t before = 0; before != blocks.size();) {
    before = blocks.size();
    for (BasicBlock* block : to_vector(reverse(blocks))) {
      if (leads_nowhere(block)) blocks.remove(block);
    }
  }
  return !blocks.empty();
}

}  // namespace

bool is_worth_vectorising(const SetVector<BasicBlock*>& blocks, const Strides& strides,
                          std::size_t site_count) {
  unsigned gain = 4, loss = 0;  // The loop and the thread's state are a gain in any case.
  bool has_reals = false;
  for (const BasicBlock* block : blocks) {
    for (const Instruction& instruction : *block) {
      if (prevents_vectors(instruction)) return false;
      const Value* pointer = getLoadStorePointerOperand(&instruction);
      const auto stride = strides.of(pointer != nullptr ? pointer : &instruction);
      if (pointer != nullptr && (!stride || *stride > 32 || *stride < -32)) {
        loss += cost_of_scattered_access;
      } else if (stride != 0 && !isa<GetElementPtrInst, PHINode>(instruction) &&
                 !instruction.isTerminator()) {
        ++gain;
      }
      has_reals |=
          instruction.getType()->isFloatingPointTy() && isa<BinaryOperator, CallInst>(instruction);
    }
  }
  return gain > loss && (has_reals || site_count <= most_sites) && !has_loop(blocks);
}

}  // namespace gpushim::nvcc
