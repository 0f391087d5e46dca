// Compiles a CUDA file's kernels for the CPU. compile.cc runs the stages in order.
#pragma once

#include "tools/nvcc/manifest.hpp"
#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

/// Writes an object file that has the arrays `kernels_symbol` and `variables_symbol`. Throws
/// `std::runtime_error`.
Manifest compile_for_cpu(const Source& source, const std::string& object);

}  // namespace gpushim::nvcc
