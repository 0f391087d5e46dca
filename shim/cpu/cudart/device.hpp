#pragma once

#include <cstddef>

namespace gpushim::cpu::cudart {

/// `cudaLimitStackSize`, up to the 512 KB that a GPU's thread can have.
std::size_t stack_limit();

}  // namespace gpushim::cpu::cudart
