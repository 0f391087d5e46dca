// Stage 5: vectorising for each instruction set, and writing an object file.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <array>
#include <memory>
#include <vector>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::nvcc {

/// For the oldest processors of this machine's kind.
std::unique_ptr<llvm::TargetMachine> make_machine();

/// The region's code for each instruction set. Where a set would gain nothing, it is an earlier
/// one's.
std::array<llvm::Function*, cpu::kernels::instruction_sets> make_variants(llvm::Function& region,
                                                                          bool is_for_vectors);

/// For vectorised code. AVX2's masked store is slow on AMD's Zen 3, whatever its mask.
void avoid_masked_stores(llvm::Module& module);

void write_object(llvm::Module& module, llvm::TargetMachine& machine, const std::string& path);

}  // namespace gpushim::nvcc
