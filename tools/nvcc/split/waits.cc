#include "tools/nvcc/split/waits.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "tools/nvcc/callers.hpp"
#include "tools/nvcc/placeholders.hpp"
#include "tools/nvcc/split/strides.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

bool has_any(const Loop& loop, function_ref<bool(const Instruction&)> is_wanted) {
  return any_of(loop.blocks(), [&](const BasicBlock* block) { return any_of(*block, is_wanted); });
}

void wait_before(Instruction& instruction, abi::Wait reason) {
  IRBuilder<> builder(&instruction);
  wait(builder, reason);
}

bool is_private(const Instruction& access) {
  const Value* pointer = getLoadStorePointerOperand(&access);
  return pointer != nullptr && isa<AllocaInst>(getUnderlyingObject(pointer));
}

/// Whether it reads what another thread may write at any moment.
bool may_poll(const Instruction& instruction) {
  if (const auto* site = dyn_cast<CallInst>(&instruction)) {
    const Function* callee = site->getCalledFunction();
    return callee == nullptr || callee->hasExternalWeakLinkage();
  }
  return (instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty() &&
         !is_private(instruction);
}

/// Whether what `read` gives can decide how the loop goes on. Where threads wait, it may do that
/// by way of memory, as in a vote.
bool steers(const Instruction& read, const Loop& loop, const LoopInfo& loops) {
  const bool may_pass_through_memory = read.getFunction()->hasOptNone() || has_any(loop, is_wait);
  if (isa<CallInst>(read) && (may_pass_through_memory || read.getType()->isVoidTy())) return true;
  SetVector<const Instruction*> affected;
  affected.insert(&read);
  for (std::size_t i = 0; i < affected.size(); ++i) {
    const Instruction& user = *affected[i];
    const BasicBlock* block = user.getParent();
    if (user.isTerminator() && (loops.getLoopFor(block) == &loop || loop.isLoopExiting(block)))
      return true;
    if (isa<StoreInst>(user) && (may_pass_through_memory || is_private(user))) return true;
    for (const User* next : user.users()) {
      if (loop.contains(cast<Instruction>(next))) affected.insert(cast<Instruction>(next));
    }
  }
  return false;
}

void yield_in_polling_loops(Function& function, const Functions& polling) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  std::vector<std::pair<BasicBlock*, SmallVector<BasicBlock*>>> back_edges;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    // A fence makes the compiler read again, so programs poll with one in place of `volatile`.
    const bool has_fence = has_any(*loop, IsaPred<FenceInst>);
    const bool polls = has_any(*loop, [&](const Instruction& read) {
      const bool is_read_again = has_fence && isa<LoadInst>(read) && !is_private(read) &&
                                 loop->isLoopInvariant(read.getOperand(0));
      return (is_read_again || may_poll(read) || calls_any(read, polling)) &&
             steers(read, *loop, loops);
    });
    if (polls)
      loop->getLoopLatches(
          back_edges.emplace_back(loop->getHeader(), SmallVector<BasicBlock*>()).second);
  }
  for (const auto& [header, latches] : back_edges)
    wait_before(*SplitBlockPredecessors(header, latches, "")->getTerminator(), abi::Wait::spin);
}

void keep_lanes_in_step(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!isa<StoreInst>(instruction) || !instruction.isVolatile() || is_private(instruction))
      continue;
    // A store that is ordered by a fence is a message to others, and counts on no lockstep.
    if (isa_and_nonnull<FenceInst>(instruction.getPrevNode())) continue;
    wait_before(*instruction.getNextNode(), abi::Wait::turn);
    wait_before(instruction, abi::Wait::turn);
  }
}

