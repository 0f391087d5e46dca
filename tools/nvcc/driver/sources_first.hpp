#pragma once

#include "tools/nvcc/driver/plan.hpp"
#include "tools/nvcc/driver/processes.hpp"

namespace gpushim::nvcc {

/// For a command that goes on from its sources to a program or a library. Each source becomes an
/// object first, which takes its place in the command. Gives nvcc's exit status.
int compile_sources_first(Words& command, const Plan& plan, Scratch& scratch);

}  // namespace gpushim::nvcc
