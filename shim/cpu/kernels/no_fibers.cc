// Takes the place of fibers.cc where Boost.Context is missing.
#include "shim/cpu/failure.hpp"
#include "shim/cpu/kernels/fibers.hpp"

namespace gpushim::cpu::kernels {
namespace {

[[noreturn]] void refuse() { fail(Fault::unsupported, "the back end was built without fibers"); }

}  // namespace

const bool Fibers::are_available = false;

void Fibers::start(Block& /*block*/, const Kernel& /*kernel*/, const char* /*arguments*/,
                   unsigned /*thread_count*/, std::size_t /*stack_size*/) {
  refuse();
}
void Fibers::resume(unsigned /*rank*/) { refuse(); }
void Fibers::suspend(std::uint32_t /*state*/) { refuse(); }
void Fibers::release() {}

}  // namespace gpushim::cpu::kernels
