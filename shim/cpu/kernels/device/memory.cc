// Atomic instructions, fences, copies to shared memory, and barriers in memory. Each copy is done
// at once. An address operand arrives as a pointer, whichever memory it is in.
#include <atomic>
#include <cstring>

#include "shim/cpu/kernels/device/numbers.hpp"
#include "shim/cpu/kernels/device/thread.hpp"

namespace gpushim::cpu::kernels::ptx {
namespace {

template <typename T>
T* pointer(Register address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Register updated(Form form, Register old, Register operand) {
  const Type type = form.type;
  if (is_real(type)) {
    return on_halves(type, old, operand, 0, [&](Register a, Register b, Register /*unused*/) {
      const double x = real(a, type), y = real(b, type);
      if (form.has("add")) return encoded(x + y, type);
      return encoded(form.has("min") ? std::fmin(x, y) : std::fmax(x, y), type);
    });
  }
  const Wide x = integer(old, type), y = integer(operand, type);
  if (form.has("inc")) return x >= y ? 0 : old + 1;
  if (form.has("dec")) return x == 0 || x > y ? operand : old - 1;
  return (x < y) == form.has("min") ? old : operand;
}

template <typename Bits>
Register update(Form form, Register address, Register operand, Register replacement) {
  const std::atomic_ref<Bits> place(*pointer<Bits>(address));
  auto value = static_cast<Bits>(operand);
  if (form.has("cas")) {
    place.compare_exchange_strong(value, static_cast<Bits>(replacement));
    return value;
  }
  if (form.has("exch")) return place.exchange(value);
  if (form.has("and")) return place.fetch_and(value);
  if (form.has("or")) return place.fetch_or(value);
  if (form.has("xor")) return place.fetch_xor(value);
  if (form.has("add") && !is_real(form.type)) return place.fetch_add(value);
  Bits old = place.load();
  while (!place.compare_exchange_strong(old, static_cast<Bits>(updated(form, old, operand)))) {
  }
  return old;
}

/// An mbarrier, and the token that arriving at it gives. Only one block's threads use it.
struct MemoryBarrier {
  std::uint64_t expected : 20, pending : 20, phase : 1;
  std::uint64_t bytes : 23;  ///< That bulk copies have yet to deliver.

  void settle() {
    if (pending != 0 || bytes != 0) return;
    pending = expected;
    phase = phase == 0 ? 1 : 0;
  }
};

void fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

bool is_shared(const char* address) {
  return reinterpret_cast<Register>(address) - reinterpret_cast<Register>(gpushim_shared()) <
         setting(Setting::shared_size);
}

}  // namespace

INSTRUCTION(atom) {
  if (width_of(form.type) == 16) return update<std::uint16_t>(form, a, b, c);
  if (width_of(form.type) == 32) return update<std::uint32_t>(form, a, b, c);
  return update<std::uint64_t>(form, a, b, c);
}

INSTRUCTION(red) { return ptx_atom(form, a, b, c, d); }

INSTRUCTION(fence) {
  fence();
  return 0;
}

INSTRUCTION(membar) { return ptx_fence(form, a, b, c, d); }
INSTRUCTION(prefetch) { return 0; }

INSTRUCTION(cvta) {
  if (!form.has("shared")) return a;
  const auto start = reinterpret_cast<Register>(gpushim_shared());
  return form.has("to") ? a - start : start + static_cast<std::uint32_t>(a);
}

INSTRUCTION(cp) {
  if (form.has("arrive")) {
    // Without `.noinc`, the copies add an arrival to those pending, and then make it.
    if (!form.has("noinc")) return 0;
    --pointer<MemoryBarrier>(a)->pending;
    pointer<MemoryBarrier>(a)->settle();
    return 0;
  }
  if (c == absent) return 0;  // It commits copies, or waits for them.
  const auto size = static_cast<std::uint32_t>(c);
  const auto given =
      d == absent || form.has("bulk") ? size : std::min(static_cast<std::uint32_t>(d), size);
  std::memcpy(pointer<char>(a), pointer<char>(b), given);
  std::memset(pointer<char>(a) + given, 0, size - given);
  if (form.has("mbarrier")) {
    pointer<MemoryBarrier>(d)->bytes -= size;
    pointer<MemoryBarrier>(d)->settle();
  }
  return 0;
}

INSTRUCTION(mbarrier) {
  if (form.has("pending_count")) return std::bit_cast<MemoryBarrier>(a).pending;
  if (form.has("test_wait") || form.has("try_wait")) {
    // An atomic load, so that a loop around it is seen to poll.
    const auto now = std::bit_cast<MemoryBarrier>(std::atomic_ref(*pointer<Register>(a)).load());
    return Register{now.phase !=
                    (form.has("parity") ? b % 2 : std::bit_cast<MemoryBarrier>(b).phase)};
  }
  MemoryBarrier& barrier = *pointer<MemoryBarrier>(a);
  const auto token = std::bit_cast<Register>(barrier);
  if (form.has("init")) barrier = {b, b, 0, 0};
  if (form.has("expect_tx")) barrier.bytes += b;
  if (form.has("arrive") || form.has("arrive_drop")) {
    const Register count = b == absent || form.has("expect_tx") ? 1 : b;
    if (form.has("arrive_drop")) barrier.expected -= count;
    barrier.pending -= count;
    barrier.settle();
  }
  return token;
}

extern "C" {

// A block's threads all run on one core, so only the compiler could reorder for them.
void cpu_nvvm_membar_cta() { std::atomic_signal_fence(std::memory_order_seq_cst); }
void cpu_nvvm_membar_gl() { fence(); }
void cpu_nvvm_membar_sys() { fence(); }

// Local and constant memory cannot be told from global memory here, and need not be: each way to
// reach global memory reaches them too.
bool cpu_nvvm_isspacep_shared(const char* address) { return is_shared(address); }
bool cpu_nvvm_isspacep_shared_cluster(const char* address) { return is_shared(address); }
bool cpu_nvvm_isspacep_global(const char* address) { return !is_shared(address); }
bool cpu_nvvm_isspacep_local(const char* /*address*/) { return false; }
bool cpu_nvvm_isspacep_const(const char* /*address*/) { return false; }

}  // extern "C"

}  // namespace gpushim::cpu::kernels::ptx
