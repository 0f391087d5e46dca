#pragma once

#include <llvm/IR/Function.h>

namespace gpushim::nvcc {

/// Gives each shared variable that the kernel uses its place in the block's shared memory. Returns
/// the size of those that are not dynamic.
unsigned place_shared_variables(llvm::Function& kernel);

}  // namespace gpushim::nvcc
