#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include <array>
#include <boost/dll/shared_library.hpp>
#include <cerrno>

#include "loader/machine/path.hpp"
#include "loader/os/forever.hpp"
#include "loader/os/native_files.hpp"
#include "loader/os/os.hpp"
#include "loader/os/windows_calls.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader::os {
namespace {

constexpr Os here = Os::windows;
std::string path_of(HMODULE module) {
  return path::tidy(here, filled_string([&](wchar_t* buffer, DWORD size) {
                      return GetModuleFileNameW(module, buffer, size);
                    }));
}

std::vector<HMODULE> loaded_modules() {
  std::vector<HMODULE> modules(256);
  for (;;) {
    const auto room = static_cast<DWORD>(modules.size() * sizeof(HMODULE));
    DWORD needed = 0;
    if (K32EnumProcessModules(GetCurrentProcess(), modules.data(), room, &needed) == 0) return {};
    modules.resize(needed / sizeof(HMODULE));
    if (needed <= room) return modules;
  }
}

// A slim lock needs no constructor or destructor, so hosts may call us from their own.
SRWLOCK state_lock = SRWLOCK_INIT;

}  // namespace

Machine this_machine() {
  const auto working_directory =
      filled_string([](wchar_t* buffer, DWORD size) { return GetCurrentDirectoryW(size, buffer); });
  Machine machine{here, this_arch, Environment(here), native_file_system(), working_directory, {}};
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(
      GetEnvironmentStringsW(), &FreeEnvironmentStringsW);
  for (const wchar_t* at = block.get(); at != nullptr && *at != L'\0'; at += wcslen(at) + 1) {
    const auto entry = narrow(at);
    machine.environment.set(until(entry, "="), after(entry, "="));
  }
  return machine;
}

Version glibc_version() { return {}; }

Process this_process(const void* embedder) {
  Process process;
  process.executable = path_of(nullptr);
  HMODULE owner = nullptr;
  constexpr DWORD by_address =
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  if (embedder != nullptr &&
      GetModuleHandleExW(by_address, static_cast<LPCWSTR>(embedder), &owner) != 0) {
    process.embedder = path_of(owner);
  }
  for (HMODULE module : loaded_modules()) {
    const auto file = path_of(module);
    process.modules.push_back({file, std::string(path::name(here, file))});
  }
  return process;
}

StateLock::StateLock() { AcquireSRWLockExclusive(&state_lock); }
StateLock::~StateLock() { ReleaseSRWLockExclusive(&state_lock); }

Opened open_library(const std::string& path) {
  // The DLL's own folder, the application's and the system's: neither PATH nor the current one.
  const auto mode = static_cast<boost::dll::load_mode::type>(LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR |
                                                             LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const NoDialogs no_dialogs;
  std::error_code failure;
  Forever<boost::dll::shared_library> library;
  // Boost takes a long path's prefix for a relative name, and without this flag would join it to
  // the current directory. The flag itself never reaches Windows.
  library.value.load(native_path(path), failure,
                     mode | boost::dll::load_mode::search_system_folders);
  const int code = failure.value();
  if (failure) return {nullptr, system_message(static_cast<DWORD>(code)), is_shortage(code)};
  return {library.value.native(), {}};
}

Opened open_under_alias(const std::string& /*path*/, const std::string& /*alias*/) {
  return {nullptr, "Windows knows a DLL by its file name alone"};
}

void* find_symbol(void* handle, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), name));
}

std::string ask_audit_module() { return {}; }

std::uint64_t process_id() { return GetCurrentProcessId(); }

std::string timestamp() {
  SYSTEMTIME now{};
  GetLocalTime(&now);
  return text("{}-{:02}-{:02} {:02}:{:02}:{:02}.{:03}000", now.wYear, now.wMonth, now.wDay,
              now.wHour, now.wMinute, now.wSecond, now.wMilliseconds);
}

HostCall::HostCall() : errno_(errno), other_(static_cast<int>(GetLastError())) {}

HostCall::~HostCall() {
  errno = errno_;
  SetLastError(static_cast<DWORD>(other_));
}

}  // namespace gpushim::loader::os
