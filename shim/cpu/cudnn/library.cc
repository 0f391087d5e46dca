// cuDNN's table, handle, errors and versions.
#include "shim/cpu/cudnn/library.hpp"

#include <cstdio>

#include "shim/cpu/per_thread.hpp"

namespace gpushim::cpu::cudnn {
namespace {

const PerThread<const char*> last_error;

std::size_t version() { return CUDNN_VERSION; }
std::size_t runtime_version() { return CUDART_VERSION; }

const char* error_string(cudnnStatus_t status) { return host().status_name("cudnn", status); }

/// The parts that NVIDIA ships as separate files are one module here, so they always match.
void check_parts() {}

void query_runtime_error(cudnnHandle_t handle, cudnnStatus_t* status, cudnnErrQueryMode_t mode,
                         cudnnRuntimeTag_t* /*tag*/) {
  live_handle(handle);
  require(is_known(mode, CUDNN_ERRQUERY_BLOCKING), "the mode is unknown");
  // It tells of overflow in the persistent batch normalisation, whose sums are in double here.
  at(status) = CUDNN_STATUS_SUCCESS;
}

#if CUDNN_MAJOR >= 9
std::size_t max_device_version() { return CUDNN_MAX_DEVICE_VERSION; }

void take_last_error(char* message, std::size_t size) {
  const char* why = last_error.exchange(nullptr);
  if (message != nullptr) std::snprintf(message, size, "%s", why != nullptr ? why : "");
}
#endif

constexpr auto rows = std::to_array<Row>({
    ROW(cudnnCreate, create<cudnnContext>),
    ROW_ALWAYS(cudnnDestroy, destroy<cudnnContext>),
    ROW(cudnnSetStream, set_field<&cudnnContext::stream>),
    ROW(cudnnGetStream, get_field<&cudnnContext::stream>),
    ROW(cudnnQueryRuntimeError, query_runtime_error),
    ROW_ALWAYS(cudnnGetVersion, version),
    ROW_ALWAYS(cudnnGetCudartVersion, runtime_version),
    ROW_ALWAYS(cudnnGetProperty, get_property<CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL>),
    ROW_ALWAYS(cudnnGetErrorString, error_string),
#if CUDNN_MAJOR >= 9
    ROW_ALWAYS(cudnnGetMaxDeviceVersion, max_device_version),
    ROW_ALWAYS(cudnnGetLastErrorString, take_last_error),
    ROW_ALWAYS(cudnnGraphVersionCheck, check_parts),
    ROW_ALWAYS(cudnnOpsVersionCheck, check_parts),
    ROW_ALWAYS(cudnnCnnVersionCheck, check_parts),
#else
    ROW_ALWAYS(cudnnOpsInferVersionCheck, check_parts),
    ROW_ALWAYS(cudnnOpsTrainVersionCheck, check_parts),
    ROW_ALWAYS(cudnnCnnInferVersionCheck, check_parts),
    ROW_ALWAYS(cudnnCnnTrainVersionCheck, check_parts),
#endif
});

}  // namespace

int keep_last_error(int status, const char* why) {
  last_error.set(why);
  return status;
}

Library library() {
  return {CUDNN_MAJOR,
          {rows, activation_rows(), algorithm_rows(), arithmetic_rows(), batch_norm_rows(),
           channel_rows(), convolution_rows(), convolution_descriptor_rows(), dropout_rows(),
           folding_rows(), pooling_rows(), reduction_rows(), tensor_rows()}};
}

}  // namespace gpushim::cpu::cudnn
