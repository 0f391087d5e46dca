// Launches. A kernel's machine code is never looked at: in its place runs a twin that the host
// has registered, or else what gpushim-nvcc has compiled from the kernel's source.
#include "shim/cpu/cudart/kernels.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <unordered_map>
#include <vector>

#include "shim/cpu/cudart/device.hpp"
#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/properties.hpp"
#include "shim/cpu/cudart/streams.hpp"
#include "shim/cpu/kernels/grid.hpp"
#include "shim/cpu/mutex.hpp"
#include "shim/cpu/parallel.hpp"

// What nvcc's generated code calls. No public header declares these for a host compiler.
extern "C" {
void __cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*, dim3*,
                            dim3*, int*);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*);
cudaError_t __cudaGetKernel(const void**, const void*);
cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
}

namespace gpushim::cpu::cudart {
namespace {

struct Names {
  Mutex mutex;
  std::unordered_map<const void*, std::string> mangled;
};

struct Configuration {
  dim3 grid, block;
  std::size_t shared_size;
  cudaStream_t stream;
};

// A launch's arguments may launch kernels themselves. Plain storage, for the host's destructors.
thread_local std::array<Configuration, 16> configurations;
thread_local std::size_t configuration_count = 0;
constinit std::atomic<bool> launched = false;

void register_kernel(void** /*binary*/, const char* kernel, char* /*device_name*/, const char* name,
                     int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/,
                     dim3* /*block_size*/, dim3* /*grid_size*/, int* /*warp_size*/) {
  const std::scoped_lock lock(only<Names>().mutex);
  only<Names>().mangled[kernel] = name;
}

std::string name_of(const void* kernel) {
  const std::scoped_lock lock(only<Names>().mutex);
  const auto known = only<Names>().mangled.find(kernel);
  if (known == only<Names>().mangled.end()) return "(unregistered)";
  const auto& name = known->second;
  const std::unique_ptr<char, void (*)(void*)> readable(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return readable ? readable.get() : name;
}

bool fits(dim3 size, const int* limits) {
  const auto within = [](unsigned value, int limit) {
    return value >= 1 && value <= static_cast<unsigned>(limit);
  };
  return within(size.x, limits[0]) && within(size.y, limits[1]) && within(size.z, limits[2]);
}

Index volume(dim3 size) { return Index{size.x} * size.y * size.z; }

void run_blocks(const Twin& twin, const Configuration& launch, void** arguments, Index begin,
                Index end) {
  const auto& [grid, size, shared_size, stream] = launch;
  std::vector<std::max_align_t> shared(shared_size / sizeof(std::max_align_t) + 1);
  gpushim_block block{{grid.x, grid.y, grid.z},
                      {size.x, size.y, size.z},
                      {},
                      arguments,
                      shared.data(),
                      shared_size};
  for (Index i = begin; i < end; ++i) {
    block.index = {static_cast<unsigned>(i % grid.x), static_cast<unsigned>(i / grid.x % grid.y),
                   static_cast<unsigned>(i / grid.x / grid.y)};
    twin.function(&block, twin.context);
  }
}

void run_twin(const Twin& twin, const void* kernel, const Configuration& launch, void** arguments) {
  try {
    parallel_for(volume(launch.grid), 1,
                 [&](Index begin, Index end) { run_blocks(twin, launch, arguments, begin, end); });
  } catch (...) {
    fail_device(cudaErrorLaunchFailure,
                "the CPU twin of the kernel " + name_of(kernel) + " threw an exception");
  }
}

[[noreturn]] void refuse(const void* kernel, const std::string& why) {
  fail_device(cudaErrorNoKernelImageForDevice,
              "the kernel " + name_of(kernel) + " cannot run on the CPU: " + why);
}

const kernels::Kernel& compiled_code(const void* kernel) {
  const auto* compiled = host().compiled_for(kernel);
  if (compiled == nullptr || compiled->variable != nullptr) {
    fail_device(cudaErrorNoKernelImageForDevice,
                "the kernel " + name_of(kernel) +
                    " has no CPU twin, and gpushim cannot run GPU code; build it with "
                    "gpushim-nvcc, or see gpushim_register_twin");
  }
  if (compiled->kernel == nullptr) refuse(kernel, compiled->refusal);
  if (compiled->kernel->thread != nullptr && !kernels::Fibers::are_available)
    refuse(kernel, "it needs fibers, and this back end was built without Boost.Context");
  return *compiled->kernel;
}

void run_compiled(const void* kernel, const Configuration& launch, void** arguments,
                  bool is_cooperative) {
  const auto& [grid, block, shared_size, stream] = launch;
  const auto& code = compiled_code(kernel);
  require(arguments != nullptr || code.parameter_count == 0, "the kernel's arguments are null");
  require(volume(block) <= code.most_threads, cudaErrorLaunchOutOfResources,
          "the block is larger than the kernel's __launch_bounds__");
  require(!is_cooperative || volume(grid) <= Index{kernels::most_resident_blocks},
          cudaErrorCooperativeLaunchTooLarge, "a cooperative launch has at most 2048 blocks");
  launched = true;
  try {
    kernels::run_grid({code,
                       {grid.x, grid.y, grid.z},
                       {block.x, block.y, block.z},
                       arguments,
                       shared_size,
                       stack_limit(),
                       is_cooperative});
  } catch (const kernels::Stopped& stopped) {
    if (stopped.stop <= kernels::Stop::missing_code) refuse(kernel, stopped.why);
    fail_device(stopped.stop == kernels::Stop::assertion ? cudaErrorAssert : cudaErrorLaunchFailure,
                "the kernel " + name_of(kernel) + " stopped: " + stopped.why);
  } catch (const std::bad_alloc&) {
    fail_device(cudaErrorLaunchOutOfResources,
                "the kernel " + name_of(kernel) + " stopped: the machine ran out of memory");
  }
}

/// How a launch's blocks depend on each other.
enum class Blocks : std::uint8_t { independent, cooperative, clustered };

template <Blocks blocks>
void launch(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_size,
            cudaStream_t stream) {
  const auto& limits = properties();
  require(kernel != nullptr, cudaErrorInvalidDeviceFunction, "the kernel is null");
  require(fits(grid, limits.maxGridSize) && fits(block, limits.maxThreadsDim) &&
              volume(block) <= limits.maxThreadsPerBlock,
          cudaErrorInvalidConfiguration, "the grid or the block is empty or too large");
  require(shared_size <= limits.sharedMemPerBlockOptin, "too much shared memory is asked for");
  require_stream(stream);
  const Configuration configuration{grid, block, shared_size, stream};
  const Twin twin = host().twin_of(kernel);
  if (twin.function == nullptr) {
    if (blocks == Blocks::clustered) refuse(kernel, "it is launched in clusters of blocks");
    return run_compiled(kernel, configuration, arguments, blocks == Blocks::cooperative);
  }
  require_support(blocks == Blocks::independent || volume(grid) == 1,
                  "a twin's blocks cannot wait for each other");
  launched = true;
  run_twin(twin, kernel, configuration, arguments);
}

void launch_configured(const cudaLaunchConfig_t* configuration, const void* kernel,
                       void** arguments) {
  const auto& c = at(configuration);
  auto* start = launch<Blocks::independent>;
  for (const auto& [id, padding, value] : std::span(c.attrs, c.numAttrs)) {
    if (id == cudaLaunchAttributeCooperative && value.cooperative != 0)
      start = launch<Blocks::cooperative>;
    if (id == cudaLaunchAttributeClusterDimension &&
        volume({value.clusterDim.x, value.clusterDim.y, value.clusterDim.z}) > 1) {
      start = launch<Blocks::clustered>;
      break;
    }
  }
  start(kernel, c.gridDim, c.blockDim, arguments, c.dynamicSmemBytes, c.stream);
}

unsigned push_configuration(dim3 grid, dim3 block, std::size_t shared_size, cudaStream_t stream) {
  if (configuration_count == configurations.size())
    return static_cast<unsigned>(keep_last_error(cudaErrorInvalidConfiguration, ""));
  configurations[configuration_count++] = {grid, block, shared_size, stream};
  return 0;
}

void pop_configuration(dim3* grid, dim3* block, std::size_t* shared_size, void* stream) {
  require(configuration_count > 0, cudaErrorMissingConfiguration,
          "a kernel was called without <<<>>>");
  const auto& top = configurations[--configuration_count];
  *grid = top.grid;
  *block = top.block;
  *shared_size = top.shared_size;
  *static_cast<cudaStream_t*>(stream) = top.stream;
}

/// A kernel's handle is its address.
void get_kernel(const void** handle, const void* kernel) { at(handle) = kernel; }

/// Hints for a GPU's caches.
template <typename... Hint>
void take_hint(const void* kernel, Hint... /*hint*/) {
  require(kernel != nullptr, cudaErrorInvalidDeviceFunction, "the kernel is null");
}

void set_attribute(const void* kernel, cudaFuncAttribute which, int value) {
  take_hint(kernel);
  require(which != cudaFuncAttributeMaxDynamicSharedMemorySize ||
              value <= static_cast<int>(properties().sharedMemPerBlockOptin),
          "too much shared memory is asked for");
}

void get_attributes(cudaFuncAttributes* attributes, const void* kernel) {
  take_hint(kernel);
  auto& result = at(attributes) = {};
  result.maxThreadsPerBlock = properties().maxThreadsPerBlock;
  result.maxDynamicSharedSizeBytes = static_cast<int>(properties().sharedMemPerBlockOptin);
  const auto* compiled = host().compiled_for(kernel);
  // Thrust and CUB give up after this call, with an error of their own that names no cause.
  if (compiled != nullptr && compiled->refusal != nullptr)
    host().warn_once(
        ("The kernel " + name_of(kernel) + " cannot run on the CPU: " + compiled->refusal).c_str());
  if (compiled == nullptr || compiled->kernel == nullptr) return;
  const kernels::Kernel& code = *compiled->kernel;
  result.maxThreadsPerBlock = static_cast<int>(code.most_threads);
  result.sharedSizeBytes = code.static_shared_size;
  result.maxDynamicSharedSizeBytes -= static_cast<int>(code.static_shared_size);
  // Thrust and CUB choose their launches by this, so it must be what the code was compiled for.
  result.ptxVersion = result.binaryVersion = static_cast<int>(code.architecture / 10);
}

/// A core runs one block at a time.
template <typename... Flags>
void blocks_per_core(int* count, const void* kernel, int block_size, std::size_t shared_size,
                     Flags... /*flags*/) {
  take_hint(kernel);
  require(block_size > 0, "the block is empty");
  at(count) = block_size <= properties().maxThreadsPerBlock &&
              shared_size <= properties().sharedMemPerBlockOptin;
}

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(__cudaRegisterFunction, register_kernel),
    ROW_ALWAYS(__cudaPushCallConfiguration, push_configuration),
    ROW_ALWAYS(__cudaPopCallConfiguration, pop_configuration),
    ROW_ALWAYS(__cudaGetKernel, get_kernel),
    ROW(__cudaLaunchKernel, launch<Blocks::independent>),
    ROW(cudaLaunchKernel, launch<Blocks::independent>),
    ROW(cudaLaunchCooperativeKernel, launch<Blocks::cooperative>),
    ROW(cudaLaunchKernelExC, launch_configured),
    ROW(cudaFuncSetCacheConfig, take_hint<cudaFuncCache>),
    ROW(cudaFuncSetAttribute, set_attribute),
    ROW(cudaFuncGetAttributes, get_attributes),
    ROW(cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks_per_core<>),
    ROW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks_per_core<unsigned>),
});

}  // namespace

bool has_launched() { return launched; }

Rows kernel_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
