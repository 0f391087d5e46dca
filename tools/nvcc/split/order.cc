#include "tools/nvcc/split/order.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace gpushim::nvcc {

using namespace llvm;

std::vector<BasicBlock*> in_order_of_code(Function& function) {
  const ReversePostOrderTraversal<Function*> traversal(&function);
  std::vector<BasicBlock*> blocks(traversal.begin(), traversal.end());
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  // That order may put a loop's exit before its body, so each loop's blocks move up to its header.
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    std::stable_partition(find(blocks, loop->getHeader()), blocks.end(),
                          [&](const BasicBlock* block) { return loop->contains(block); });
  }
  return blocks;
}

}  // namespace gpushim::nvcc
