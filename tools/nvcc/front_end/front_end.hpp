// Stage 1: clang reads the user's source, for the device side alone.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

#include "tools/nvcc/names.hpp"
#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

/// Of the static variables that stand in for `__shared__` ones with constructors; see mending.cc.
inline constexpr const char* shared_section = "gpushim.shared";

struct DeviceCode {
  std::unique_ptr<llvm::Module> module;  ///< Unoptimised, and for a GPU.
  std::vector<Lambda> lambdas;
};

/// Throws `std::runtime_error`, with clang's first error.
DeviceCode read_source(const Source& source, llvm::LLVMContext& context);

}  // namespace gpushim::nvcc
