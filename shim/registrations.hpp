// The kernels and variables that nvcc's start-up code registers, kept until cudart is opened.
#pragma once

#include <gpushim/gpushim.h>

#include <functional>
#include <set>

namespace gpushim::shim {

/// Hands all that was recorded to the real runtime, exactly once, and returns when that is done.
/// From then on, what is registered is handed on at once.
void replay_registrations(const std::function<gpushim_function(const char*)>& find);

/// The addresses of the kernels that have been registered, and not yet handed on.
std::set<const void*> pending_kernels();

/// The real runtime has shut down, and must not be called again.
void stop_registrations();

}  // namespace gpushim::shim
