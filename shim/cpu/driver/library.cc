// The driver API's queries about devices and errors, answered from the runtime's one device.
// There are no contexts or modules. A query works without cuInit, as it does on a GPU once the
// runtime has been called, and it still works after a kernel has failed.
#include "shim/cpu/cudart/library.hpp"

#include <cuda.h>

#include <algorithm>
#include <string_view>

#include "shim/cpu/cudart/properties.hpp"

namespace gpushim::cpu::driver {
namespace {

using cudart::properties;
using cudart::require_device;

// The runtime's checks throw its own status for a wrong device.
static_assert(int{cudaErrorInvalidDevice} == int{CUDA_ERROR_INVALID_DEVICE});

constexpr Statuses statuses{CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED,
                            CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_OUT_OF_MEMORY,
                            CUDA_ERROR_UNKNOWN};

void initialise(unsigned flags) {
  require(flags == 0, "the flags must be 0");
  require(!is_forked_child(), CUDA_ERROR_NOT_INITIALIZED,
          "this process was forked after its parent's first CUDA call");
}

void get_version(int* version) { at(version) = CUDA_VERSION; }

void get_error_name(CUresult status, const char** text) {
  at(text) = nullptr;
  const char* name = host().status_name("driver", status);
  require(std::string_view(name).starts_with("CUDA_"), "the error code is unknown");
  *text = name;
}

void get_error_string(CUresult status, const char** text) {
  get_error_name(status, text);
  if (const char* description = cudart::description_of(status)) *text = description;
}

void count_devices(int* count) { at(count) = 1; }

void get_device(CUdevice* device, int ordinal) {
  require_device(ordinal);
  at(device) = ordinal;
}

void get_name(char* name, int size, CUdevice device) {
  require_device(device);
  require(name != nullptr && size > 0, "there is no room for the text");
  const auto length =
      std::string_view(properties().name).copy(name, static_cast<std::size_t>(size) - 1);
  name[length] = '\0';
}

void get_uuid(CUuuid* uuid, CUdevice device) {
  require_device(device);
  at(uuid) = properties().uuid;
}

void get_total_memory(std::size_t* bytes, CUdevice device) {
  require_device(device);
  at(bytes) = properties().totalGlobalMem;
}

/// An attribute has the same number in both APIs. The driver's has a few more, all of features
/// that the back end lacks.
void get_attribute(int* value, CUdevice_attribute which, CUdevice device) {
  require_device(device);
  const int number = which;
  require(number > 0 && number < CU_DEVICE_ATTRIBUTE_MAX, "the attribute is unknown");
  at(value) = number < cudaDevAttrMax ? cudart::attribute(static_cast<cudaDeviceAttr>(number)) : 0;
}

void get_compute_capability(int* major, int* minor, CUdevice device) {
  require_device(device);
  at(major) = properties().major;
  at(minor) = properties().minor;
}

void get_properties(CUdevprop* result, CUdevice device) {
  require_device(device);
  const auto& p = properties();
  auto& place = at(result);
  place.maxThreadsPerBlock = p.maxThreadsPerBlock;
  std::ranges::copy(p.maxThreadsDim, place.maxThreadsDim);
  std::ranges::copy(p.maxGridSize, place.maxGridSize);
  place.sharedMemPerBlock = static_cast<int>(p.sharedMemPerBlock);
  place.totalConstantMemory = static_cast<int>(p.totalConstMem);
  place.SIMDWidth = p.warpSize;
  place.memPitch = static_cast<int>(p.memPitch);
  place.regsPerBlock = p.regsPerBlock;
  place.clockRate = cudart::attribute(cudaDevAttrClockRate);
  place.textureAlign = static_cast<int>(p.textureAlignment);
}

void can_access_peer(int* can, CUdevice device, CUdevice peer) {
  require_device(device);
  require_device(peer);
  at(can) = 0;
}

void get_link_attribute(int* value, CUdevice_P2PAttribute /*which*/, CUdevice from, CUdevice to) {
  at(value);
  cudart::require_distinct_devices(from, to);
}

void get_affinity_support(int* is_supported, CUexecAffinityType type, CUdevice device) {
  require_device(device);
  require(static_cast<unsigned>(type) < CU_EXEC_AFFINITY_TYPE_MAX, "the type is unknown");
  at(is_supported) = 0;
}

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(cuInit, initialise),
    ROW_ALWAYS(cuDriverGetVersion, get_version),
    ROW_ALWAYS(cuGetErrorName, get_error_name),
    ROW_ALWAYS(cuGetErrorString, get_error_string),
    ROW_ALWAYS(cuDeviceGetCount, count_devices),
    ROW_ALWAYS(cuDeviceGet, get_device),
    ROW_ALWAYS(cuDeviceGetName, get_name),
    ROW_ALWAYS(cuDeviceGetUuid_v2, get_uuid),
    // Callers that were built for CUDA 12 use this name, which CUDA 13's header redefines.
    GPUSHIM_ROW(cuDeviceGetUuid, decltype(cuDeviceGetUuid_v2), false, get_uuid),
    ROW_ALWAYS(cuDeviceTotalMem, get_total_memory),
    ROW_ALWAYS(cuDeviceGetAttribute, get_attribute),
    ROW_ALWAYS(cuDeviceComputeCapability, get_compute_capability),
    ROW_ALWAYS(cuDeviceGetProperties, get_properties),
    ROW_ALWAYS(cuDeviceGetPCIBusId, cudart::get_bus_id),
    ROW_ALWAYS(cuDeviceGetByPCIBusId, cudart::get_by_bus_id),
    ROW_ALWAYS(cuDeviceCanAccessPeer, can_access_peer),
    ROW_ALWAYS(cuDeviceGetP2PAttribute, get_link_attribute),
    ROW_ALWAYS(cuDeviceGetExecAffinitySupport, get_affinity_support),
});

}  // namespace

Library library() { return {CUDA_VERSION / 1000, {rows}}; }

}  // namespace gpushim::cpu::driver
