#pragma once

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "tools/nvcc/retarget/library.hpp"

namespace gpushim::nvcc {

/// A function that does what an `asm` statement of the user's source does. If the statement has
/// something unknown, the function refuses to run.
llvm::Function* translate(const llvm::InlineAsm& statement, llvm::Module& module,
                          DeviceLibrary& library);

}  // namespace gpushim::nvcc
