// The CPU code that hosts have registered for their kernels.
#pragma once

#include "shim/cpu/module.hpp"

namespace gpushim::shim {

/// None for a kernel that has no twin, or whose twin came from a module that has been unloaded.
cpu::Twin twin_of(const void* kernel) noexcept;

}  // namespace gpushim::shim
