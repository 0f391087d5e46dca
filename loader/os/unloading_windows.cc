#include <windows.h>

#include <array>

#include "loader/os/os.hpp"
#include "loader/os/unloading.hpp"
#include "loader/os/wide.hpp"

namespace gpushim::loader::os {
namespace {

/// LDR_DLL_UNLOADED_NOTIFICATION_DATA, which is documented but in no header.
struct UnloadedDll {
  ULONG flags;
  const void *full_name, *base_name, *base;
  ULONG size;
};
constexpr ULONG reason_unloaded = 2;

void CALLBACK deliver(ULONG reason, const UnloadedDll* dll, void* data) {
  auto& notice = *static_cast<UnloadNotice*>(data);
  const auto offset = reinterpret_cast<std::uintptr_t>(notice.address) -
                      reinterpret_cast<std::uintptr_t>(dll->base);
  if (reason == reason_unloaded && offset < dll->size) notice.call(notice);
}

HMODULE module_at(const void* address, DWORD flag = GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flag, static_cast<LPCWSTR>(address),
                     &module);
  return module;
}

}  // namespace

std::optional<ModuleIdentity> unloadable_module_at(const void* address) {
  HMODULE module = module_at(address);
  if (module == nullptr || module == GetModuleHandleW(nullptr) ||
      module == module_at(reinterpret_cast<const void*>(&deliver)))
    return std::nullopt;
  std::array<wchar_t, MAX_PATH> name{};
  const DWORD length = GetModuleFileNameW(module, name.data(), MAX_PATH);
  return ModuleIdentity{reinterpret_cast<std::uintptr_t>(module), narrow({name.data(), length})};
}

void call_before_unloading(UnloadNotice& notice) {
  auto* subscribe = reinterpret_cast<LONG(NTAPI*)(ULONG, decltype(&deliver), void*, void**)>(
      find_symbol(GetModuleHandleW(L"ntdll.dll"), "LdrRegisterDllNotification"));
  if (subscribe == nullptr) return;
  // From now on the system calls into this DLL, so it must stay.
  module_at(reinterpret_cast<const void*>(&deliver), GET_MODULE_HANDLE_EX_FLAG_PIN);
  void* cookie = nullptr;
  subscribe(0, deliver, &notice, &cookie);
}

}  // namespace gpushim::loader::os
