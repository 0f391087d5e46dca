// The runtime's table, errors and versions.
#include "shim/cpu/cudart/library.hpp"

#include "shim/cpu/per_thread.hpp"

namespace gpushim::cpu::cudart {
namespace {

const PerThread<int> last_error;

cudaError_t peek_at_last_error() {
  const auto* failure = device_failure.load();
  return static_cast<cudaError_t>(failure != nullptr ? failure->runtime_status : last_error.get());
}

cudaError_t get_last_error() {
  const auto status = peek_at_last_error();
  last_error.set(cudaSuccess);
  return status;
}

const char* error_name(cudaError_t status) { return host().status_name("cudart", status); }

const char* error_string(cudaError_t status) {
  if (const auto* failure = device_failure.load(); failure && failure->runtime_status == status)
    return failure->why;
  const char* text = description_of(status);
  return text != nullptr ? text : error_name(status);
}

void version(int* number) { at(number) = CUDART_VERSION; }

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(cudaGetLastError, get_last_error),
    ROW_ALWAYS(cudaPeekAtLastError, peek_at_last_error),
    ROW_ALWAYS(cudaGetErrorName, error_name),
    ROW_ALWAYS(cudaGetErrorString, error_string),
    ROW_ALWAYS(cudaRuntimeGetVersion, version),
    ROW_ALWAYS(cudaDriverGetVersion, version),
});

}  // namespace

const char* description_of(int status) {
  switch (status) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorNotSupported: return "operation not supported by gpushim's CPU back end";
    default: return nullptr;
  }
}

int keep_last_error(int status, const char* /*why*/) {
  const auto* failure = device_failure.load();
  const bool is_sticky = failure != nullptr && status == statuses.device_failed;
  const int kept = is_sticky ? failure->runtime_status : status;
  last_error.set(kept);
  return kept;
}

Library library() {
  return {CUDART_VERSION / 1000,
          {rows, allocation_rows(), copy_rows(), device_rows(), kernel_rows(), property_rows(),
           stream_rows(), variable_rows()}};
}

}  // namespace gpushim::cpu::cudart
