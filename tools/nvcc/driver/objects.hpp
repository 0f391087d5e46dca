// Runs nvcc, and adds the CPU's code to the objects that it writes.
#pragma once

#include "tools/nvcc/driver/processes.hpp"

namespace gpushim::nvcc {

/// Gives nvcc's exit status. Whatever goes wrong for the CPU is a warning, and leaves nvcc's code
/// whole.
int compile_for_both(const Words& nvcc_command, const std::vector<Source>& sources,
                     const std::string& fallback, Scratch& scratch);

}  // namespace gpushim::nvcc
