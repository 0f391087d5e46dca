// Code that cannot be inlined into a kernel runs on a fiber, where a thread can wait at any depth.
// It finds its block through a thread-local pointer.
#pragma once

#include <llvm/IR/Module.h>

#include "tools/nvcc/callers.hpp"

namespace gpushim::nvcc {

/// The functions that can only be called on a fiber.
Functions functions_needing_fibers(const llvm::Module& module);

/// Whether the kernel calls one of those, or something unknown.
bool needs_fibers(const llvm::Function& kernel, const Functions& needing);

/// A function of the type of `abi::Kernel::thread`, which calls the entry.
llvm::Function* make_fiber_start(llvm::Function& entry);

/// Replaces the placeholders and shared variables in all the functions that still have any.
void prepare_for_fibers(llvm::Module& module);

}  // namespace gpushim::nvcc
