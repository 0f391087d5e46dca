#include "shim/cpu/module.hpp"

#include <algorithm>
#include <mutex>
#include <string_view>

#include "shim/cpu/libraries.h"
#include "shim/cpu/table.hpp"

namespace gpushim::cpu {

// The build lists the libraries whose headers and dependencies it found.
#define LIBRARY(name) \
  namespace name {    \
  Library library();  \
  }
GPUSHIM_CPU_LIBRARIES
#undef LIBRARY

namespace {

constinit Host the_host{};
constinit std::once_flag started;

Library library_named(std::string_view wanted) {
#define LIBRARY(name) \
  if (wanted == #name) return name::library();
  GPUSHIM_CPU_LIBRARIES
#undef LIBRARY
  return {};
}

void start(const Host& host) noexcept {
  std::call_once(started, [&] {
    the_host = host;
    fail_device_after_fork();
  });
}

unsigned major_version(const char* library) noexcept { return library_named(library).major; }

gpushim_function find(const char* library, const char* function) noexcept {
  std::string_view name = function;
  // No work is ever pending, so a thread's own default stream is no different from the shared one.
  if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name.remove_suffix(5);
  for (const auto rows : library_named(library).table) {
    if (const auto row = std::ranges::find(rows, name, &Row::name); row != rows.end())
      return row->address();
  }
  return nullptr;
}

}  // namespace

const Host& host() { return the_host; }

}  // namespace gpushim::cpu

const gpushim::cpu::Module* gpushim_cpu_module() {
  using namespace gpushim::cpu;
  static constexpr Module module{GPUSHIM_VERSION, start, major_version, find};
  return &module;
}
