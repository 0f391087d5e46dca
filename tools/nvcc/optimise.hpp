// Stage 3, and again before the machine code: LLVM's own passes.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

/// Runs passes, named as `opt -passes` names them.
void run_passes(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef passes);

/// Simplifies the code of one thread, and inlines all that has to do with its place or its waits.
void inline_and_simplify(llvm::Module& module, llvm::TargetMachine& machine, Debugging debugging);

}  // namespace gpushim::nvcc