/// A loop is better run one step at a time for all threads if neighbours then touch neighbouring
/// memory, or if they all do the same arithmetic in step, which can be vectorised.
bool is_better_in_step(const Loop& loop, const Strides& strides) {
  constexpr std::int64_t cache_line = 64;
  const auto stride_of_access = [&](const Instruction& access) {
    const auto* update = dyn_cast<AtomicRMWInst>(&access);
    const Value* pointer =
        update != nullptr ? update->getPointerOperand() : getLoadStorePointerOperand(&access);
    return pointer == nullptr || loop.isLoopInvariant(pointer) ? 0 : strides.of(pointer);
  };
  if (has_any(loop, [&](const Instruction& access) {
        const auto stride = stride_of_access(access);
        return stride && *stride != 0 && *stride >= -cache_line / 2 && *stride <= cache_line / 2;
      }))
    return true;
  // Its counter jumps over the other threads' items.
  const auto strides_over_threads = [&](const PHINode& counter) {
    return strides.of(&counter) == 1;
  };
  const auto is_irregular = [&](const Instruction& instruction) {
    return (instruction.isTerminator() && strides.of(&instruction) != 0) ||
           stride_of_access(instruction) != 0 ||
           (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) &&
            !placeholder_of(&instruction));
  };
  const auto computes = [&](const Instruction& instruction) {
    return instruction.getType()->isFloatingPointTy() && !isa<LoadInst, PHINode>(instruction) &&
           !strides.of(&instruction);
  };
  return any_of(loop.getHeader()->phis(), strides_over_threads) ||
         (!has_any(loop, is_irregular) && has_any(loop, computes));
}

bool only_returns(const BasicBlock& block) {
  const BasicBlock* next = block.size() == 1 ? block.getSingleSuccessor() : nullptr;
  return isa<ReturnInst, UnreachableInst>((next != nullptr ? *next : block).front());
}

void cut_loops(Function& kernel) {
  const Strides strides(kernel);
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  SetVector<BasicBlock*> cuts;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost() || has_any(*loop, is_wait) || !is_better_in_step(*loop, strides))
      continue;
    cuts.insert(loop->getHeader());
    // What follows the loop is kept out of its region, where each step would pay for it.
    SmallVector<BasicBlock*> after;
    loop->getUniqueExitBlocks(after);
    for (BasicBlock* block : after) {
      if (!only_returns(*block) && !isa<UnreachableInst>(block->getTerminator()))
        cuts.insert(block);
    }
  }
  for (BasicBlock* block : cuts) wait_before(*block->getFirstInsertionPt(), abi::Wait::turn);
}

void cut_shared_code(Function& kernel) {
  constexpr std::size_t most_copies = 2, least_size = 12;
  // For each block, the waits from whose regions its end is reached. Null is the kernel's start.
  DenseMap<const BasicBlock*, SmallPtrSet<const Instruction*, 4>> sources;
  const ReversePostOrderTraversal<Function*> blocks(&kernel);
  for (int round = 0; round < 2; ++round) {  // The second is for what comes round a loop.
    for (BasicBlock* block : blocks) {
      SmallPtrSet<const Instruction*, 4> reaching;
      if (block->isEntryBlock()) reaching.insert(nullptr);
      for (const BasicBlock* from : predecessors(block)) reaching.insert_range(sources[from]);
      const auto start = block->getFirstInsertionPt();
      const auto size = static_cast<std::size_t>(
          std::distance(start, std::find_if(start, block->end(), is_wait)));
      const bool is_copied_much =
          reaching.size() > (size >= least_size ? most_copies : 2 * most_copies);
      if (is_copied_much && size > 0 && !only_returns(*block)) wait_before(*start, abi::Wait::turn);
      for (const Instruction& instruction : *block) {
        if (is_wait(instruction)) reaching = {&instruction};
      }
      sources[block] = std::move(reaching);
    }
  }
}

}  // namespace

void add_needed_waits(Module& module) {
  const Functions polling = functions_reaching(module, may_poll);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    yield_in_polling_loops(function, polling);
    keep_lanes_in_step(function);
  }
}

void add_useful_waits(Function& kernel) {
  cut_loops(kernel);
  cut_shared_code(kernel);
}

}  // namespace gpushim::nvcc
