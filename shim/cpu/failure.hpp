// How the back end fails. An implementation throws, and its row in the table returns the status.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace gpushim::cpu {

/// The failures that every library has a status for.
enum class Fault : std::uint8_t { invalid, unsupported, no_handle, no_memory, device_failed };

/// One library's status for each.
struct Statuses {
  int invalid, unsupported, no_handle, no_memory, device_failed;
  /// Sees each failure of the library's functions, and gives the status to return. May be null.
  int (*note)(int status, const char* why) = nullptr;
};

/// `why` must outlive the process; it is logged once after the function's name.
[[noreturn]] void fail(Fault fault, const char* why);
/// For a status that only one library has.
[[noreturn]] void fail(int status, const char* why);

inline void require(bool holds, const char* why) {
  if (!holds) fail(Fault::invalid, why);
}

inline void require(bool holds, int status, const char* why) {
  if (!holds) fail(status, why);
}

/// For what NVIDIA's library allows, or may, and the back end does not do.
inline void require_support(bool holds, const char* why) {
  if (!holds) fail(Fault::unsupported, why);
}

/// What a pointer argument leads to.
template <typename T>
T& at(T* pointer) {
  require(pointer != nullptr, "a required pointer is null");
  return *pointer;
}

/// In a catch block: logs the failure of `function` and gives its status.
int status_of_failure(const Statuses& statuses, const char* function) noexcept;

/// A failure that spoils all later results, such as a kernel that did not run. Until the device is
/// reset, every library's functions return an error.
struct DeviceFailure {
  int runtime_status;  ///< A cudaError_t.
  const char* why;
};
extern std::atomic<const DeviceFailure*> device_failure;

/// Keeps the first such failure, and throws.
[[noreturn]] void fail_device(int runtime_status, std::string why);
/// Fails in a forked child, which stays without a device.
void mend_device();

/// A forked child has none of the pool's threads, and its locks may be held for ever. As with a
/// GPU, its device has failed.
void fail_device_after_fork();
bool is_forked_child();
void fail_if_forked();

}  // namespace gpushim::cpu
