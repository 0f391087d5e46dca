// threadIdx, blockIdx, blockDim and gridDim. The prelude declares them as nvcc does, as variables
// that can be copied and referred to, and here their uses become placeholders.
#pragma once

#include <llvm/IR/Module.h>

namespace gpushim::nvcc {

bool is_built_in_variable(const llvm::Value* value);

/// Replaces each read of one field, which is nearly every use.
void replace_built_in_reads(llvm::Module& module);

/// After inlining, when a reference can no longer outlive its function: gives each function that
/// still uses one its own copy. False if none did.
bool copy_built_in_variables(llvm::Module& module);

}  // namespace gpushim::nvcc
