// Linux only: a module's name, as dl_iterate_phdr gives it.
#pragma once

#include <link.h>

#include <string_view>

namespace gpushim::loader::os {

/// ThreadSanitizer cannot see ld.so's lock. It excuses a module's name but not the terminator, so
/// it would report strlen as a race, in a host's own runs too. `volatile` keeps this a plain loop.
[[gnu::no_sanitize_thread]] inline std::string_view module_name(const dl_phdr_info& module) {
  const volatile char* name = module.dlpi_name;
  std::size_t length = 0;
  while (name != nullptr && name[length] != '\0') ++length;
  return {module.dlpi_name, length};
}

}  // namespace gpushim::loader::os
