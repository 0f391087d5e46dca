#pragma once

namespace gpushim::cpu::cudart {

/// Gives the variables that gpushim-nvcc compiled their initial values again.
void reset_variables();

}  // namespace gpushim::cpu::cudart
