#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instructions.h>

namespace gpushim::nvcc {

/// Most kernels start with a guard such as `if (i < n)`, which would mask each vector's loads and
/// stores. This ends a row early where such a comparison changes, so that it is the same for the
/// whole row, and is made before it.
///
/// `step` counts the row's threads from 0, `count` is their number, and `is_per_thread` tells the
/// blocks inside that loop.
void hoist_guards(llvm::PHINode& step, llvm::Instruction& count,
                  llvm::function_ref<bool(const llvm::BasicBlock*)> is_per_thread);

}  // namespace gpushim::nvcc
