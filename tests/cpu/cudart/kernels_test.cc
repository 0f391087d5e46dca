// Launches and variables through the C API. test_back_end.py has those that nvcc compiles.
#include <array>
#include <atomic>
#include <chrono>
#include <gpushim/twin.hpp>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "tests/cpu/device.hpp"

extern "C" void** __cudaRegisterFatBinary(void*);
extern "C" void __cudaUnregisterFatBinary(void**);
extern "C" void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int);

namespace {

using namespace testing;

// Only their addresses and types matter. The bodies differ so that a linker cannot fold them.
void number(int* out, int by) { *out = by; }
void sum_blocks(const int* in, int* out) { *out = *in; }
void orphan(int* out) { *out = 0; }
void chain(int* totals) { *totals = 1; }

template <typename... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared,
                   std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> addresses{static_cast<void*>(&arguments)...};
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, addresses.data(),
                          shared, nullptr);
}

unsigned flat(gpushim_dim3 index, gpushim_dim3 size) {
  return (index.z * size.y + index.y) * size.x + index.x;
}

TEST_CASE("a twin runs once for each thread of each block", "[cpu]") {
  REQUIRE(gpushim::register_twin(number, [](const gpushim::Thread& t, int* out, int by) {
    const auto i = flat(t.blockIdx, t.gridDim) * 24 + flat(t.threadIdx, t.blockDim);
    out[i] += static_cast<int>(i) + by;
  }));
  std::vector<int> expected(std::size_t{5} * 7 * 3 * 24);
  const Device<int> out(expected.size());
  OK(launch(number, {5, 7, 3}, {4, 3, 2}, 0, out, 100));
  std::iota(expected.begin(), expected.end(), 100);
  CHECK(out.read() == expected);

  constexpr auto invalid = cudaErrorInvalidConfiguration;
  REFUSED(invalid, launch(number, 0, 1, 0, out, 0));
  REFUSED(invalid, launch(number, 1, {32, 33}, 0, out, 0));
  REFUSED(invalid, launch(number, {1, 65536}, 1, 0, out, 0));
  CHECK(cudaGetLastError() == invalid);
  CHECK(out.read() == expected);
}

TEST_CASE("a twin of whole blocks has their shared memory", "[cpu]") {
  REQUIRE(gpushim::register_twin(sum_blocks, [](const gpushim::Block& b, const int* in, int* out) {
    auto* shared = static_cast<int*>(b.shared);
    std::copy_n(in + std::size_t{b.blockIdx.x} * b.blockDim.x, b.blockDim.x, shared);
    out[b.blockIdx.x] = std::accumulate(shared, shared + b.blockDim.x, 0);
  }));
  const Device<int> in({1, 2, 3, 4, 5, 6}), out(2);
  const auto* kernel = reinterpret_cast<const void*>(sum_blocks);
  std::array<int*, 2> pointers{in, out};
  std::array<void*, 2> arguments{static_cast<void*>(&pointers[0]),
                                 static_cast<void*>(&pointers[1])};
  const cudaLaunchConfig_t configuration{2, 3, 3 * sizeof(int), nullptr, nullptr, 0};
  OK(cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferShared));
  OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
  REFUSED(cudaErrorInvalidValue,
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  OK(cudaLaunchKernelExC(&configuration, kernel, arguments.data()));
  CHECK(out.read() == std::vector{6, 15});
  OK(cudaLaunchCooperativeKernel(kernel, 1, 2, arguments.data(), 2 * sizeof(int), nullptr));
  REFUSED(cudaErrorNotSupported,
          cudaLaunchCooperativeKernel(kernel, 2, 1, arguments.data(), 4, nullptr));
  CHECK(cudaGetLastError() == cudaErrorNotSupported);
  CHECK(out.read() == std::vector{3, 15});

  cudaFuncAttributes attributes{};
  int fitting = 0, too_large = 1;
  OK(cudaFuncGetAttributes(&attributes, kernel));
  const int largest = attributes.maxThreadsPerBlock;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, kernel, largest, 0));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&too_large, kernel, largest + 1, 0, 0));
  CHECK((fitting == 1 && too_large == 0));
}

