// The one device's properties. Limits on launches are those of compute capability 8.0, so that a
// host takes its usual paths. What the back end lacks, such as textures, is 0.
#include "shim/cpu/cudart/properties.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/processor.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::cudart {
namespace {

constexpr const char* bus_id = "0000:00:00.0";

struct Device {
  Processor processor = this_processor();
  cudaDeviceProp properties{};

  Device() {
    auto& p = properties;
    std::snprintf(p.name, sizeof p.name, "CPU (gpushim)%s%s", processor.model.empty() ? "" : ": ",
                  processor.model.c_str());
    std::memcpy(p.uuid.bytes, "gpushim CPU dev", sizeof p.uuid.bytes);
    p.major = 8;
    p.multiProcessorCount = core_count();
    p.totalGlobalMem = memory_size().total;
    p.l2CacheSize = processor.level2_cache;
    // Hints about the cache are accepted, and have no effect.
    p.persistingL2CacheMaxSize = p.l2CacheSize / 4 * 3;
    p.accessPolicyMaxWindowSize = 1 << 27;
    p.memoryBusWidth = 64;
    p.memPitch = INT_MAX;
    p.textureAlignment = p.surfaceAlignment = 256;
    p.texturePitchAlignment = 32;

    p.warpSize = 32;
    p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = 1024;
    p.maxThreadsDim[2] = 64;
    p.maxGridSize[0] = INT_MAX;
    p.maxGridSize[1] = p.maxGridSize[2] = 65535;
    p.maxThreadsPerMultiProcessor = 2048;
    p.maxBlocksPerMultiProcessor = 32;
    p.regsPerBlock = p.regsPerMultiprocessor = 65536;
    p.totalConstMem = 65536;
    p.sharedMemPerBlock = 49152;
    p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = 166912;

    p.integrated = p.canMapHostMemory = p.unifiedAddressing = p.managedMemory = 1;
    p.concurrentManagedAccess = p.directManagedMemAccessFromHost = p.hostNativeAtomicSupported = 1;
    p.pageableMemoryAccess = p.pageableMemoryAccessUsesHostPageTables = 1;
    p.hostRegisterSupported = p.hostRegisterReadOnlySupported = 1;
    p.canUseHostPointerForRegisteredMem = p.memoryPoolsSupported = 1;
    p.globalL1CacheSupported = p.localL1CacheSupported = p.cooperativeLaunch = 1;
#if CUDART_VERSION < 13000
    p.clockRate = processor.kilohertz;
    p.singleToDoublePrecisionPerfRatio = 2;
#endif
  }
};

void get_properties(cudaDeviceProp* result, int device) {
  auto& place = at(result);
  require_device(device);
  place = properties();
}

void get_attribute(int* value, cudaDeviceAttr which, int device) {
  auto& place = at(value);
  require_device(device);
  place = attribute(which);
}

void get_memory_size(std::size_t* free, std::size_t* total) {
  const auto size = memory_size();
  if (free != nullptr) *free = std::min(size.free, size.total);
  if (total != nullptr) *total = size.total;
}

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(cudaGetDeviceProperties, get_properties),
    ROW_ALWAYS(cudaDeviceGetAttribute, get_attribute),
    ROW_ALWAYS(cudaDeviceGetPCIBusId, get_bus_id),
    ROW_ALWAYS(cudaDeviceGetByPCIBusId, get_by_bus_id),
    ROW(cudaMemGetInfo, get_memory_size),
});

}  // namespace

const cudaDeviceProp& properties() { return only<Device>().properties; }

int attribute(cudaDeviceAttr which) {
  const auto& p = properties();
  switch (which) {
    case cudaDevAttrComputeCapabilityMajor: return p.major;
    case cudaDevAttrComputeCapabilityMinor: return p.minor;
    case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
    case cudaDevAttrClockRate: return only<Device>().processor.kilohertz;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrL2CacheSize: return p.l2CacheSize;
    case cudaDevAttrMaxPersistingL2CacheSize: return p.persistingL2CacheMaxSize;
    case cudaDevAttrMaxAccessPolicyWindowSize: return p.accessPolicyMaxWindowSize;
    case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
    case cudaDevAttrMaxPitch: return static_cast<int>(p.memPitch);
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment: return static_cast<int>(p.textureAlignment);
    case cudaDevAttrTexturePitchAlignment: return static_cast<int>(p.texturePitchAlignment);
    case cudaDevAttrWarpSize: return p.warpSize;
    case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
    case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[which - cudaDevAttrMaxBlockDimX];
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return p.maxGridSize[which - cudaDevAttrMaxGridDimX];
    case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerBlock;
    case cudaDevAttrTotalConstantMemory: return static_cast<int>(p.totalConstMem);
    case cudaDevAttrMaxSharedMemoryPerBlock: return static_cast<int>(p.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return static_cast<int>(p.sharedMemPerBlockOptin);
    case cudaDevAttrIntegrated:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrDirectManagedMemAccessFromHost:
    case cudaDevAttrHostNativeAtomicSupported:
    case cudaDevAttrPageableMemoryAccess:
    case cudaDevAttrPageableMemoryAccessUsesHostPageTables:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrHostRegisterReadOnlySupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrMemSyncDomainCount:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported: return 1;
    default: require(which > 0 && which < cudaDevAttrMax, "the attribute is unknown"); return 0;
  }
}

void get_bus_id(char* text, int size, int device) {
  require_device(device);
  require(text != nullptr && size > 0, "there is no room for the text");
  std::snprintf(text, static_cast<std::size_t>(size), "%s", bus_id);
}

void get_by_bus_id(int* device, const char* text) {
  const std::string_view wanted = &at(text);
  require(wanted == bus_id || wanted == "00:00.0" || wanted == "0000:00:00", cudaErrorInvalidDevice,
          "no device has that bus address");
  at(device) = 0;
}

Rows property_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
