// Allocating and freeing. Device memory is the host's own, so all kinds differ only in their rules.
#include <limits>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cudart/streams.hpp"

/// The default pool. Nothing is held back after a free, which any threshold allows.
struct CUmemPoolHandle_st {
  std::atomic<std::uint64_t> release_threshold = 0;
  /// The three permissions to reuse memory before its stream is idle, which it always is.
  std::array<std::atomic<int>, 3> may_reuse{1, 1, 1};
};

namespace gpushim::cpu::cudart {
namespace {

using Pool = CUmemPoolHandle_st;

MemoryMap& memory() { return only<MemoryMap>(); }

void allocate_as(Memory kind, void** pointer, std::size_t size, unsigned flags) {
  at(pointer) = nullptr;
  *pointer = memory().allocate(size, kind, flags);
}

void allocate(void** pointer, std::size_t size) { allocate_as(Memory::device, pointer, size, 0); }

void allocate_managed(void** pointer, std::size_t size, unsigned flags) {
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, "the flags are unknown");
  allocate_as(Memory::managed, pointer, size, flags);
}

void allocate_pinned(void** pointer, std::size_t size, unsigned flags) {
  require(flags <= (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined),
          "the flags are unknown");
  allocate_as(Memory::pinned, pointer, size, flags);
}

void allocate_host(void** pointer, std::size_t size) { allocate_pinned(pointer, size, 0); }

std::size_t product(std::size_t a, std::size_t b) {
  if (b != 0 && a > std::numeric_limits<std::size_t>::max() / b)
    fail(Fault::no_memory, "the size is larger than any memory");
  return a * b;
}

void allocate_pitched(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  constexpr auto step = MemoryMap::alignment;
  at(pitch) = product(width / step + (width % step != 0 ? 1 : 0), step);
  allocate(pointer, product(*pitch, height));
}

void allocate_3d(cudaPitchedPtr* result, cudaExtent extent) {
  at(result) = {nullptr, 0, extent.width, extent.height};
  allocate_pitched(&result->ptr, &result->pitch, extent.width,
                   product(extent.height, extent.depth));
}

void free_device(void* pointer) {
  require(pointer == nullptr || memory().remove(pointer, Memory::device) ||
              memory().remove(pointer, Memory::pooled) || memory().remove(pointer, Memory::managed),
          "no device allocation starts at the pointer");
}

void free_pinned(void* pointer) {
  require(pointer == nullptr || memory().remove(pointer, Memory::pinned),
          "no pinned allocation starts at the pointer");
}

void register_host(void* pointer, std::size_t size, unsigned flags) {
  const auto start = reinterpret_cast<std::uintptr_t>(pointer);
  require(start != 0 && start + size > start, "the range is empty");
  require(flags < 2 * cudaHostRegisterReadOnly, "the flags are unknown");
  require(memory().add({start, size, Memory::registered, flags}),
          cudaErrorHostMemoryAlreadyRegistered, "the range overlaps one that CUDA knows");
}

void unregister_host(void* pointer) {
  require(memory().remove(pointer, Memory::registered), cudaErrorHostMemoryNotRegistered,
          "no registered range starts at the pointer");
}

Region pinned_region(const void* pointer) {
  const auto region = memory().find(pointer);
  if (!region || (region->kind != Memory::pinned && region->kind != Memory::registered))
    fail(Fault::invalid, "the pointer is not in pinned memory");
  return *region;
}

void get_device_pointer(void** device_pointer, void* pointer, unsigned flags) {
  require(flags == 0, "the flags must be 0");
  pinned_region(pointer);
  at(device_pointer) = pointer;
}

void get_host_flags(unsigned* flags, void* pointer) {
  at(flags) = pinned_region(pointer).flags | cudaHostAllocMapped;
}

void get_pointer_attributes(cudaPointerAttributes* attributes, const void* pointer) {
  constexpr std::array types{cudaMemoryTypeDevice, cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                             cudaMemoryTypeHost,   cudaMemoryTypeHost,   cudaMemoryTypeDevice};
  const auto region = memory().find(pointer);
  auto* address = const_cast<void*>(pointer);
  auto& result = at(attributes) = {};
  result.type = region ? types[static_cast<std::size_t>(region->kind)] : cudaMemoryTypeUnregistered;
  result.device = region ? 0 : cudaInvalidDeviceId;
  result.devicePointer = region ? address : nullptr;
  result.hostPointer = result.type == cudaMemoryTypeDevice ? nullptr : address;
}

void allocate_async(void** pointer, std::size_t size, cudaStream_t stream) {
  require_stream(stream);
  allocate_as(Memory::pooled, pointer, size, 0);
}

void free_async(void* pointer, cudaStream_t stream) {
  require_stream(stream);
  free_device(pointer);
}

void get_pool(Pool** pool, int device) {
  require_device(device);
  at(pool) = &only<Pool>();
}

void require_pool(const Pool* pool) { require(pool == &only<Pool>(), "there is no such pool"); }

void allocate_from_pool(void** pointer, std::size_t size, Pool* pool, cudaStream_t stream) {
  require_pool(pool);
  allocate_async(pointer, size, stream);
}

template <bool sets>
void access_pool(Pool* pool, cudaMemPoolAttr which, void* value) {
  require_pool(pool);
  const auto access = [&]<typename T>(std::atomic<T>& setting) {
    T& given = at(static_cast<T*>(value));
    if (sets) return setting.store(given);
    given = setting;
  };
  if (which == cudaMemPoolAttrReleaseThreshold) return access(pool->release_threshold);
  const auto reuse = static_cast<unsigned>(which) - cudaMemPoolReuseFollowEventDependencies;
  require_support(reuse < pool->may_reuse.size(), "a pool keeps no count of its memory");
  access(pool->may_reuse[reuse]);
}

void set_pool(int device, Pool* pool) {
  require_device(device);
  require_pool(pool);
}

void require_own_device(const cudaMemLocation& place) {
  require(place.type == cudaMemLocationTypeDevice, "the location is not a device");
  require_device(place.id);
}

void get_pool_access(cudaMemAccessFlags* flags, Pool* pool, cudaMemLocation* place) {
  require_pool(pool);
  require_own_device(at(place));
  at(flags) = cudaMemAccessFlagsProtReadWrite;
}

void set_pool_access(Pool* pool, const cudaMemAccessDesc* list, std::size_t count) {
  require_pool(pool);
  if (count == 0) return;
  for (const auto& access : std::span(&at(list), count)) {
    require_own_device(access.location);
    require(access.flags == cudaMemAccessFlagsProtReadWrite,
            "a device cannot lose access to its own pool");
  }
}

void trim_pool(Pool* pool, std::size_t /*bytes_to_keep*/) { require_pool(pool); }

// Memory is already wherever a host may ask to have it, so these only check their arguments.
#if CUDART_VERSION >= 13000
void require_place(cudaMemLocation place) {
  require(place.type != cudaMemLocationTypeInvalid, "the location is invalid");
  if (place.type == cudaMemLocationTypeDevice) require_device(place.id);
}
using Place = cudaMemLocation;
#else
void require_place(int device) {
  if (device != cudaCpuDeviceId) require_device(device);
}
using Place = int;
#endif

void advise(const void* start, std::size_t size, cudaMemoryAdvise advice, Place place) {
  require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy,
          "the advice is unknown");
  if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy)
    require_place(place);
  memory().check(start, size, true);
}