TEST_CASE("blocks go out in order, so each may wait for the one before", "[cpu]") {
  using Clock = std::chrono::steady_clock;
  static Clock::time_point deadline;
  deadline = Clock::now() + std::chrono::seconds(60);
  REQUIRE(gpushim::register_twin(chain, [](const gpushim::Block& b, int* totals) {
    const std::atomic_ref before(totals[b.blockIdx.x]);
    while (before == 0 && Clock::now() < deadline) std::this_thread::yield();
    std::atomic_ref<int>{totals[b.blockIdx.x + 1]}.store(before + 1);
  }));
  std::vector<int> totals(1001);
  totals[0] = 1;
  const Device<int> on_device(totals);
  OK(launch(chain, 1000, 1, 0, on_device));
  std::iota(totals.begin(), totals.end(), 1);
  CHECK(on_device.read() == totals);
}

TEST_CASE("a kernel that did not run spoils every later result, until a reset", "[cpu]") {
  const bool has_twin = GENERATE(false, true);
  const auto throws = [](const gpushim::Thread&, int*) { throw std::runtime_error("no"); };
  if (has_twin) gpushim::register_twin(orphan, throws);
  const auto sticky = has_twin ? cudaErrorLaunchFailure : cudaErrorNoKernelImageForDevice;
  void* memory = nullptr;
  int value = 0;
  OK(cudaMalloc(&memory, sizeof value));
  REFUSED(sticky, launch(orphan, 64, 1, 0, static_cast<int*>(memory)));
  CHECK(cudaGetLastError() == sticky);
  CHECK(cudaGetLastError() == sticky);
  REFUSED(sticky, cudaDeviceSynchronize());
  REFUSED(sticky, cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost));
  CHECK_THAT(cudaGetErrorString(sticky), mentions("CPU twin"));
  OK(cudaDeviceReset());
  OK(cudaGetLastError());
  REFUSED(cudaErrorInvalidValue, cudaFree(memory));
  cudaGetLastError();
}

TEST_CASE("a device variable is copied to and from by its symbol", "[cpu]") {
  static std::array<int, 4> variable;
  void* image = nullptr;
  void** binary = __cudaRegisterFatBinary(static_cast<void*>(&image));
  __cudaRegisterVar(binary, reinterpret_cast<char*>(&variable), nullptr, "variable", 0,
                    sizeof variable, 0, 0);
  const std::array sent{1, 2, 3, 4};
  std::array<int, 4> received{};
  OK(cudaMemcpyToSymbol(&variable, sent.data(), sizeof sent));
  OK(cudaMemcpyToSymbolAsync(&variable, sent.data(), 4, 12, cudaMemcpyHostToDevice));
  OK(cudaMemcpyFromSymbol(received.data(), &variable, 8, 8));
  OK(cudaMemcpyFromSymbolAsync(&received[2], &variable, 8, 0, cudaMemcpyDeviceToHost));
  CHECK(received == std::array{3, 1, 1, 2});

  void* address = nullptr;
  std::size_t size = 0;
  OK(cudaGetSymbolAddress(&address, &variable));
  OK(cudaGetSymbolSize(&size, &variable));
  OK(cudaMemset(address, 0, size));
  CHECK((size == 16 && variable == std::array<int, 4>{}));
  REFUSED(cudaErrorInvalidValue, cudaMemcpyToSymbol(&variable, sent.data(), 8, 12));
  __cudaUnregisterFatBinary(binary);
  REFUSED(cudaErrorInvalidSymbol, cudaGetSymbolSize(&size, &variable));
  cudaGetLastError();
}

}  // namespace
