// Choosing, configuring and resetting the one device. Its settings tune a GPU's scheduler and
// caches, so here they are only checked and kept.
#include "shim/cpu/cudart/device.hpp"

#include <algorithm>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cudart/streams.hpp"
#include "shim/cpu/cudart/variables.hpp"

// Only the optional cuda_profiler_api.h declares these.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace gpushim::cpu::cudart {
namespace {

constexpr std::array<std::size_t, 7> default_limits{1024, 1U << 20U, 8U << 20U, 2, 2048, 64, 0};

struct Settings {
  std::atomic<unsigned> flags;
  std::atomic<cudaFuncCache> cache;
  std::atomic<cudaSharedMemConfig> banks;
  std::array<std::atomic<std::size_t>, default_limits.size()> limits;

  Settings() { reset(); }
  void reset() {
    flags = 0;
    cache = cudaFuncCachePreferNone;
    banks = cudaSharedMemBankSizeFourByte;
    for (std::size_t i = 0; i < limits.size(); ++i) limits[i] = default_limits[i];
  }
};

void count_devices(int* count) { at(count) = 1; }
void get_device(int* device) { at(device) = 0; }
void nothing_to_do() {}

void choose_device(int* device, const cudaDeviceProp* wanted) {
  at(wanted);
  at(device) = 0;
}

void set_valid_devices(const int* devices, int count) {
  require(count == 0 || count == 1, "the list is longer than the one device");
  if (count == 1) require_device(at(devices));
}

void set_flags(unsigned flags) {
  require((flags & ~unsigned{cudaDeviceMask}) == 0, "the flags are unknown");
  only<Settings>().flags = flags;
}

void get_flags(unsigned* flags) { at(flags) = only<Settings>().flags | cudaDeviceMapHost; }

void initialise(int device, unsigned device_flags, unsigned flags) {
  require_device(device);
  require(flags <= cudaInitDeviceFlagsAreValid, "the flags are unknown");
  if (flags != 0) set_flags(device_flags);
}

std::atomic<std::size_t>& limit(cudaLimit which) {
  require(static_cast<unsigned>(which) < default_limits.size(), cudaErrorUnsupportedLimit,
          "the limit is unknown");
  return only<Settings>().limits[which];
}
void set_limit(cudaLimit which, std::size_t value) { limit(which) = value; }
void get_limit(std::size_t* value, cudaLimit which) { at(value) = limit(which); }

template <auto setting, typename T, T last>
void set(T value) {
  require(static_cast<unsigned>(value) <= last, "the setting is unknown");
  only<Settings>().*setting = value;
}

template <auto setting, typename T>
void get(T* value) {
  at(value) = only<Settings>().*setting;
}

void can_access_peer(int* can, int device, int peer) {
  require_device(device);
  require_device(peer);
  at(can) = 0;
}

void enable_peer_access(int peer, unsigned flags) {
  require(flags == 0, "the flags must be 0");
  require_distinct_devices(0, peer);
}

void disable_peer_access(int peer) {
  require_device(peer);
  fail(cudaErrorPeerAccessNotEnabled, "access to the device as a peer was never enabled");
}

void get_link_attribute(int* value, cudaDeviceP2PAttr /*which*/, int from, int to) {
  at(value);
  require_distinct_devices(from, to);
}

void reset() {
  mend_device();
  only<MemoryMap>().reset();
  only<Settings>().reset();
  destroy_streams_and_events();
  reset_variables();
  keep_last_error(cudaSuccess, "");
}

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(cudaGetDeviceCount, count_devices),
    ROW_ALWAYS(cudaGetDevice, get_device),
    ROW_ALWAYS(cudaSetDevice, require_device),
    ROW_ALWAYS(cudaDeviceReset, reset),
    ROW(cudaChooseDevice, choose_device),
    ROW(cudaSetValidDevices, set_valid_devices),
    ROW(cudaInitDevice, initialise),
    ROW(cudaSetDeviceFlags, set_flags),
    ROW(cudaGetDeviceFlags, get_flags),
    ROW(cudaDeviceSetLimit, set_limit),
    ROW(cudaDeviceGetLimit, get_limit),
    ROW(cudaDeviceSetCacheConfig, set<&Settings::cache, cudaFuncCache, cudaFuncCachePreferEqual>),
    ROW(cudaDeviceGetCacheConfig, get<&Settings::cache, cudaFuncCache>),
    ROW(cudaDeviceSetSharedMemConfig,
        set<&Settings::banks, cudaSharedMemConfig, cudaSharedMemBankSizeEightByte>),
    ROW(cudaDeviceGetSharedMemConfig, get<&Settings::banks, cudaSharedMemConfig>),
    ROW(cudaDeviceCanAccessPeer, can_access_peer),
    ROW(cudaDeviceEnablePeerAccess, enable_peer_access),
    ROW(cudaDeviceDisablePeerAccess, disable_peer_access),
    ROW(cudaDeviceGetP2PAttribute, get_link_attribute),
    ROW(cudaCtxResetPersistingL2Cache, nothing_to_do),
    ROW(cudaDeviceSynchronize, nothing_to_do),
    // As on a GPU when no profiler is attached.
    ROW(cudaProfilerStart, nothing_to_do),
    ROW(cudaProfilerStop, nothing_to_do),
});

}  // namespace

std::size_t stack_limit() {
  return std::min<std::size_t>(limit(cudaLimitStackSize), std::size_t{512} << 10U);
}

Rows device_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
