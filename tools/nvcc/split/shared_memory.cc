#include "tools/nvcc/split/shared_memory.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "tools/nvcc/split/thread_loop.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// A block's threads run on one core, one after another, so atomics in their memory need no lock.
void unlock_atomics(Function& kernel) {
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (update == nullptr || !is_shared_variable(getUnderlyingObject(update->getPointerOperand())))
      continue;
    IRBuilder<> builder(update);
    LoadInst* old = builder.CreateLoad(update->getType(), update->getPointerOperand());
    StoreInst* store = builder.CreateStore(
        buildAtomicRMWValue(update->getOperation(), builder, old, update->getValOperand()),
        update->getPointerOperand());
    old->setMetadata(ordered_access, MDNode::get(kernel.getContext(), {}));
    store->setMetadata(ordered_access, MDNode::get(kernel.getContext(), {}));
    update->replaceAllUsesWith(old);
    update->eraseFromParent();
  }
}

}  // namespace

unsigned place_shared_variables(Function& kernel) {
  unlock_atomics(kernel);
  SetVector<GlobalVariable*> variables;
  for (Instruction& instruction : instructions(kernel)) {
    for (Value* operand : instruction.operands()) {
      if (is_shared_variable(operand)) variables.insert(cast<GlobalVariable>(operand));
    }
  }
  const auto size_of = [&](const GlobalVariable* variable) -> std::uint64_t {
    return kernel.getDataLayout().getTypeAllocSize(variable->getValueType());
  };
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstInsertionPt());
  const auto place = [&](GlobalVariable* variable, std::uint64_t offset) {
    variable->replaceUsesWithIf(field_address(builder, call(builder, Placeholder::shared), offset),
                                [&](const Use& use) {
                                  const auto* user = dyn_cast<Instruction>(use.getUser());
                                  return user != nullptr && user->getFunction() == &kernel;
                                });
  };
  std::uint64_t end = abi::reserved_shared_size;
  for (GlobalVariable* variable : variables) {
    if (size_of(variable) == 0) continue;
    end = alignTo(end, variable->getAlign().valueOrOne());
    place(variable, end);
    end += size_of(variable);
  }
  const auto static_size = static_cast<unsigned>(end - abi::reserved_shared_size);
  for (GlobalVariable* variable : variables) {
    if (size_of(variable) == 0) place(variable, abi::dynamic_shared_offset(static_size));
  }
  return static_size;
}

}  // namespace gpushim::nvcc
