// Names that pair nvcc's kernels and variables with clang's. The two mangle them differently, so
// both are demangled, and then the differences are worded away.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/nvcc/manifest.hpp"

namespace gpushim::nvcc {

/// One of nvcc's extended lambdas: one that is marked `__device__`, in a function of the host.
struct Lambda {
  std::string closure;   ///< Its type as clang names it.
  std::string function;  ///< The outermost one around it.
  unsigned number = 0;   ///< Among that function's extended lambdas, from 1.
  std::vector<std::string> captured_types;
};

/// Demangled, if it is mangled.
std::string readable(std::string_view symbol);

/// For clang's symbol, with the file's lambdas; for nvcc's, whose lambdas are spelled out, with
/// none.
KernelName kernel_name(std::string_view symbol, const std::vector<Lambda>& lambdas = {});

/// The name without the types that its lambdas capture.
std::string without_captures(std::string name);

}  // namespace gpushim::nvcc
