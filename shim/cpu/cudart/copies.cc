// Copies and fills. One and two dimensions are special cases of three.
#include "shim/cpu/cudart/copies.hpp"

#include <cstring>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cudart/streams.hpp"

namespace gpushim::cpu::cudart {
namespace {

/// a * b + c
std::size_t scaled(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
          "the size is larger than any memory");
  return result;
}

bool is_empty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/// The rows of a box of bytes that is known to be inside its allocation.
class Box {
 public:
  Box(const cudaPitchedPtr& memory, cudaPos corner, cudaExtent extent, bool may_be_host)
      : pitch_(memory.pitch), rows_in_slice_(memory.ysize) {
    require(corner.x <= pitch_ && extent.width <= pitch_ - corner.x, cudaErrorInvalidPitchValue,
            "a row is wider than its pitch");
    const auto last_slice = scaled(1, corner.z, extent.depth - 1);
    const auto last_row = scaled(1, corner.y, extent.height - 1);
    require(last_slice == 0 || last_row < rows_in_slice_, "a slice has fewer rows than the extent");
    const auto size =
        scaled(scaled(last_slice, rows_in_slice_, last_row), pitch_, corner.x + extent.width);
    only<MemoryMap>().check(memory.ptr, size, may_be_host);
    start_ = static_cast<char*>(memory.ptr);
    start_ = row(corner.y, corner.z) + corner.x;
  }

  [[nodiscard]] char* row(std::size_t y, std::size_t z) const {
    return start_ + (z * rows_in_slice_ + y) * pitch_;
  }

 private:
  std::size_t pitch_, rows_in_slice_;
  char* start_;
};

void copy_3d(const cudaMemcpy3DParms* parameters) {
  const auto& p = at(parameters);
  require_support(p.srcArray == nullptr && p.dstArray == nullptr, "there are no CUDA arrays");
  require(static_cast<unsigned>(p.kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection,
          "the direction is unknown");
  if (is_empty(p.extent)) return;
  const bool on_device = p.kind == cudaMemcpyDeviceToDevice;
  const Box to(p.dstPtr, p.dstPos, p.extent, !on_device && p.kind != cudaMemcpyHostToDevice);
  const Box from(p.srcPtr, p.srcPos, p.extent, !on_device && p.kind != cudaMemcpyDeviceToHost);
  for (std::size_t z = 0; z < p.extent.depth; ++z) {
    for (std::size_t y = 0; y < p.extent.height; ++y)
      std::memmove(to.row(y, z), from.row(y, z), p.extent.width);
  }
}

void copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t size) {
  require_device(to_device);
  require_device(from_device);
  copy(to, from, size, cudaMemcpyDeviceToDevice);
}

void copy_3d_peer(const cudaMemcpy3DPeerParms* parameters) {
  const auto& p = at(parameters);
  require_device(p.dstDevice);
  require_device(p.srcDevice);
  const cudaMemcpy3DParms on_device{p.srcArray, p.srcPos, p.srcPtr, p.dstArray,
                                    p.dstPos,   p.dstPtr, p.extent, cudaMemcpyDeviceToDevice};
  copy_3d(&on_device);
}

void fill_3d(cudaPitchedPtr memory, int value, cudaExtent extent) {
  if (is_empty(extent)) return;
  if (extent.height == 1 && extent.depth == 1) memory.pitch = extent.width;
  require(extent.width <= memory.pitch, "a row is wider than its pitch");
  const Box box(memory, {}, extent, false);
  for (std::size_t z = 0; z < extent.depth; ++z) {
    for (std::size_t y = 0; y < extent.height; ++y) std::memset(box.row(y, z), value, extent.width);
  }
}

void fill_2d(void* start, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  fill_3d({start, pitch, width, height}, value, {width, height, 1});
}

void fill(void* start, int value, std::size_t size) { fill_2d(start, size, value, size, 1); }

constexpr auto rows = std::to_array<Row>({
    ROW(cudaMemcpy, copy),
    ROW(cudaMemcpy2D, copy_2d),
    ROW(cudaMemcpy3D, copy_3d),
    ROW(cudaMemcpyPeer, copy_peer),
    ROW(cudaMemcpy3DPeer, copy_3d_peer),
    ROW(cudaMemset, fill),
    ROW(cudaMemset2D, fill_2d),
    ROW(cudaMemset3D, fill_3d),
    ROW(cudaMemcpyAsync, Async<copy>::call),
    ROW(cudaMemcpy2DAsync, Async<copy_2d>::call),
    ROW(cudaMemcpy3DAsync, Async<copy_3d>::call),
    ROW(cudaMemcpyPeerAsync, Async<copy_peer>::call),
    ROW(cudaMemcpy3DPeerAsync, Async<copy_3d_peer>::call),
    ROW(cudaMemsetAsync, Async<fill>::call),
    ROW(cudaMemset2DAsync, Async<fill_2d>::call),
    ROW(cudaMemset3DAsync, Async<fill_3d>::call),
});

}  // namespace

void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
             std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  // A single row needs no pitch, and NVIDIA's own samples give it one that is too small.
  if (height == 1) to_pitch = from_pitch = width;
  cudaMemcpy3DParms parameters{};
  parameters.dstPtr = {to, to_pitch, width, height};
  parameters.srcPtr = {const_cast<void*>(from), from_pitch, width, height};
  parameters.extent = {width, height, 1};
  parameters.kind = kind;
  copy_3d(&parameters);
}

void copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  copy_2d(to, size, from, size, size, 1, kind);
}

Rows copy_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
