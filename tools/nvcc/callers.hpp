#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <vector>

namespace gpushim::nvcc {

using Functions = llvm::SmallPtrSet<const llvm::Function*, 16>;

/// The functions that have such an instruction, and those that call them, at any depth.
inline Functions functions_reaching(const llvm::Module& module,
                                    llvm::function_ref<bool(const llvm::Instruction&)> is_wanted) {
  Functions found;
  std::vector<const llvm::Function*> pending;
  for (const llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), is_wanted)) pending.push_back(&function);
  }
  while (!pending.empty()) {
    const llvm::Function* function = pending.back();
    pending.pop_back();
    if (!found.insert(function).second) continue;
    for (const llvm::User* user : function->users()) {
      if (const auto* site = llvm::dyn_cast<llvm::CallBase>(user))
        pending.push_back(site->getFunction());
    }
  }
  return found;
}

/// Whether the instruction is a call to one of the functions.
inline bool calls_any(const llvm::Instruction& instruction, const Functions& functions) {
  const auto* site = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return site != nullptr && functions.contains(site->getCalledFunction());
}

}  // namespace gpushim::nvcc
