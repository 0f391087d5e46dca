#include <cstring>
#include <functional>
#include <thread>

#include "tests/cpu/device.hpp"

namespace {

using namespace testing;
using Bytes = std::vector<unsigned char>;

Bytes random_bytes(std::size_t count) {
  Bytes bytes(count);
  for (auto& byte : bytes) byte = static_cast<unsigned char>(random_int(0, 255));
  return bytes;
}

std::size_t up_to(int most) { return static_cast<std::size_t>(random_int(0, most)); }

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

TEST_CASE("fresh memory is zeros at every size, even where it was used before", "[cpu]") {
  using Allocate = cudaError_t (*)(void**, std::size_t);
  const auto [allocate, release] = GENERATE(values<std::pair<Allocate, cudaError_t (*)(void*)>>({
      {cudaMalloc, cudaFree},
      {cudaMallocHost, cudaFreeHost},
      {[](void** start, std::size_t size) { return cudaMallocManaged(start, size); }, cudaFree},
      {[](void** start, std::size_t size) { return cudaMallocAsync(start, size, nullptr); },
       cudaFree},
  }));
  for (std::size_t size = 100; size < 20'000'000; size *= 3) {
    for (int use = 0; use < 3; ++use) {
      void* start = nullptr;
      Bytes bytes(size, 1);
      OK(allocate(&start, size));
      OK(cudaMemcpy(bytes.data(), start, size, cudaMemcpyDefault));
      CHECK(std::memcmp(bytes.data(), Bytes(size).data(), size) == 0);
      OK(cudaMemset(start, 0xff, size));
      OK(release(start));
    }
  }
}

TEST_CASE("each kind of memory is known by any pointer into it") {
  void *device = nullptr, *managed = nullptr, *pinned = nullptr, *mapped = nullptr;
  Bytes own(8192);
  OK(cudaMalloc(&device, 100));
  OK(cudaMallocManaged(&managed, 100));
  OK(cudaMallocHost(&pinned, 100));
  OK(cudaHostAlloc(&mapped, 100, cudaHostAllocMapped | cudaHostAllocPortable));
  CHECK(reinterpret_cast<std::uintptr_t>(device) % 256 == 0);
  CHECK(type_of(static_cast<char*>(device) + 99) == cudaMemoryTypeDevice);
  CHECK(type_of(managed) == cudaMemoryTypeManaged);
  CHECK(type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(own.data()) == cudaMemoryTypeUnregistered);

  OK(cudaHostRegister(own.data(), own.size(), cudaHostRegisterDefault));
  CHECK(type_of(&own[5000]) == cudaMemoryTypeHost);
  REFUSED(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(&own[10], 10, 0));
  OK(cudaHostUnregister(own.data()));
  REFUSED(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(own.data()));

  unsigned flags = 0;
  void* alias = nullptr;
  OK(cudaHostGetFlags(&flags, mapped));
  CHECK(flags == (cudaHostAllocMapped | cudaHostAllocPortable));
  OK(cudaHostGetDevicePointer(&alias, mapped, 0));
  OK(cudaMemset(alias, 7, 100));
  OK(cudaMemset(managed, 9, 100));
#if CUDART_VERSION >= 13000
  const cudaMemLocation here{cudaMemLocationTypeDevice, 0};
  OK(cudaMemPrefetchAsync(managed, 100, here, 0));
#else
  const int here = 0;
  OK(cudaMemPrefetchAsync(managed, 100, here));
#endif
  OK(cudaMemAdvise(managed, 100, cudaMemAdviseSetPreferredLocation, here));
  OK(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachHost));
  OK(cudaDeviceSynchronize());
  CHECK(static_cast<char*>(mapped)[99] == 7);
  CHECK(static_cast<char*>(managed)[99] == 9);
  for (void* pointer : {device, managed}) OK(cudaFree(pointer));
  for (void* pointer : {pinned, mapped}) OK(cudaFreeHost(pointer));
  cudaGetLastError();
}

TEST_CASE("memory is allocated in a stream's order") {
  cudaMemPool_t pool = nullptr, current = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaDeviceGetMemPool(&current, 0));
  CHECK(pool == current);
  std::uint64_t threshold = 1U << 26U, kept = 0;
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  CHECK(kept == threshold);
  int forbidden = 0, opportunistic = 9, internal = 9;
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &forbidden));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &opportunistic));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &internal));
  CHECK((opportunistic == 0 && internal == 1));

  const auto sent = random_bytes(300);
  Bytes received(300);
  void *first = nullptr, *second = nullptr;
  OK(cudaMallocAsync(&first, 300, cudaStreamPerThread));
  OK(cudaMallocFromPoolAsync(&second, 300, pool, cudaStreamPerThread));
  OK(cudaMemcpyAsync(first, sent.data(), 300, cudaMemcpyDefault, cudaStreamPerThread));
  OK(cudaMemcpyPeerAsync(second, 0, first, 0, 300, cudaStreamPerThread));
  OK(cudaMemsetAsync(first, 0, 300, cudaStreamPerThread));
  OK(cudaMemcpyPeer(first, 0, second, 0, 300));
  OK(cudaMemcpyAsync(received.data(), first, 300, cudaMemcpyDeviceToHost, cudaStreamPerThread));
  for (void* pointer : {first, second}) OK(cudaFreeAsync(pointer, cudaStreamPerThread));
  OK(cudaStreamSynchronize(cudaStreamPerThread));
  OK(cudaMemPoolTrimTo(pool, 0));
  CHECK(received == sent);
}

