// Everything that gpushim asks of the operating system it runs on. One file per OS defines these.
#pragma once

#include <string>
#include <string_view>

#include "loader/machine/machine.hpp"

namespace gpushim::loader::os {

/// This machine, with nothing said about a process.
Machine this_machine();
/// `embedder` is any address in the module that embeds gpushim; it may be null.
Process this_process(const void* embedder);

/// That of this process; empty on Windows.
Version glibc_version();

/// Guards the process-wide state. Never held while a library is opened or a host is called, and
/// free in a forked child.
class StateLock {
 public:
  StateLock();
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();
};

struct Opened {
  void* handle = nullptr;
  std::string error;      ///< The system's own words, when `handle` is null.
  bool may_pass = false;  ///< It failed for want of a descriptor or of memory.
};
/// Opens a library by full path, for the life of the process. A fork on another thread waits for
/// that, for two seconds at most.
Opened open_library(const std::string& path);
/// Makes the system's loader answer the bare name `alias` with the library at `path`.
Opened open_under_alias(const std::string& path, const std::string& alias);
/// Null when the library does not export `name`.
void* find_symbol(void* handle, const char* name);

/// `shimctl run`'s audit module answers the opening of this name with a longer one, which holds
/// what it has decided for the process. No file can have either name.
constexpr std::string_view decision_request = "/dev/null/gpushim-decision/";
/// The first line of that answer; empty where the process is not under `run`.
std::string ask_audit_module();

std::uint64_t process_id();

/// "2026-12-25 10:00:00.000001", in local time.
std::string timestamp();
/// These write in one piece, and raise no signal.
void write_to_standard_error(std::string_view line);
/// False unless the whole line was written.
bool append_to_file(const std::string& path, std::string_view line);

/// Held for the length of a host's call. It puts back errno and Windows' last error as the host
/// left them, and puts off a thread's cancellation until we have returned.
class HostCall {
 public:
  HostCall();
  HostCall(const HostCall&) = delete;
  HostCall& operator=(const HostCall&) = delete;
  ~HostCall();

 private:
  int errno_;
  int other_ = 0;
};

}  // namespace gpushim::loader::os

namespace gpushim::loader {

#if defined(__x86_64__) || defined(_M_X64)
constexpr Arch this_arch = Arch::x86_64;
#elif defined(__aarch64__) || defined(_M_ARM64)
constexpr Arch this_arch = Arch::aarch64;
#elif defined(__powerpc64__)
constexpr Arch this_arch = Arch::ppc64le;
#else
constexpr Arch this_arch = Arch::other;
#endif

}  // namespace gpushim::loader
