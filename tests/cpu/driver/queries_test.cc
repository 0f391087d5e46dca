#include <cuda.h>

#include <array>
#include <cstring>
#include <string>

#include "tests/cpu/device.hpp"

// The name that CUDA 12 calls. CUDA 13's header redefines it.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device);

namespace {

CUdevice first_device() {
  CUdevice device = -1;
  OK(cuInit(0));
  OK(cuDeviceGet(&device, 0));
  return device;
}

cudaDeviceProp runtime_properties() {
  cudaDeviceProp properties{};
  OK(cudaGetDeviceProperties(&properties, 0));
  return properties;
}

TEST_CASE("the driver and the runtime see the same devices and version") {
  OK(cuInit(0));
  int ours = -1, runtimes = -2;
  OK(cuDeviceGetCount(&ours));
  OK(cudaGetDeviceCount(&runtimes));
  CHECK(ours == runtimes);
  OK(cuDriverGetVersion(&ours));
  OK(cudaDriverGetVersion(&runtimes));
  CHECK(ours == runtimes);
}

TEST_CASE("the driver describes the device as the runtime does") {
  const CUdevice device = first_device();
  const auto p = runtime_properties();
  std::array<char, 256> name{};
  OK(cuDeviceGetName(name.data(), name.size(), device));
  CHECK(std::string(name.data()) == p.name);
  std::size_t bytes = 0;
  OK(cuDeviceTotalMem(&bytes, device));
  CHECK(bytes == p.totalGlobalMem);
  int major = -1, minor = -1;
  OK(cuDeviceComputeCapability(&major, &minor, device));
  CHECK((major == p.major && minor == p.minor));
  for (const auto get_uuid : {cuDeviceGetUuid, cuDeviceGetUuid_v2}) {
    CUuuid uuid{};
    OK(get_uuid(&uuid, device));
    CHECK(std::memcmp(&uuid, &p.uuid, sizeof uuid) == 0);
  }

  CUdevprop old{};
  OK(cuDeviceGetProperties(&old, device));
  CHECK((old.SIMDWidth == p.warpSize && old.maxThreadsPerBlock == p.maxThreadsPerBlock));
  CHECK((old.maxThreadsDim[2] == p.maxThreadsDim[2] && old.maxGridSize[1] == p.maxGridSize[1]));
  CHECK(static_cast<std::size_t>(old.sharedMemPerBlock) == p.sharedMemPerBlock);
}

TEST_CASE("the driver's attributes agree with the runtime's properties") {
  const CUdevice device = first_device();
  const auto p = runtime_properties();
  const std::vector<std::pair<CUdevice_attribute, long long>> pairs{
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, p.maxThreadsPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, p.maxThreadsDim[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, p.maxGridSize[0]},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, p.warpSize},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, p.multiProcessorCount},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, p.pciBusID},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, p.l2CacheSize},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, p.major},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, p.managedMemory},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, p.cooperativeLaunch},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, p.sharedMemPerBlockOptin},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, p.maxBlocksPerMultiProcessor},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, p.memoryPoolsSupported},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, p.clusterLaunch},
  };
  for (const auto& [which, expected] : pairs) {
    CAPTURE(which);
    int value = -1;
    OK(cuDeviceGetAttribute(&value, which, device));
    CHECK(value == expected);
  }
}

TEST_CASE("every attribute has a value, and what needs a context is absent", "[cpu]") {
  const CUdevice device = first_device();
  int value = -1;
  for (int which = 1; which < CU_DEVICE_ATTRIBUTE_MAX; ++which)
    OK(cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(which), device));
  REFUSED(CUDA_ERROR_INVALID_VALUE, cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, device));
  OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device));
  CHECK(value == 0);
  value = -1;
  OK(cuDeviceGetExecAffinitySupport(&value, CU_EXEC_AFFINITY_TYPE_SM_COUNT, device));
  CHECK(value == 0);
  CUcontext context = nullptr;
  REFUSED(CUDA_ERROR_NOT_SUPPORTED, cuDevicePrimaryCtxRetain(&context, device));
}

TEST_CASE("a name is shortened to fit") {
  std::string name = "??????";
  OK(cuDeviceGetName(name.data(), 4, first_device()));
  CHECK(name == std::string(runtime_properties().name, 3) + '\0' + "??");
}

TEST_CASE("a bus address leads back to its device") {
  std::array<char, 13> ours{}, runtimes{};
  OK(cuDeviceGetPCIBusId(ours.data(), ours.size(), first_device()));
  OK(cudaDeviceGetPCIBusId(runtimes.data(), runtimes.size(), 0));
  CHECK(ours == runtimes);
  CUdevice device = -1;
  OK(cuDeviceGetByPCIBusId(&device, ours.data()));
  CHECK(device == first_device());
  REFUSED(CUDA_ERROR_INVALID_DEVICE, cuDeviceGetByPCIBusId(&device, "ffff:ff:1f.0"));
}

TEST_CASE("to the driver too, a device is not its own peer") {
  const CUdevice device = first_device();
  int value = -1;
  OK(cuDeviceCanAccessPeer(&value, device, device));
  CHECK(value == 0);
  REFUSED(CUDA_ERROR_INVALID_DEVICE, cuDeviceCanAccessPeer(&value, device, 999));
  REFUSED(
      CUDA_ERROR_INVALID_DEVICE,
      cuDeviceGetP2PAttribute(&value, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, device, device));
}

TEST_CASE("a refused query is not the runtime's last error") {
  CUdevice device = first_device();
  std::size_t bytes = 0;
  cudaGetLastError();
  REFUSED(CUDA_ERROR_INVALID_VALUE, cuInit(1));
  REFUSED(CUDA_ERROR_INVALID_VALUE, cuDriverGetVersion(nullptr));
  REFUSED(CUDA_ERROR_INVALID_VALUE, cuDeviceGetCount(nullptr));
  REFUSED(CUDA_ERROR_INVALID_VALUE, cuDeviceGetName(nullptr, 8, device));
  REFUSED(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&device, 999));
  REFUSED(CUDA_ERROR_INVALID_DEVICE, cuDeviceTotalMem(&bytes, 999));
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("an error has a name and a description, and an unknown one has neither") {
  const char* text = nullptr;
  OK(cuGetErrorName(CUDA_SUCCESS, &text));
  CHECK(std::string(text) == "CUDA_SUCCESS");
  OK(cuGetErrorName(CUDA_ERROR_INVALID_DEVICE, &text));
  CHECK(std::string(text) == "CUDA_ERROR_INVALID_DEVICE");
  OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  CHECK(std::string(text) == cudaGetErrorString(cudaErrorMemoryAllocation));
  for (const auto get_text : {cuGetErrorName, cuGetErrorString}) {
    OK(get_text(CUDA_ERROR_NOT_READY, &text));
    CHECK(text != nullptr);
    REFUSED(CUDA_ERROR_INVALID_VALUE, get_text(static_cast<CUresult>(998), &text));
    CHECK(text == nullptr);
  }
}

}  // namespace
