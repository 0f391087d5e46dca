#include "loader/open/usable_gpu.hpp"

#include <algorithm>
#include <array>

#include "loader/catalog/releases.hpp"
#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr int capability_major = 75, capability_minor = 76;  // CUdevice_attribute
constexpr int most_gpus = 64;
constexpr int no_such_function = -1;

template <typename... Arguments>
int call(void* driver, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(os::find_symbol(driver, name));
  return function != nullptr ? function(arguments...) : no_such_function;
}

int device_at(void* driver, int ordinal) {
  int device = ordinal;
  call(driver, "cuDeviceGet", &device, ordinal);
  return device;
}

Gpu describe_gpu(void* driver, int device) {
  std::array<char, 256> model{};
  call(driver, "cuDeviceGetName", model.data(), static_cast<int>(model.size() - 1), device);
  int major = 0;
  int minor = 0;
  const bool is_known =
      (call(driver, "cuDeviceGetAttribute", &major, capability_major, device) == 0 && major > 0 &&
       call(driver, "cuDeviceGetAttribute", &minor, capability_minor, device) == 0) ||
      (call(driver, "cuDeviceComputeCapability", &major, &minor, device) == 0 && major > 0);
  Gpu gpu{std::string(until(model.data(), "\n")), {}};
  if (is_known)
    gpu.capability = {static_cast<std::uint32_t>(major), static_cast<std::uint32_t>(minor)};
  return gpu;
}

Problem no_gpu_found(const Environment& environment) {
  const auto* visible = environment.find("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr)
    return {Reason::no_gpu, "The NVIDIA driver is installed, but it finds no GPU."};
  return {Reason::no_gpu,
          text("The NVIDIA driver finds no GPU; CUDA_VISIBLE_DEVICES is '{}', which may hide them.",
               *visible)};
}

}  // namespace

DriverReport ask_driver(void* driver, const Version& cuda) {
  DriverReport report;
  if (int packed = 0; call(driver, "cuDriverGetVersion", &packed) == 0 && packed > 0)
    report.version = release_of_packed(static_cast<std::uint32_t>(packed));
  if (!driver_supports(report.version, cuda)) return report;
  int count = 0;
  report.status = call(driver, "cuInit", 0U);
  if (report.status == 0) report.status = call(driver, "cuDeviceGetCount", &count);
  if (report.status == no_such_function) {
    report.failure = {Reason::damaged, "is not a working NVIDIA driver library"};
  } else if (report.status != 0) {
    const char* meaning = nullptr;
    call(driver, "cuGetErrorString", report.status, &meaning);
    report.meaning = meaning != nullptr ? meaning : "";
  } else {
    for (int ordinal = 0; ordinal < std::min(count, most_gpus); ++ordinal)
      report.gpus.push_back(describe_gpu(driver, device_at(driver, ordinal)));
  }
  return report;
}

bool has_gpu_context(void* driver, const DriverReport& report) {
  if (void* current = nullptr; call(driver, "cuCtxGetCurrent", &current) == 0 && current != nullptr)
    return true;
  for (int ordinal = 0; ordinal < std::ssize(report.gpus); ++ordinal) {
    unsigned flags = 0;
    int is_active = 0;
    call(driver, "cuDevicePrimaryCtxGetState", device_at(driver, ordinal), &flags, &is_active);
    if (is_active != 0) return true;
  }
  return false;
}

Problem why_no_driver(std::string_view file, const Problem& miss) {
  if (miss.reason == Reason::no_driver)
    return {miss.reason, text("No NVIDIA driver is installed ({} was not found).", file)};
  return {miss.reason, text("The NVIDIA driver cannot be used: {}.", miss.detail)};
}

std::optional<Problem> why_unusable(const DriverReport& report, std::string_view path,
                                    const Version& cuda, const Environment& environment) {
  if (const auto& failure = report.failure)
    return Problem{failure->reason, text("The driver, {}, {}.", path, failure->detail)};
  if (!driver_supports(report.version, cuda)) {
    return Problem{
        Reason::driver_too_old,
        text("The NVIDIA driver is too old: it runs CUDA {} at most, and this program needs {}.",
             report.version.str(), cuda.str())};
  }
  if (report.finds_no_gpu()) return no_gpu_found(environment);
  if (report.status != 0) {
    return Problem{Reason::no_gpu,
                   text("The NVIDIA driver cannot start: {} (error {}).",
                        report.meaning.empty() ? "unknown error" : report.meaning, report.status)};
  }
  if (const auto cause = why_too_old(report.gpus, cuda); !cause.empty())
    return Problem{Reason::gpu_unsupported, text("The GPU is too old: {}.", cause)};
  return std::nullopt;
}

Problem why_no_library(std::string_view file, const Problem& miss) {
  return {miss.reason, text("There is a GPU, but {} cannot be loaded: {}.", file, miss.detail)};
}

}  // namespace gpushim::loader
