// Adds the waits that a kernel's source does not have.
#pragma once

#include <llvm/IR/Module.h>

namespace gpushim::nvcc {

/// For correctness, in every function. A loop that polls memory lets other threads run. A warp's
/// lanes stay in step around a volatile store, as code from before `__syncwarp` expects.
void add_needed_waits(llvm::Module& module);

/// For speed, in a kernel that is to be split. A loop over neighbouring items, such as a
/// grid-stride loop, takes one step for all threads at a time. Code that many regions would each
/// need a copy of gets a region of its own.
void add_useful_waits(llvm::Function& kernel);

}  // namespace gpushim::nvcc
