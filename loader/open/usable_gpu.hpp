// Whether a GPU is usable. The stubs ask the driver in their own process, and `run` and `doctor` in
// a child; all three ask it with `ask_driver`, and judge its report with `why_unusable`.
#pragma once

#include "loader/machine/environment.hpp"
#include "loader/resolution.hpp"

namespace gpushim::loader {

/// The values of CUresult that tell a cause.
namespace cuda_error {
constexpr int stub_library = 34, no_device = 100, system_driver_mismatch = 803,
              compat_not_supported = 804;
}  // namespace cuda_error

struct DriverReport {
  /// Why there is no report. Its words continue the driver's name: "crashed the process ...".
  std::optional<Problem> failure;
  /// The failure was a crash or a hang, which only another process can have seen.
  bool is_unsafe_to_call = false;
  Version version;      ///< The newest CUDA that it runs.
  int status = 0;       ///< From cuInit.
  std::string meaning;  ///< Of that status.
  std::vector<Gpu> gpus;

  /// As opposed to a driver that could not start.
  [[nodiscard]] bool finds_no_gpu() const {
    return !failure && gpus.empty() && (status == 0 || status == cuda_error::no_device);
  }
};

/// Initialises an opened driver, unless it is too old for the release `cuda`, which may be empty.
/// Uses only documented functions, whose signatures have not changed since CUDA 7.
DriverReport ask_driver(void* driver, const Version& cuda);

/// Whether an initialised driver has a context that is current on this thread, or an active
/// primary context on any GPU. The driver cannot be asked about other threads' own contexts.
bool has_gpu_context(void* driver, const DriverReport& report);

// Each of these problems is described by a whole sentence.

/// For a driver library that could not be found or opened.
Problem why_no_driver(std::string_view file, const Problem& miss);
/// Nothing when the driver at `path` runs the release `cuda`, and has a GPU that it supports.
std::optional<Problem> why_unusable(const DriverReport& report, std::string_view path,
                                    const Version& cuda, const Environment& environment);
/// For a library that a usable GPU would need.
Problem why_no_library(std::string_view file, const Problem& miss);

/// How `run` tells the stubs in a process of its decision: one of these words, and after `cpu` the
/// cause. See `os::ask_audit_module`.
constexpr std::string_view decided_for_cpu = "cpu ", decided_for_gpu = "gpu ";

}  // namespace gpushim::loader
