// What a kernel has of the C library: printf, assert and malloc.
#include <cstdio>
#include <cstdlib>

#include "shim/cpu/kernels/device/form.hpp"
#include "shim/cpu/kernels/device/thread.hpp"

namespace gpushim::cpu::kernels::ptx {

extern "C" {

int cpu_vprintf(const char* format, const char* arguments) {
  return gpushim_running_block()->services->print(format, arguments);
}

void cpu_assertfail(const char* condition, const char* file, unsigned line, const char* function,
                    std::size_t /*character_size*/) {
  std::fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
               file, line, function, setting(Setting::block_x), setting(Setting::block_y),
               setting(Setting::block_z), coordinate(Coordinate::x), coordinate(Coordinate::y),
               coordinate(Coordinate::z), condition);
  gpushim_stop(static_cast<std::uint32_t>(Stop::assertion), "a device-side assert was triggered");
}

void cpu_trap() { gpushim_stop(static_cast<std::uint32_t>(Stop::trap), "it reached a trap"); }

void cpu_cxa_pure_virtual() {
  gpushim_stop(static_cast<std::uint32_t>(Stop::trap), "it called a pure virtual function");
}

void* cpu_malloc(std::size_t size) { return std::malloc(size); }
void cpu_free(void* memory) { std::free(memory); }

void* cpu_nv_aligned_device_malloc(std::size_t size, std::size_t alignment) {
  return std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

}  // extern "C"

INSTRUCTION(trap) {
  cpu_trap();
  return 0;
}

}  // namespace gpushim::cpu::kernels::ptx
