// What libgpushim and the CPU back end know of each other. They are built and installed together.
#pragma once

#include <gpushim/gpushim.h>

#include <cstddef>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::cpu {

struct Twin {
  gpushim_twin function = nullptr;
  void* context = nullptr;
};

struct Host {
  void (*warn_once)(const char* message) noexcept;
  /// The enumerator's name, which the library's stub has read from the headers.
  const char* (*status_name)(const char* library, int status) noexcept;
  Twin (*twin_of)(const void* kernel) noexcept;
  /// What gpushim-nvcc made for a kernel's host function or a variable's shadow, or null.
  const kernels::Pair* (*compiled_for)(const void* host) noexcept;
};

struct Module {
  const char* version;  ///< gpushim's own.
  /// May be called again, and by several threads at once; the first `host` is kept.
  void (*start)(const Host& host) noexcept;
  /// The major version of the headers that a library was built from; 0 if it is left out.
  unsigned (*major_version)(const char* library) noexcept;
  /// Null for a function that is not implemented.
  gpushim_function (*find)(const char* library, const char* function) noexcept;
};

}  // namespace gpushim::cpu

/// The module's only export.
extern "C" GPUSHIM_API const gpushim::cpu::Module* gpushim_cpu_module();
