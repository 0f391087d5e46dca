#include "loader/os/owners.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <forward_list>
#include <thread>

#include "loader/os/os.hpp"
#include "loader/os/unloading.hpp"

namespace gpushim::loader::os {

/// One stay of a module in the process, from its loading to its unloading.
struct WatchedModule : UnloadNotice {
  WatchedModule(const void* inside, ModuleIdentity loaded)
      : UnloadNotice{inside, end}, identity(std::move(loaded)) {}

  /// The wait has a limit, as a holder may itself be waiting for the system loader's lock.
  static void end(UnloadNotice& notice) {
    using namespace std::chrono_literals;
    auto& module = static_cast<WatchedModule&>(notice);
    if (module.is_gone.exchange(true)) return;
    const HostCall host_call;
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (module.holds > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
  }

  const ModuleIdentity identity;
  std::atomic<bool> is_gone = false;
  std::atomic<int> holds = 0;
};

namespace {

WatchedModule* watch(const void* address) {
  auto identity = address != nullptr ? unloadable_module_at(address) : std::nullopt;
  if (!identity) return nullptr;
  WatchedModule* added = nullptr;
  {
    static constinit std::forward_list<WatchedModule>* watched = nullptr;
    const StateLock lock;
    if (watched == nullptr) watched = new std::forward_list<WatchedModule>;
    for (auto& module : *watched) {
      if (!module.is_gone && module.identity == *identity) return &module;
    }
    added = &watched->emplace_front(address, std::move(*identity));
  }
  call_before_unloading(*added);
  return added;
}

}  // namespace

Owners::Owners(const std::array<const void*, most>& addresses) {
  for (std::size_t i = 0; i < most; ++i) {
    auto* module = watch(addresses[i]);
    if (std::ranges::count(modules_, module) == 0) modules_[i] = module;
  }
}

bool Owners::are_loaded() const {
  return std::ranges::all_of(modules_, [](WatchedModule* module) {
    if (module == nullptr) return true;
    // No notice comes of a module that is unloaded during exit, or that has no start files.
    if (!module->is_gone && unloadable_module_at(module->address) != module->identity)
      module->is_gone = true;
    return !module->is_gone;
  });
}

Owners::Hold::Hold(const Owners& owners) : owners_(owners) {
  for (auto* module : owners_.modules_) {
    if (module != nullptr) ++module->holds;
  }
}

Owners::Hold::~Hold() {
  for (auto* module : owners_.modules_) {
    if (module != nullptr) --module->holds;
  }
}

}  // namespace gpushim::loader::os
