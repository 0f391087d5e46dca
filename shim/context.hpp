// The host's settings, and what one call makes of them.
#pragma once

#include <gpushim/gpushim.h>

#include "loader/open/log.hpp"
#include "loader/os/owners.hpp"

#ifdef _MSC_VER
#include <intrin.h>
#define GPUSHIM_CALLER _ReturnAddress()
#else
/// An address in the module that called the current function.
#define GPUSHIM_CALLER __builtin_return_address(0)
#endif

namespace gpushim::shim {

struct LogCallback {
  gpushim_log_callback function = nullptr;
  void* context = nullptr;
  loader::os::Owners owners;
};

struct HostSettings {
  loader::Settings settings;
  std::string python;  ///< Stands in for the process's executable, unless it is empty.
  LogCallback callback;
};

/// `change` runs under the state's lock.
void change_settings(const std::function<void(HostSettings&)>& change);

struct Context {
  loader::Machine machine;
  loader::Settings settings;
  loader::Log log;
};

/// The process as it is now. Wrong or ignored variables are logged, once.
Context current_context(const void* embedder);

}  // namespace gpushim::shim
