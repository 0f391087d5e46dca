#pragma once

#include "tools/nvcc/retarget/retarget.hpp"

namespace gpushim::nvcc {

/// Makes the kernel an ordinary function, and adds one that calls it with a buffer's arguments.
Entry make_entry(llvm::Function& kernel);

}  // namespace gpushim::nvcc
