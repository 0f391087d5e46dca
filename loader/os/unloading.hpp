// Learning that a module has been unloaded. One file per OS defines these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpushim::loader::os {

struct ModuleIdentity {
  std::uintptr_t base;
  std::string name;
  bool operator==(const ModuleIdentity&) const = default;
};

/// The shared library that holds `address`. Nothing for the program, the heap or a stack, nor for
/// the module that holds this code, as all of those last as long as gpushim's state does.
std::optional<ModuleIdentity> unloadable_module_at(const void* address);

struct UnloadNotice {
  const void* address;  ///< Any in the module.
  void (*call)(UnloadNotice& notice);
};

/// Has `notice` called just before its module is unmapped, under the system loader's lock. It may
/// be called more than once, and is not called once the process has begun to exit. It must outlive
/// the process.
void call_before_unloading(UnloadNotice& notice);

}  // namespace gpushim::loader::os
