// The runtime on the CPU. Each call does its work before it returns, so every stream is always
// idle.
#pragma once

#include <cuda_runtime_api.h>

#include "shim/cpu/only.hpp"
#include "shim/cpu/table.hpp"

namespace gpushim::cpu::cudart {

/// Null for a status that is described only by its name. Each of the others has the same number in
/// the driver's API.
const char* description_of(int status);

int keep_last_error(int status, const char* why);

inline constexpr Statuses statuses{cudaErrorInvalidValue,          cudaErrorNotSupported,
                                   cudaErrorInvalidResourceHandle, cudaErrorMemoryAllocation,
                                   cudaErrorLaunchFailure,         keep_last_error};

inline void require_device(int device) {
  require(device == 0, cudaErrorInvalidDevice, "the only device is 0");
}

/// Always fails, as there is one device.
inline void require_distinct_devices(int device, int peer) {
  require_device(device);
  require_device(peer);
  fail(cudaErrorInvalidDevice, "a device is not its own peer");
}

Rows allocation_rows();
Rows copy_rows();
Rows device_rows();
Rows kernel_rows();
Rows property_rows();
Rows stream_rows();
Rows variable_rows();

}  // namespace gpushim::cpu::cudart
