#pragma once

#include <llvm/IR/Function.h>

namespace gpushim::nvcc {

/// Rewrites the instructions that a processor would do differently from a GPU, or not at all.
void keep_gpu_semantics(llvm::Function& function);

}  // namespace gpushim::nvcc
