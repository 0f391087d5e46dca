#pragma once

namespace gpushim::cpu::kernels {

/// A kernel's `printf`, to standard output. The arguments lie one after another, each aligned to
/// its size. As on a GPU, the result is their number, or -1 for a null format.
int print(const char* format, const char* packed_arguments) noexcept;

}  // namespace gpushim::cpu::kernels
