// The CPU code that gpushim-nvcc has put into the process's objects.
#pragma once

#include "shim/cpu/module.hpp"

namespace gpushim::shim {

/// For a kernel's host function, or a variable's shadow. Null if no object has one.
const cpu::kernels::Pair* compiled_for(const void* host) noexcept;

}  // namespace gpushim::shim
