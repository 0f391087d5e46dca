// Whether the process can use a GPU, and what happens if it cannot.
#pragma once

#include <string>

#include "shim/context.hpp"

namespace gpushim::shim {

// Both of these throw Shortage where the process lacks the descriptors or memory to find out.

/// Why the fallback `cpu` applies, as a sentence; empty when it does not. It applies where the
/// driver and its GPUs cannot serve the linked stubs, and where cudart cannot be loaded and nothing
/// in the process uses the GPU. A missing driver is not logged.
std::string why_use_cpu(const Context& context);

/// Why no GPU is usable, as a sentence; empty when one is. It needs a driver that is new enough for
/// the linked stubs, a GPU that their CUDA release supports, and a library for each of them.
std::string why_no_gpu(const Context& context);

/// Prints the cause and ends the process.
[[noreturn]] void abort_without_gpu(const Context& context, const std::string& cause);

}  // namespace gpushim::shim
