#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpushim::nvcc {

/// A kernel's name, worded so that it is the same from nvcc's symbol and from clang's.
struct KernelName {
  std::string name;  ///< With its namespaces and template arguments.
  std::string parameters;
};

/// What compiling a file for the CPU gave. The lists are in the order of the object's arrays.
struct Manifest {
  struct Kernel {
    KernelName name;
    std::string symbol;
    std::vector<std::int64_t> parameter_sizes;
    std::vector<std::string> obstacles;  ///< What it may reach, and cannot do on the CPU.
  };

  std::vector<Kernel> kernels;
  std::vector<std::string> variables;
  std::string failure;  ///< If not empty, there is no object.
};

/// Symbols that start with this join the parts of one object, and are then made local.
inline const std::string local_prefix = "gpushim.local.";
/// See driver/host_runtime.cuh.
inline const std::string sizes_prefix = "gpushim.sizes.";
inline const std::string kernels_symbol = local_prefix + "kernels";
inline const std::string variables_symbol = local_prefix + "variables";

}  // namespace gpushim::nvcc
