// The calls for several GPUs, which a host may use with one device by naming it several times. The
// parts are slices of one array, which stays in its natural order.
#include <algorithm>
#include <cstring>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cufft/library.hpp"
#include "shim/cpu/cufft/plan.hpp"
#include "shim/cpu/handle.hpp"

namespace gpushim::cpu::cufft {
namespace {

auto& memory() { return only<cudart::MemoryMap>(); }

struct Descriptor : cudaLibXtDesc, Checked<Descriptor> {
  cudaXtDesc parts{};
  void* start = nullptr;
  std::size_t size = 0;
};

/// Its memory is gone if the device was reset.
Descriptor& usable(void* pointer) {
  auto& descriptor = live(static_cast<Descriptor*>(static_cast<cudaLibXtDesc*>(pointer)));
  memory().check(descriptor.start, descriptor.size, false);
  return descriptor;
}

void allocate(cufftHandle handle, cudaLibXtDesc** descriptor, cufftXtSubFormat format) {
  const auto plan = made_plan_of(handle);
  auto& place = at(descriptor);
  require(format >= CUFFT_XT_FORMAT_INPUT && format <= CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED,
          "the format is unknown, or is for several processes");
  const auto& [type, sizes, input, output] = plan->problem;
  auto made = std::make_unique<Descriptor>();
  made->size = format == CUFFT_XT_FORMAT_INPUT    ? input.bytes(false)
               : format == CUFFT_XT_FORMAT_OUTPUT ? output.bytes(false)
                                                  : std::max(input.bytes(true), output.bytes(true));
  made->start = memory().allocate(made->size, cudart::Memory::device);
  made->version = made->parts.version = CUDA_XT_DESCRIPTOR_VERSION + CUDART_VERSION;
  made->descriptor = &made->parts;
  made->library = LIB_FORMAT_CUFFT;
  made->subFormat = format;

  // The batch is shared out, or else the slowest axis; the first parts get what is left over.
  const bool is_like_input =
      format == CUFFT_XT_FORMAT_INPUT || (format != CUFFT_XT_FORMAT_OUTPUT && type.has_real_output);
  const auto& shape = (is_like_input ? input : output).apart.sizes;
  const Index slices = *std::find_if(shape.begin(), shape.end() - 1, [](Index n) { return n > 1; });
  const int count = made->parts.nGPUs = plan->parts;
  const auto offset_of = [&](int part) {
    const Index slice = slices / count * part + std::min<Index>(part, slices % count);
    return part == count ? made->size : made->size / slices * slice;
  };
  for (int part = 0; part < count; ++part) {
    made->parts.data[part] = static_cast<char*>(made->start) + offset_of(part);
    made->parts.size[part] = offset_of(part + 1) - offset_of(part);
  }
  place = made.release();
}

void release(cudaLibXtDesc* pointer) {
  auto& descriptor = live(static_cast<Descriptor*>(pointer));
  memory().remove(descriptor.start, cudart::Memory::device);
  delete &descriptor;
}

void copy(cufftHandle handle, void* to, void* from, cufftXtCopyType type) {
  made_plan_of(handle);
  if (type == CUFFT_COPY_HOST_TO_DEVICE) {
    const auto& target = usable(to);
    memory().check(from, target.size, true);
    std::memmove(target.start, from, target.size);
  } else if (type == CUFFT_COPY_DEVICE_TO_HOST) {
    const auto& source = usable(from);
    memory().check(to, source.size, true);
    std::memmove(to, source.start, source.size);
  } else {
    require(type == CUFFT_COPY_DEVICE_TO_DEVICE, "the type of copy is unknown");
    const auto &source = usable(from), &target = usable(to);
    require(source.size == target.size, "the descriptors' sizes differ");
    std::memmove(target.start, source.start, source.size);
  }
}

void execute_any(cufftHandle handle, cudaLibXtDesc* input, cudaLibXtDesc* output, int direction) {
  const auto plan = made_plan_of(handle);
  execute(*plan, usable(input).start, usable(output).start, direction);
}

template <cufftType type>
void execute_complex(cufftHandle handle, cudaLibXtDesc* input, cudaLibXtDesc* output,
                     int direction) {
  const auto plan = made_plan_of(handle, type);
  execute(*plan, usable(input).start, usable(output).start, direction);
}

template <cufftType type>
void execute_real(cufftHandle handle, cudaLibXtDesc* input, cudaLibXtDesc* output) {
  execute_complex<type>(handle, input, output, 0);
}

constexpr auto rows = std::to_array<Row>({
    ROW(cufftXtMalloc, allocate),
    ROW_ALWAYS(cufftXtFree, release),
    ROW(cufftXtMemcpy, copy),
    ROW(cufftXtExecDescriptor, execute_any),
    ROW(cufftXtExecDescriptorC2C, execute_complex<CUFFT_C2C>),
    ROW(cufftXtExecDescriptorZ2Z, execute_complex<CUFFT_Z2Z>),
    ROW(cufftXtExecDescriptorR2C, execute_real<CUFFT_R2C>),
    ROW(cufftXtExecDescriptorC2R, execute_real<CUFFT_C2R>),
    ROW(cufftXtExecDescriptorD2Z, execute_real<CUFFT_D2Z>),
    ROW(cufftXtExecDescriptorZ2D, execute_real<CUFFT_Z2D>),
});

}  // namespace

Rows descriptor_rows() { return rows; }

}  // namespace gpushim::cpu::cufft
