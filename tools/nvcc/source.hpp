#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpushim::nvcc {

using Words = std::vector<std::string>;

enum class Debugging : std::uint8_t {
  none,
  lines,       ///< -g or -lineinfo: the code is optimised as ever.
  everything,  ///< -G: it is not optimised, and each thread has a stack.
};

/// A CUDA file, and how nvcc has been asked to compile it.
struct Source {
  std::string path, object;
  std::string dependency_file;  ///< Empty if nvcc writes none.
  Words options;      ///< Those of the host compiler's options that bear on what the file means.
  Words late_macros;  ///< `NAME=VALUE`, for what clang's and CCCL's own headers must not see.
  std::string host_compiler;
  Words macro_options;        ///< Those that make it define macros, such as -mavx and -fopenmp.
  unsigned architecture = 0;  ///< The `__CUDA_ARCH__` to compile for.
  Debugging debugging = Debugging::none;
  bool is_relocatable = false;
  bool checks_addresses = false;
};

}  // namespace gpushim::nvcc
