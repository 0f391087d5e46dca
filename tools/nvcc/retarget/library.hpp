// The device library (shim/cpu/kernels/device), as the retargeting sees it.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>

namespace gpushim::nvcc {

class DeviceLibrary {
 public:
  explicit DeviceLibrary(llvm::Module& module);

  /// Declares in the module the library's function for what kernels call by `name`, or gives null.
  llvm::Function* find(llvm::StringRef name);

  /// Copies the functions that were found into the module.
  void link() &&;

 private:
  llvm::Module& module_;
  std::unique_ptr<llvm::Module> library_;
};

/// For a function that the library lacks: true if no other file can define it either.
bool is_only_for_gpus(const llvm::Function& function);
/// Why a kernel cannot use an instruction, intrinsic or function that the library lacks.
std::string why_unsupported(llvm::StringRef name, bool is_instruction);

}  // namespace gpushim::nvcc
