#pragma once

#include <llvm/IR/Function.h>

#include <vector>

namespace gpushim::nvcc {

/// Each block comes after those that lead to it, and each loop before all that follows it. The
/// scheduler runs the lanes at the earliest site first, so that they catch up with the others.
std::vector<llvm::BasicBlock*> in_order_of_code(llvm::Function& function);

}  // namespace gpushim::nvcc
