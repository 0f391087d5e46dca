#include "tests/cpu/device.hpp"

#include <array>
#include <gpushim/gpushim.hpp>
#include <thread>

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace {

int attribute(cudaDeviceAttr which) {
  int value = -1;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

TEST_CASE("the one device says that it is a CPU", "[cpu]") {
  int count = 0;
  OK(cudaGetDeviceCount(&count));
  CHECK(count == 1);
  cudaDeviceProp p{};
  OK(cudaGetDeviceProperties(&p, 0));
  CHECK(std::string(p.name).starts_with("CPU (gpushim)"));
  CHECK(p.multiProcessorCount <= static_cast<int>(std::thread::hardware_concurrency()));
  CHECK(p.cooperativeLaunch == 1);
  CHECK(gpushim::on_cpu());
  REFUSED(cudaErrorInvalidDevice, cudaGetDeviceProperties(&p, 1));
  REFUSED(cudaErrorInvalidDevice, cudaSetDevice(1));
  REFUSED(cudaErrorInvalidValue, cudaSetValidDevices(std::array{0, 0}.data(), 2));
  REFUSED(cudaErrorInvalidValue, cudaDeviceGetAttribute(&count, cudaDevAttrMax, 0));
  REFUSED(cudaErrorInvalidValue, cudaGetDeviceCount(nullptr));

  int runtime = 0, driver = 0;
  OK(cudaRuntimeGetVersion(&runtime));
  OK(cudaDriverGetVersion(&driver));
  CHECK((runtime == CUDART_VERSION && driver == CUDART_VERSION));
  cudaGetLastError();
}

TEST_CASE("attributes agree with properties") {
  cudaDeviceProp p{};
  OK(cudaGetDeviceProperties(&p, 0));
  const std::vector<std::pair<cudaDeviceAttr, long long>> pairs{
      {cudaDevAttrComputeCapabilityMajor, p.major},
      {cudaDevAttrComputeCapabilityMinor, p.minor},
      {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
      {cudaDevAttrWarpSize, p.warpSize},
      {cudaDevAttrL2CacheSize, p.l2CacheSize},
      {cudaDevAttrGlobalMemoryBusWidth, p.memoryBusWidth},
      {cudaDevAttrMaxPitch, p.memPitch},
      {cudaDevAttrTextureAlignment, p.textureAlignment},
      {cudaDevAttrTexturePitchAlignment, p.texturePitchAlignment},
      {cudaDevAttrSurfaceAlignment, p.surfaceAlignment},
      {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, p.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimZ, p.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, p.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, p.maxGridSize[1]},
      {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, p.maxBlocksPerMultiProcessor},
      {cudaDevAttrMaxRegistersPerBlock, p.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
      {cudaDevAttrTotalConstantMemory, p.totalConstMem},
      {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, p.sharedMemPerMultiprocessor},
      {cudaDevAttrMaxTexture1DWidth, p.maxTexture1D},
      {cudaDevAttrIntegrated, p.integrated},
      {cudaDevAttrCanMapHostMemory, p.canMapHostMemory},
      {cudaDevAttrUnifiedAddressing, p.unifiedAddressing},
      {cudaDevAttrManagedMemory, p.managedMemory},
      {cudaDevAttrConcurrentManagedAccess, p.concurrentManagedAccess},
      {cudaDevAttrPageableMemoryAccess, p.pageableMemoryAccess},
      {cudaDevAttrMemoryPoolsSupported, p.memoryPoolsSupported},
      {cudaDevAttrCooperativeLaunch, p.cooperativeLaunch},
      {cudaDevAttrConcurrentKernels, p.concurrentKernels},
      {cudaDevAttrEccEnabled, p.ECCEnabled},
  };
  for (const auto& [which, expected] : pairs) {
    CAPTURE(which);
    CHECK(attribute(which) == expected);
  }
  std::size_t free = 0, total = 0;
  OK(cudaMemGetInfo(&free, &total));
  CHECK((0 < free && free <= total && total == p.totalGlobalMem));

  std::array<char, 32> bus{};
  int device = -1;
  OK(cudaDeviceGetPCIBusId(bus.data(), bus.size(), 0));
  OK(cudaDeviceGetByPCIBusId(&device, bus.data()));
  CHECK(device == 0);
  OK(cudaChooseDevice(&device, &p));
  OK(cudaSetValidDevices(&device, 1));
  OK(cudaSetDevice(0));
  OK(cudaGetDevice(&device));
  CHECK(device == 0);
  OK(cudaDeviceCanAccessPeer(&device, 0, 0));
  CHECK(device == 0);
}

TEST_CASE("a device is not its own peer") {
  int value = 0;
  REFUSED(cudaErrorInvalidDevice, cudaDeviceEnablePeerAccess(0, 0));
  REFUSED(cudaErrorInvalidDevice, cudaDeviceEnablePeerAccess(999, 0));
  REFUSED(cudaErrorInvalidDevice, cudaDeviceDisablePeerAccess(999));
  REFUSED(cudaErrorInvalidDevice,
          cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 0));
  REFUSED(cudaErrorInvalidDevice,
          cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 999));
  cudaGetLastError();
}

// The documentation has these errors, but does not say which of two that apply comes first.
TEST_CASE("peer access has its other errors too", "[cpu]") {
  REFUSED(cudaErrorInvalidValue, cudaDeviceEnablePeerAccess(0, 1));
  REFUSED(cudaErrorPeerAccessNotEnabled, cudaDeviceDisablePeerAccess(0));
  REFUSED(cudaErrorInvalidValue,
          cudaDeviceGetP2PAttribute(nullptr, cudaDevP2PAttrAccessSupported, 0, 0));
  cudaGetLastError();
}

TEST_CASE("settings are kept until a reset") {
  const auto state = [] {
    unsigned flags = 0;
    std::size_t stack = 0;
    cudaFuncCache cache{};
    OK(cudaGetDeviceFlags(&flags));
    OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    OK(cudaDeviceGetCacheConfig(&cache));
    return std::vector<std::size_t>{flags & cudaDeviceScheduleMask, stack, cache};
  };
  OK(cudaInitDevice(0, cudaDeviceScheduleSpin, cudaInitDeviceFlagsAreValid));
  CHECK(state()[0] == cudaDeviceScheduleSpin);
  OK(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  CHECK(state() == std::vector<std::size_t>{cudaDeviceScheduleYield, 4096, cudaFuncCachePreferL1});
  cudaSharedMemConfig banks{};
  OK(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeFourByte));
  OK(cudaDeviceGetSharedMemConfig(&banks));
  CHECK(banks == cudaSharedMemBankSizeFourByte);
  OK(cudaProfilerStart());
  OK(cudaProfilerStop());
  OK(cudaDeviceReset());
  CHECK(state()[1] == 1024);
}

TEST_CASE("the last error belongs to its thread, and reading it clears it") {
  cudaGetLastError();
  REFUSED(cudaErrorInvalidDevice, cudaSetDevice(999));
  cudaError_t elsewhere = cudaErrorUnknown;
  std::thread([&] { elsewhere = cudaGetLastError(); }).join();
  CHECK(elsewhere == cudaSuccess);
  OK(cudaSetDevice(0));
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(std::string(cudaGetErrorName(cudaErrorNotReady)) == "cudaErrorNotReady");
  CHECK(std::string(cudaGetErrorString(cudaErrorMemoryAllocation)) == "out of memory");
}

TEST_CASE("what is not implemented says so, and is listed", "[cpu]") {
  cudaGraph_t graph = nullptr;
  REFUSED(cudaErrorNotSupported, cudaGraphCreate(&graph, 0));
  CHECK(cudaGetLastError() == cudaErrorNotSupported);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(gpushim::missing_symbols() == std::vector<std::string>{"cudaGraphCreate"});
}

}  // namespace