TEST_CASE("what came from the pool outlives a reset") {
  void* pointer = nullptr;
  const int sent = 42;
  int received = 0;
  OK(cudaMallocAsync(&pointer, sizeof sent, nullptr));
  OK(cudaMemcpy(pointer, &sent, sizeof sent, cudaMemcpyHostToDevice));
  OK(cudaDeviceReset());
  CHECK(type_of(pointer) == cudaMemoryTypeDevice);
  OK(cudaMemcpy(&received, pointer, sizeof sent, cudaMemcpyDeviceToHost));
  CHECK(received == sent);
  OK(cudaFree(pointer));
}

TEST_CASE("a small allocation starts as zeros", "[cpu]") {
  for (int round = 0; round < 20; ++round) {
    void* pointer = nullptr;
    Bytes found(500, 1);
    OK(cudaMalloc(&pointer, found.size()));
    OK(cudaMemcpy(found.data(), pointer, found.size(), cudaMemcpyDeviceToHost));
    OK(cudaMemset(pointer, 0xAB, found.size()));
    OK(cudaFree(pointer));
    REQUIRE((found == Bytes(500)));
  }
}

TEST_CASE("boxes are copied and filled, and nothing around them") {
  for (int round = 0; round < 120; ++round) {
    const bool is_flat = round % 2 == 0, is_async = round % 4 < 2;
    const cudaExtent extent{up_to(9), up_to(5), is_flat ? 1 : up_to(4)};
    const cudaPos from{up_to(3), up_to(3), is_flat ? 0 : up_to(2)};
    const cudaPos to{up_to(3), up_to(3), is_flat ? 0 : up_to(2)};
    const cudaExtent whole{13, 9, 7};
    auto source = random_bytes(whole.width * whole.height * whole.depth);

    cudaPitchedPtr device{};
    if (is_flat) {
      device = {nullptr, 0, whole.width, whole.height};
      OK(cudaMallocPitch(&device.ptr, &device.pitch, whole.width, whole.height * whole.depth));
    } else {
      OK(cudaMalloc3D(&device, whole));
    }
    auto expected = random_bytes(device.pitch * whole.height * whole.depth);
    OK(cudaMemcpy(device.ptr, expected.data(), expected.size(), cudaMemcpyHostToDevice));
    const auto place = [&](std::size_t pitch, cudaPos corner, cudaPos p) {
      return ((corner.z + p.z) * whole.height + corner.y + p.y) * pitch + corner.x + p.x;
    };
    const auto each = [&](const std::function<void(cudaPos)>& visit) {
      for (std::size_t i = 0; i < extent.width * extent.height * extent.depth; ++i)
        visit(
            {i % extent.width, i / extent.width % extent.height, i / extent.width / extent.height});
    };
    each([&](cudaPos p) { expected[place(device.pitch, {}, p)] = 0xAB; });
    each([&](cudaPos p) {
      expected[place(device.pitch, to, p)] = source[place(whole.width, from, p)];
    });

    const auto kind = cudaMemcpyHostToDevice;
    if (is_flat) {
      auto* into = static_cast<char*>(device.ptr) + place(device.pitch, to, {});
      const auto* start = &source[place(whole.width, from, {})];
      const auto [width, height, depth] = extent;
      OK(is_async ? cudaMemset2DAsync(device.ptr, device.pitch, 0xAB, width, height)
                  : cudaMemset2D(device.ptr, device.pitch, 0xAB, width, height));
      OK(is_async ? cudaMemcpy2DAsync(into, device.pitch, start, whole.width, width, height, kind)
                  : cudaMemcpy2D(into, device.pitch, start, whole.width, width, height, kind));
    } else {
      const cudaPitchedPtr host{source.data(), whole.width, whole.width, whole.height};
      const cudaMemcpy3DParms copy{nullptr, from, host, nullptr, to, device, extent, kind};
      OK(is_async ? cudaMemset3DAsync(device, 0xAB, extent) : cudaMemset3D(device, 0xAB, extent));
      OK(is_async ? cudaMemcpy3DAsync(&copy) : cudaMemcpy3D(&copy));
    }
    Bytes actual(expected.size());
    OK(cudaMemcpy(actual.data(), device.ptr, actual.size(), cudaMemcpyDeviceToHost));
    OK(cudaFree(device.ptr));
    REQUIRE((actual == expected));
  }
}

