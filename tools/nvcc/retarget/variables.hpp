#pragma once

#include "tools/nvcc/retarget/retarget.hpp"

namespace gpushim::nvcc {

/// Moves the variables out of a GPU's kinds of memory. Gives those that the host can name.
std::vector<DeviceVariable> remove_address_spaces(llvm::Module& module);

}  // namespace gpushim::nvcc
