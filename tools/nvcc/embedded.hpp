// Files that are built into the program.
#pragma once

#include <string_view>

namespace gpushim::nvcc {

/// front_end/prelude.cuh
std::string_view prelude_text();

/// driver/host_runtime.cuh
std::string_view host_runtime_text();

/// shim/cpu/kernels/device, as LLVM's bitcode.
std::string_view device_library_bitcode();

}  // namespace gpushim::nvcc