void attach(cudaStream_t stream, void* start, std::size_t size, unsigned flags) {
  require_stream(stream);
  require(
      flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle,
      "the flags are unknown");
  memory().check(start, size, true);
}

#if CUDART_VERSION >= 13000
void prefetch_async(const void* start, std::size_t size, Place place, unsigned flags,
                    cudaStream_t stream) {
  require(flags == 0, "the flags must be 0");
#else
void prefetch_async(const void* start, std::size_t size, Place place, cudaStream_t stream) {
#endif
  require_place(place);
  require_stream(stream);
  memory().check(start, size, true);
}

constexpr auto rows = std::to_array<Row>({
    ROW(cudaMalloc, allocate),
    ROW(cudaMallocManaged, allocate_managed),
    ROW(cudaMallocHost, allocate_host),
    ROW(cudaHostAlloc, allocate_pinned),
    ROW(cudaMallocPitch, allocate_pitched),
    ROW(cudaMalloc3D, allocate_3d),
    ROW(cudaFree, free_device),
    ROW(cudaFreeHost, free_pinned),
    ROW(cudaHostRegister, register_host),
    ROW(cudaHostUnregister, unregister_host),
    ROW(cudaHostGetDevicePointer, get_device_pointer),
    ROW(cudaHostGetFlags, get_host_flags),
    ROW(cudaPointerGetAttributes, get_pointer_attributes),
    ROW(cudaMallocAsync, allocate_async),
    ROW(cudaFreeAsync, free_async),
    ROW(cudaDeviceGetDefaultMemPool, get_pool),
    ROW(cudaDeviceGetMemPool, get_pool),
    ROW(cudaMallocFromPoolAsync, allocate_from_pool),
    ROW(cudaMemPoolSetAttribute, access_pool<true>),
    ROW(cudaMemPoolGetAttribute, access_pool<false>),
    ROW(cudaDeviceSetMemPool, set_pool),
    ROW(cudaMemPoolGetAccess, get_pool_access),
    ROW(cudaMemPoolSetAccess, set_pool_access),
    ROW(cudaMemPoolTrimTo, trim_pool),
    ROW(cudaMemPrefetchAsync, prefetch_async),
    ROW(cudaMemAdvise, advise),
    ROW(cudaStreamAttachMemAsync, attach),
});

}  // namespace

Rows allocation_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