TEST_CASE("a wrong pointer or size is an error, and changes nothing", "[cpu]") {
  const auto before = random_bytes(64);
  const Device device(before);
  Bytes host(128, 1);
  constexpr auto invalid = cudaErrorInvalidValue;
  REFUSED(invalid, cudaFree(host.data()));
  REFUSED(invalid, cudaFree(device + 1));
  REFUSED(invalid, cudaFreeHost(device));
  REFUSED(invalid, cudaMemcpy(device, host.data(), 65, cudaMemcpyHostToDevice));
  REFUSED(invalid, cudaMemcpy(device + 1, host.data(), 64, cudaMemcpyDefault));
  REFUSED(invalid, cudaMemcpy(host.data(), device, 65, cudaMemcpyDeviceToHost));
  REFUSED(invalid, cudaMemcpy(host.data(), device, 64, cudaMemcpyHostToDevice));
  REFUSED(invalid, cudaMemcpy(device, nullptr, 1, cudaMemcpyHostToDevice));
  REFUSED(invalid, cudaMemcpy(device + 64, host.data(), 8, cudaMemcpyDefault));
  REFUSED(invalid, cudaMemcpy(device - 4, host.data(), 8, cudaMemcpyDefault));
  REFUSED(invalid, cudaMemset(device, 0, SIZE_MAX));
  REFUSED(invalid, cudaMemset2D(device, 32, 0, 8, 3));
  REFUSED(invalid, cudaMemset2D(device, SIZE_MAX / 2 + 1, 0, 8, 3));
  REFUSED(cudaErrorInvalidPitchValue,
          cudaMemcpy2D(device, 4, host.data(), 8, 8, 2, cudaMemcpyDefault));
  REFUSED(cudaErrorInvalidMemcpyDirection,
          cudaMemcpy(device, host.data(), 1, static_cast<cudaMemcpyKind>(7)));
  CHECK(device.read() == before);
  CHECK(host == Bytes(128, 1));
  // A single row has no use for its pitch.
  OK(cudaMemcpy2D(device, 8, host.data(), 4, 8, 1, cudaMemcpyDefault));
  CHECK(device.read()[7] == 1);
  OK(cudaMemset3D({device, 0, 0, 0}, 2, {8, 1, 1}));
  CHECK(device.read()[7] == 2);

  void* pointer = nullptr;
  std::size_t pitch = 0;
  REFUSED(cudaErrorMemoryAllocation, cudaMalloc(&pointer, SIZE_MAX));
  REFUSED(cudaErrorMemoryAllocation, cudaMallocPitch(&pointer, &pitch, SIZE_MAX / 4, 8));
  OK(cudaMalloc(&pointer, 8));
  OK(cudaFree(pointer));
  REFUSED(invalid, cudaFree(pointer));
  REFUSED(invalid, cudaMemset(pointer, 0, 8));
  cudaGetLastError();
}

TEST_CASE("threads allocate and copy at once") {
  std::vector<int> right(8);
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (int id = 0; id < 8; ++id) {
    threads.emplace_back([&, id] {
      for (int i = 0; i < 200; ++i) {
        const std::vector<int> values(50, id * 1000 + i);
        right[id] += Device(values).read() == values ? 1 : 0;
      }
    });
  }
  for (auto& thread : threads) thread.join();
  CHECK(right == std::vector<int>(8, 200));
}

TEST_CASE("a box can be copied between peers that are the same device") {
  const Device<char> from(std::vector<char>{1, 2, 3, 4, 5, 6, 7, 8}), to(4);
  cudaMemcpy3DPeerParms copy{};
  copy.srcPtr = {from.get(), 2, 2, 2};
  copy.srcPos = {1, 0, 0};
  copy.dstPtr = {to.get(), 1, 1, 2};
  copy.extent = {1, 2, 2};
  OK(cudaMemcpy3DPeer(&copy));
  CHECK(to.read() == std::vector<char>{2, 4, 6, 8});
  copy.srcPos = {};
  OK(cudaMemcpy3DPeerAsync(&copy, nullptr));
  CHECK(to.read() == std::vector<char>{1, 3, 5, 7});
  copy.dstDevice = 999;
  REFUSED(cudaErrorInvalidDevice, cudaMemcpy3DPeer(&copy));
  cudaGetLastError();
}

TEST_CASE("a device can always read and write its own pool") {
  cudaMemPool_t pool = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaDeviceSetMemPool(0, pool));
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  OK(cudaMemPoolSetAccess(pool, &access, 1));
  access.flags = cudaMemAccessFlagsProtNone;
  CHECK(cudaMemPoolSetAccess(pool, &access, 1) != cudaSuccess);
  OK(cudaMemPoolGetAccess(&access.flags, pool, &access.location));
  CHECK(access.flags == cudaMemAccessFlagsProtReadWrite);
  cudaGetLastError();
}

}  // namespace
