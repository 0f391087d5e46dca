#pragma once

#include "tools/nvcc/driver/plan.hpp"
#include "tools/nvcc/driver/processes.hpp"

namespace gpushim::nvcc {

/// The command, changed so that the stubs take the place of cudart, -lcublas and their kin.
Words linking_stubs(Words nvcc_command, const Plan& plan, const std::string& fallback,
                    Scratch& scratch);

}  // namespace gpushim::nvcc
