#pragma once

#include "tools/nvcc/driver/processes.hpp"
#include "tools/nvcc/manifest.hpp"

namespace gpushim::nvcc {

/// Compiles a file for the CPU in a process of its own, so that not even a crash of clang or LLVM
/// stops the GPU's build. Whatever went wrong is the manifest's `failure`.
Manifest compile_apart(Source source, const std::string& object, Scratch& scratch);

}  // namespace gpushim::nvcc
