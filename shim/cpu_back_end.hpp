// Whether the process computes on the CPU back end, and opening that module.
#pragma once

#include "shim/context.hpp"
#include "shim/cpu/module.hpp"
#include "shim/stub_interface.h"

namespace gpushim::shim {

/// The module if the process uses it, and null otherwise. The first call decides, for good: memory
/// from one kind of device must never meet arithmetic from the other. Throws Shortage, and
/// decides nothing, where the process lacks descriptors or memory.
const cpu::Module* cpu_back_end(const Context& context);

/// Set where the module has this stub's library, but was built from headers of another ABI: "the
/// CPU back end was built for CUDA 13, and the caller for CUDA 12".
std::string why_not_served(const cpu::Module& module, const gpushim_stub& stub);

/// Why the fallback `cpu` can no longer, or cannot at all, take effect; empty if it can.
std::string why_no_cpu_back_end();

}  // namespace gpushim::shim
