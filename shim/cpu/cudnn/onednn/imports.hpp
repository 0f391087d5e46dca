// The functions that a loaded ELF library imports, and changing where those calls go.
#pragma once

#include <string_view>

namespace gpushim::cpu::cudnn::onednn {

struct Import {
  std::string_view name;
  void** slot;        ///< The entry of the library's global offset table.
  bool is_protected;  ///< Whether the system's loader has made the slot read-only.
};

/// Whether `test` holds for each import of the library in which `address` lies. False too if it
/// lies in none. Allocates nothing.
bool all_imports(const void* address, bool (*test)(const Import& import));

/// False if the system does not let the slot be written.
bool redirect(const Import& import, void* function);

}  // namespace gpushim::cpu::cudnn::onednn
