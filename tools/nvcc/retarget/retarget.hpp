// Stage 2: the GPU's IR becomes the processor's. Afterwards a kernel is an ordinary function for
// one thread, in which only the placeholders, and the declarations of shared variables, are
// special.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <string>
#include <vector>

#include "shim/cpu/kernels/abi.hpp"
#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

struct Entry {
  std::string symbol;        ///< The kernel's, as clang mangles it.
  llvm::Function* function;  ///< `void (const char* arguments)`, which calls the kernel.
  std::vector<cpu::kernels::Parameter> parameters;
  unsigned arguments_size, most_threads;
};

/// One that the host can name.
struct DeviceVariable {
  std::string symbol;
  llvm::GlobalVariable* variable;
};

/// The optimiser keeps all of these.
struct Retargeted {
  std::vector<Entry> entries;
  std::vector<DeviceVariable> variables;
};

/// Ends the name of what relocatable code shares between files, which the host's code may have too.
inline constexpr const char* device_suffix = ".cpu";

Retargeted retarget(llvm::Module& module, const llvm::TargetMachine& machine, const Source& source);

}  // namespace gpushim::nvcc
