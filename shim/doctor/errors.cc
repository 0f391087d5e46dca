#include "shim/doctor/errors.hpp"

#include <algorithm>
#include <array>

namespace gpushim::doctor {
namespace {

using enum loader::Reason;
using enum ErrorSource;

constexpr std::string_view other_build =
    "install a build that includes this GPU's compute capability, or build one from source";
constexpr std::string_view reload_module =
    "check that nvidia-smi works; after a suspend or an update, reboot or reload the nvidia_uvm "
    "module; in a container, check that /dev/nvidia-uvm is there";

// clang-format off
constexpr auto table = std::to_array<ErrorCode>({
  {.number = 2, .name = "CUDA_ERROR_OUT_OF_MEMORY", .text = "out of memory",
   .reason = out_of_resources,
   .cause = "CUDA could not get the memory that it asked for",
   .fix = "end the other programs that nvidia-smi lists, or ask for less memory; if CUDA fails as it "
          "starts, lift any `ulimit -v`, and under WSL update Windows' driver",
   .other_name = "cudaErrorMemoryAllocation"},
  {.number = 3, .name = "CUDA_ERROR_NOT_INITIALIZED", .text = "initialization error",
   .reason = no_gpu,
   .cause = "the driver did not start, probably because the process was forked after CUDA began, or "
            "because the kernel module is not ready",
   .fix = "start child processes with spawn and not with fork; if there are none, check that "
          "nvidia-smi works, and reboot",
   .other_name = "cudaErrorInitializationError", .is_guess = true},
  {.number = 34, .name = "CUDA_ERROR_STUB_LIBRARY", .text = "CUDA driver is a stub library",
   .reason = link_stub,
   .cause = "the program loaded the toolkit's link-time stub in place of the driver",
   .fix = "take the toolkit's stubs folder out of LD_LIBRARY_PATH and ld.so.conf",
   .other_name = "cudaErrorStubLibrary"},
  {.number = 35, .name = "cudaErrorInsufficientDriver",
   .text = "CUDA driver version is insufficient for CUDA runtime version",
   .reason = driver_too_old,
   .cause = "the CUDA runtime needs a newer driver, or found none",
   .fix = update_driver,
   .source = runtime},
  {.number = 36, .name = "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER",
   .text = "API call is not supported in the installed CUDA driver",
   .reason = driver_too_old,
   .cause = "the program called a function that only a newer driver has",
   .fix = update_driver,
   .other_name = "cudaErrorCallRequiresNewerDriver"},
  {.number = 46, .name = "CUDA_ERROR_DEVICE_UNAVAILABLE",
   .text = "CUDA-capable device(s) is/are busy or unavailable",
   .reason = no_gpu,
   .cause = "the GPU takes no new program, probably because it is in exclusive mode and in use",
   .fix = "end the program that nvidia-smi lists on it, or allow sharing with `sudo nvidia-smi -c 0`; "
          "if it lists none, reboot, and under WSL update Windows and its driver",
   .other_name = "cudaErrorDevicesUnavailable", .is_guess = true},
  {.number = 98, .name = "cudaErrorInvalidDeviceFunction", .text = "invalid device function",
   .reason = gpu_unsupported,
   .cause = "the build probably has no code for this GPU",
   .fix = other_build,
   .source = runtime, .is_guess = true},
  {.number = 100, .name = "CUDA_ERROR_NO_DEVICE", .text = "no CUDA-capable device is detected",
   .reason = no_gpu,
   .cause = "the driver reports no GPU",
   .fix = "check that nvidia-smi lists one, that the container or virtual machine was given it, and "
          "that CUDA_VISIBLE_DEVICES is not set",
   .other_name = "cudaErrorNoDevice"},
  {.number = 101, .name = "CUDA_ERROR_INVALID_DEVICE", .text = "invalid device ordinal",
   .reason = devices_hidden,
   .cause = "the program asked for a GPU that it cannot see, probably because CUDA_VISIBLE_DEVICES "
            "hides it or names one twice",
   .fix = "unset CUDA_VISIBLE_DEVICES, or use only the GPUs that it lists, which are numbered from 0",
   .other_name = "cudaErrorInvalidDevice", .is_guess = true},
  {.number = 102, .name = "CUDA_ERROR_DEVICE_NOT_LICENSED",
   .text = "device doesn't have valid Grid license",
   .reason = no_gpu,
   .cause = "this virtual GPU has no licence",
   .fix = "give the virtual machine a vGPU licence, and check it with `nvidia-smi -q`",
   .other_name = "cudaErrorDeviceNotLicensed"},
  {.number = 200, .name = "CUDA_ERROR_INVALID_IMAGE", .text = "device kernel image is invalid",
   .reason = driver_too_old,
   .cause = "the driver cannot read the program's kernels, probably because a newer CUDA compiled them",
   .fix = update_driver,
   .other_name = "cudaErrorInvalidKernelImage", .is_guess = true},
  {.number = 209, .name = "CUDA_ERROR_NO_BINARY_FOR_GPU",
   .text = "no kernel image is available for execution on the device",
   .reason = gpu_unsupported,
   .cause = "the build has no code for this GPU",
   .fix = other_build,
   .other_name = "cudaErrorNoKernelImageForDevice"},
  {.number = 214, .name = "CUDA_ERROR_ECC_UNCORRECTABLE", .text = "uncorrectable ECC error encountered",
   .reason = no_gpu,
   .cause = "the GPU's memory has a fault",
   .fix = "reboot; if it comes back, have the GPU replaced",
   .other_name = "cudaErrorECCUncorrectable"},
  {.number = 218, .name = "CUDA_ERROR_INVALID_PTX", .text = "a PTX JIT compilation failed",
   .reason = gpu_unsupported,
   .cause = "the driver could not compile the program's kernels, probably because they are for a "
            "newer GPU or come from a newer CUDA",
   .fix = "install a build that includes this GPU's compute capability, and update the driver",
   .other_name = "cudaErrorInvalidPtx", .is_guess = true},
  {.number = 221, .name = "CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
   .text = "PTX JIT compiler library not found",
   .reason = missing_dependency,
   .cause = "the driver did not find its part libnvidia-ptxjitcompiler.so.1",
   .fix = "reinstall the driver whole; in a container, have NVIDIA's Container Toolkit mount it",
   .other_name = "cudaErrorJitCompilerNotFound"},
  {.number = 222, .name = "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
   .text = "the provided PTX was compiled with an unsupported toolchain.",
   .reason = driver_too_old,
   .cause = "the program's kernels come from a newer CUDA than the driver can compile",
   .fix = update_driver,
   .other_name = "cudaErrorUnsupportedPtxVersion"},
  {.number = 223, .name = "CUDA_ERROR_JIT_COMPILATION_DISABLED",
   .text = "PTX JIT compilation was disabled",
   .reason = bad_setting,
   .cause = "the program's kernels must be compiled for this GPU, and CUDA_DISABLE_PTX_JIT forbids that",
   .fix = "unset CUDA_DISABLE_PTX_JIT",
   .command = "unset CUDA_DISABLE_PTX_JIT",
   .other_name = "cudaErrorJitCompilationDisabled"},
  {.number = 303, .name = "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED",
   .text = "shared object initialization failed",
   .reason = no_driver,
   .cause = "the driver's library probably could not be loaded",
   .fix = install_driver,
   .other_name = "cudaErrorSharedObjectInitFailed", .is_guess = true},
  {.number = 304, .name = "CUDA_ERROR_OPERATING_SYSTEM",
   .text = "OS call failed or operation not supported on this OS",
   .reason = no_gpu,
   .cause = "the system refused a call of the driver's, probably because a sandbox or container "
            "keeps it from /dev/nvidia* or /proc",
   .fix = "run it outside the sandbox, or give the sandbox /dev/nvidia* and /proc",
   .other_name = "cudaErrorOperatingSystem", .is_guess = true},
  {.number = 500, .name = "CUDA_ERROR_NOT_FOUND", .text = "named symbol not found",
   .reason = driver_mismatch,
   .cause = "the driver lacks a symbol; if CUDA was only starting, a container probably got just a "
            "part of the driver's files",
   .fix = "update NVIDIA's Container Toolkit or Docker Desktop; outside a container, install a build "
          "that includes this GPU",
   .other_name = "cudaErrorSymbolNotFound", .is_guess = true},
  {.number = 801, .name = "CUDA_ERROR_NOT_SUPPORTED", .text = "operation not supported",
   .reason = no_gpu,
   .cause = "this GPU does not allow the call, probably because it is a virtual one with no licence "
            "or no compute profile",
   .fix = "check the vGPU's licence and profile with `nvidia-smi -q`, or turn that feature off",
   .other_name = "cudaErrorNotSupported", .is_guess = true},
  {.number = 802, .name = "CUDA_ERROR_SYSTEM_NOT_READY", .text = "system not yet initialized",
   .reason = no_gpu,
   .cause = "the GPUs are joined by NVSwitch, and Fabric Manager has not brought them up",
   .fix = "on the host, install nvidia-fabricmanager in exactly the driver's version, and start it",
   .command = "sudo systemctl enable --now nvidia-fabricmanager",
   .other_name = "cudaErrorSystemNotReady"},
  {.number = 803, .name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
   .text = "system has unsupported display driver / cuda driver combination",
   .reason = driver_mismatch,
   .cause = "the libcuda in use is not that of the kernel module",
   .fix = "reboot if the driver was just updated; otherwise take the toolkit's compat folder off the "
          "library path, and remove all but one driver install",
   .other_name = "cudaErrorSystemDriverMismatch"},
  {.number = 804, .name = "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
   .text = "forward compatibility was attempted on non supported HW",
   .reason = driver_mismatch,
   .cause = "the libcuda in use is newer than the kernel module, and this GPU does not support "
            "forward compatibility",
   .fix = "reboot if the driver was just updated; otherwise take the toolkit's compat folder off the "
          "library path, or update the host's driver",
   .other_name = "cudaErrorCompatNotSupportedOnDevice"},
  {.number = 805, .name = "CUDA_ERROR_MPS_CONNECTION_FAILED",
   .text = "MPS client failed to connect to the MPS control daemon or the MPS server",
   .reason = no_gpu,
   .cause = "the GPU is shared through MPS, whose daemon does not answer",
   .fix = "restart nvidia-cuda-mps-control, or unset CUDA_MPS_PIPE_DIRECTORY",
   .other_name = "cudaErrorMpsConnectionFailed"},
  {.number = 999, .name = "CUDA_ERROR_UNKNOWN", .text = "unknown error",
   .reason = no_gpu,
   .cause = "the driver did not start, probably because its nvidia_uvm module is not loaded or "
            "did not survive a suspend",
   .fix = reload_module,
   .other_name = "cudaErrorUnknown", .is_guess = true},

  {.number = 4, .name = "NVML_ERROR_NO_PERMISSION", .text = "Insufficient Permissions",
   .reason = no_gpu,
   .cause = "this user may not open /dev/nvidia*",
   .fix = "add the user to the group that owns those files; for a container under SELinux, add "
          "`--security-opt label=disable`",
   .source = nvml, .other_name = "NVMLError_NoPermission"},
  {.number = 9, .name = "NVML_ERROR_DRIVER_NOT_LOADED", .text = "Driver Not Loaded",
   .reason = no_driver,
   .cause = "the NVIDIA driver's kernel module is not running",
   .fix = "install the driver, or reinstall it for the running kernel, and reboot; Secure Boot "
          "refuses a module that is not signed",
   .source = nvml, .other_name = "NVMLError_DriverNotLoaded"},
  {.number = 12, .name = "NVML_ERROR_LIBRARY_NOT_FOUND", .text = "NVML Shared Library Not Found",
   .reason = no_driver,
   .cause = "NVML, which comes with the NVIDIA driver, was not found",
   .fix = install_driver,
   .source = nvml, .other_name = "NVMLError_LibraryNotFound"},
  {.number = 13, .name = "NVML_ERROR_FUNCTION_NOT_FOUND", .text = "Function Not Found",
   .reason = driver_too_old,
   .cause = "the program called a function of NVML that only a newer driver has",
   .fix = "update the driver, or install an older nvidia-ml-py",
   .source = nvml, .other_name = "NVMLError_FunctionNotFound"},
  {.number = 15, .name = "NVML_ERROR_GPU_IS_LOST", .text = "GPU is lost",
   .reason = no_gpu,
   .cause = "the GPU has fallen off the bus",
   .fix = "turn the machine off and on; if it comes back, check the GPU's power, seating and cooling",
   .source = nvml, .other_name = "NVMLError_GpuIsLost"},
  {.number = 16, .name = "NVML_ERROR_RESET_REQUIRED", .text = "GPU requires restart",
   .reason = no_gpu,
   .cause = "the GPU has stopped after a fault",
   .fix = "reboot",
   .source = nvml, .other_name = "NVMLError_ResetRequired"},
  {.number = 17, .name = "NVML_ERROR_OPERATING_SYSTEM",
   .text = "GPU access blocked by the operating system",
   .reason = no_gpu,
   .cause = "the system keeps this process from the GPU",
   .fix = "give the container or job the GPU; under WSL, update Windows' driver and run "
          "`wsl --update`",
   .source = nvml, .other_name = "NVMLError_OperatingSystem"},
  {.number = 18, .name = "NVML_ERROR_LIB_RM_VERSION_MISMATCH",
   .text = "Driver/library version mismatch",
   .reason = driver_mismatch,
   .cause = "the driver's libraries are not those of its kernel module",
   .fix = reboot_after_update,
   .source = nvml, .other_name = "NVMLError_LibRmVersionMismatch"},
  {.number = 999, .name = "NVML_ERROR_UNKNOWN", .text = "Unknown Error",
   .reason = no_gpu,
   .cause = "NVML cannot reach the GPU; in a container, a reload of systemd has probably taken its "
            "access away",
   .fix = "restart the container, and keep it from happening again by passing /dev/nvidia* with "
          "--device, or by using CDI or the cgroupfs driver; outside a container, reboot",
   .source = nvml, .other_name = "NVMLError_Unknown", .is_guess = true},
});
// clang-format on

const ErrorCode* find(ErrorSource source, int number) {
  const auto code = std::ranges::find_if(
      table, [&](const ErrorCode& row) { return row.source == source && row.number == number; });
  return code == table.end() ? nullptr : &*code;
}

}  // namespace

std::span<const ErrorCode> error_codes() { return table; }

const ErrorCode* driver_error(int number) { return find(driver_and_runtime, number); }

const ErrorCode* runtime_error(int number) {
  const auto* code = driver_error(number);
  return code != nullptr ? code : find(runtime, number);
}

const ErrorCode* nvml_error(int number) { return find(nvml, number); }

}  // namespace gpushim::doctor
