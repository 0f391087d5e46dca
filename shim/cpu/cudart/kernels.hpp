#pragma once

namespace gpushim::cpu::cudart {

/// Whether a kernel has run, and so may have written to the device's variables.
bool has_launched();

}  // namespace gpushim::cpu::cudart
