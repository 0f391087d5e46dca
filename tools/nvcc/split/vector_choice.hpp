#pragma once

#include <llvm/ADT/SetVector.h>

#include "tools/nvcc/split/strides.hpp"

namespace gpushim::nvcc {

/// Whether vectors of threads would make a region faster by enough to pay for compiling it, once
/// for each instruction set. `site_count` is the whole kernel's.
bool is_worth_vectorising(const llvm::SetVector<llvm::BasicBlock*>& blocks, const Strides& strides,
                          std::size_t site_count);

}  // namespace gpushim::nvcc
