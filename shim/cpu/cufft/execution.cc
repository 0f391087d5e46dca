// Running a plan on the host's pointers.
#include <algorithm>
#include <vector>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cufft/library.hpp"
#include "shim/cpu/cufft/plan.hpp"

namespace gpushim::cpu::cufft {
namespace {

/// An array that must stay inside its allocation. A GPU's allocations are padded, and programs that
/// run a little past the end, some of NVIDIA's samples among them, work there. They get a padded
/// copy.
class Bounded {
 public:
  Bounded(void* start, std::size_t size) : start_(static_cast<std::byte*>(start)) {
    const auto region = only<cudart::MemoryMap>().find(start);
    if (!region || region->kind == cudart::Memory::registered) return;
    const auto offset = reinterpret_cast<std::uintptr_t>(start) - region->start;
    owned_ = region->size - offset;
    if (size <= owned_) return;
    constexpr auto step = cudart::MemoryMap::alignment;
    require(offset + size <= (region->size + step - 1) / step * step,
            "the plan's array runs past the end of its allocation");
    host().warn_once(
        "A cuFFT plan's array ends just past its allocation; the CPU back end reads zeros there, "
        "and writes nothing");
    padded_.resize(size);
    std::copy_n(start_, owned_, padded_.begin());
  }

  void* get() { return padded_.empty() ? start_ : padded_.data(); }

  void write_back() const {
    if (!padded_.empty()) std::copy_n(padded_.begin(), owned_, start_);
  }

 private:
  std::byte* start_;
  std::size_t owned_ = 0;
  std::vector<std::byte> padded_;
};

template <cufftType type>
void execute_complex(cufftHandle handle, void* input, void* output, int direction) {
  execute(*made_plan_of(handle, type), input, output, direction);
}

template <cufftType type>
void execute_real(cufftHandle handle, void* input, void* output) {
  execute_complex<type>(handle, input, output, 0);
}

void execute_any(cufftHandle handle, void* input, void* output, int direction) {
  execute(*made_plan_of(handle), input, output, direction);
}

constexpr auto rows = std::to_array<Row>({
    ROW(cufftExecC2C, execute_complex<CUFFT_C2C>),
    ROW(cufftExecZ2Z, execute_complex<CUFFT_Z2Z>),
    ROW(cufftExecR2C, execute_real<CUFFT_R2C>),
    ROW(cufftExecC2R, execute_real<CUFFT_C2R>),
    ROW(cufftExecD2Z, execute_real<CUFFT_D2Z>),
    ROW(cufftExecZ2D, execute_real<CUFFT_Z2D>),
    ROW(cufftXtExec, execute_any),
});

}  // namespace

void execute(const Plan& plan, void* input, void* output, int direction) {
  const auto& [type, sizes, in, out] = plan.problem;
  require(!type.is_complex() || direction == CUFFT_FORWARD || direction == CUFFT_INVERSE,
          "the direction must be CUFFT_FORWARD or CUFFT_INVERSE");
  for (const void* pointer : {input, output}) {
    require(pointer != nullptr, "the input or the output is null");
    require(
        reinterpret_cast<std::uintptr_t>(pointer) % std::max(in.element_size, out.element_size) ==
            0,
        "the input and the output, even a real one, must be aligned as complex numbers are");
  }
  const bool is_in_place = input == output;
  Bounded from(input, in.bytes(is_in_place)), to(output, out.bytes(is_in_place));
  plan.solver->run(from.get(), in.array(is_in_place), to.get(), out.array(is_in_place),
                   type.is_complex() && direction == CUFFT_INVERSE);
  to.write_back();
}

Rows execution_rows() { return rows; }

}  // namespace gpushim::cpu::cufft
