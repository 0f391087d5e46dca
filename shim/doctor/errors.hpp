// The errors of CUDA and NVML that are about how a machine is set up, and what to do about each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "loader/reason.hpp"

namespace gpushim::doctor {

/// Who returns an error. From CUDA 10.1 on, the runtime numbers its errors as the driver does.
enum class ErrorSource : std::uint8_t { driver_and_runtime, runtime, nvml };

// Fixes that several errors and rules give.
constexpr const char* reboot_after_update =
    "reboot; if that does not help, remove all but one driver install";
constexpr const char* update_driver = "update the driver, or install a build for an older CUDA";
constexpr const char* install_driver =
    "install NVIDIA's driver and reboot, or start the container with --gpus all";

struct ErrorCode {
  int number;
  std::string_view name;  ///< In cuda.h or nvml.h; in driver_types.h if only the runtime has it.
  std::string_view text;  ///< As cudaGetErrorString or nvmlErrorString gives it.
  loader::Reason reason;
  std::string_view cause;         ///< A clause in plain words.
  std::string_view fix;           ///< A sentence, with no capital and no full stop.
  std::string_view command = {};  ///< One line for a Linux shell; empty where none is sure to fit.

  ErrorSource source = ErrorSource::driver_and_runtime;
  std::string_view other_name = {};  ///< The runtime's, or the class that pynvml raises.
  bool is_guess = false;             ///< The error has other causes too, and `cause` says so.
};

std::span<const ErrorCode> error_codes();

// Each gives null for a number that is unknown, or is not about the set-up.
const ErrorCode* driver_error(int number);   ///< A CUresult.
const ErrorCode* runtime_error(int number);  ///< A cudaError_t.
const ErrorCode* nvml_error(int number);     ///< An nvmlReturn_t.

}  // namespace gpushim::doctor
