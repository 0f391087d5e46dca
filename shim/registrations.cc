#include "shim/registrations.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include "shim/boundary.hpp"
#include "shim/stub_interface.h"

namespace gpushim::shim {
namespace {

namespace os = loader::os;

constexpr auto hook_names = std::to_array<const char*>(
    {"__cudaRegisterFatBinary", "__cudaUnregisterFatBinary", "__cudaRegisterFatBinaryEnd",
     "__cudaRegisterFunction", "__cudaRegisterVar", "__cudaRegisterManagedVar",
     "__cudaRegisterHostVar", "__cudaRegisterTexture", "__cudaRegisterSurface",
     "__cudaRegisterUnifiedTable"});
constexpr std::size_t register_binary = 0, unregister_binary = 1, register_function = 3;
using Hooks = std::array<gpushim_function, hook_names.size()>;

/// A proxy points at one of these. Like the real handle, it leads first to the fat binary.
struct Binary {
  void* fat_binary;
  void** real_handle = nullptr;
};

struct Call {
  Binary* binary;
  std::size_t hook;
  gpushim_stub_replay replay;
  std::array<std::uint64_t, 10> arguments;
};

struct State {
  std::deque<Call> pending;
  std::optional<Hooks> hooks;  ///< Set while the real runtime may be called.
  bool has_stopped = false;
  /// The process in which a thread is replaying. A forked child has no such thread.
  std::uint64_t replaying_in = 0;
};

/// Call with the state's lock held.
State& state() {
  static constinit State* only = nullptr;
  if (only == nullptr) only = new State;
  return *only;
}

/// Runs `work` while no other thread calls the real hooks. Waiting here cannot deadlock with the
/// system's loader, because the hooks were looked up beforehand and open nothing.
template <typename Work>
void in_turn(Work work) {
  const auto self = os::process_id();
  for (;; std::this_thread::yield()) {
    const os::StateLock lock;
    if (std::exchange(state().replaying_in, self) != self) break;
  }
  work();
  const os::StateLock lock;
  state().replaying_in = 0;
}

bool replay_next() {
  Call call{};
  gpushim_function hook = nullptr;
  {
    const os::StateLock lock;
    auto& [pending, hooks, has_stopped, replaying_in] = state();
    if (!hooks || pending.empty()) return false;
    call = pending.front();
    pending.pop_front();
    hook = (*hooks)[call.hook];
  }
  if (hook == nullptr) return true;
  if (call.hook == register_binary) {
    call.binary->real_handle = reinterpret_cast<void** (*)(void*)>(hook)(call.binary->fat_binary);
  } else if (call.binary->real_handle != nullptr) {
    call.replay(call.arguments.data(), hook, call.binary->real_handle);
  }
  return true;
}

void replay_pending() {
  in_turn([] {
    while (replay_next()) {
    }
  });
}

void record(const Call& call) {
  {
    const os::StateLock lock;
    state().pending.push_back(call);
    if (!state().hooks) return;
  }
  replay_pending();
}

/// Takes the place of __cudaRegisterFunction, with the place for the kernel as its handle.
void note_kernel(void** place, const char* kernel, char* /*device_function*/, const char* /*name*/,
                 int /*thread_limit*/, void* /*thread*/, void* /*block*/, void* /*block_size*/,
                 void* /*grid_size*/, int* /*warp_size*/) {
  *place = const_cast<char*>(kernel);
}

}  // namespace

std::set<const void*> pending_kernels() {
  std::set<const void*> kernels;
  // The lock keeps each call's module loaded, and only that module can unpack the arguments.
  const os::StateLock lock;
  for (const auto& call : state().pending) {
    if (call.hook != register_function) continue;
    void* kernel = nullptr;
    call.replay(call.arguments.data(), reinterpret_cast<gpushim_function>(note_kernel), &kernel);
    kernels.insert(kernel);
  }
  return kernels;
}

void replay_registrations(const std::function<gpushim_function(const char*)>& find) {
  Hooks hooks{};
  std::ranges::transform(hook_names, hooks.begin(), find);
  if (const os::StateLock lock; !state().hooks && !state().has_stopped) state().hooks = hooks;
  replay_pending();
}

void stop_registrations() {
  const os::StateLock lock;
  state().hooks.reset();
  state().has_stopped = true;
}

}  // namespace gpushim::shim

using namespace gpushim::shim;

void** gpushim_stub_record_binary(void* fat_binary) {
  Binary* binary = nullptr;
  at_boundary([&] {
    binary = new Binary{fat_binary};
    record({binary, register_binary, nullptr, {}});
    return GPUSHIM_OK;
  });
  return reinterpret_cast<void**>(binary);
}

void gpushim_stub_record(void** proxy, const char* hook, gpushim_stub_replay replay,
                         const void* arguments, size_t size) {
  at_boundary([&] {
    const auto index = static_cast<std::size_t>(
        std::ranges::find(hook_names, std::string_view(hook)) - hook_names.begin());
    Call call{reinterpret_cast<Binary*>(proxy), index, replay, {}};
    if (proxy == nullptr || index == hook_names.size() || size > sizeof call.arguments) {
      return fail(GPUSHIM_INVALID_ARGUMENT, "a registration that this libgpushim does not know");
    }
    std::memcpy(call.arguments.data(), arguments, size);
    record(call);
    return GPUSHIM_OK;
  });
}

void gpushim_stub_forget_binary(void** proxy) {
  auto* binary = reinterpret_cast<Binary*>(proxy);
  if (binary == nullptr) return;
  at_boundary([&] {
    in_turn([&] {
      gpushim_function hook = nullptr;
      {
        const os::StateLock lock;
        std::erase_if(state().pending, [&](const Call& call) { return call.binary == binary; });
        if (const auto& hooks = state().hooks) hook = (*hooks)[unregister_binary];
      }
      if (hook != nullptr && binary->real_handle != nullptr)
        reinterpret_cast<void (*)(void**)>(hook)(binary->real_handle);
    });
    delete binary;
    return GPUSHIM_OK;
  });
}

void** gpushim_stub_real_handle(void** proxy) {
  void** handle = nullptr;
  at_boundary([&] {
    if (proxy != nullptr) in_turn([&] { handle = reinterpret_cast<Binary*>(proxy)->real_handle; });
    return GPUSHIM_OK;
  });
  return handle;
}
