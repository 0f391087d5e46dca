// Reads the text of an `asm` statement.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shim/cpu/kernels/device/instructions.hpp"

namespace gpushim::nvcc {

namespace ptx = cpu::kernels::ptx;

/// `label: @guard mnemonic operands;`, where any part may be missing.
struct PtxStatement {
  std::string label, guard;
  std::string mnemonic;               ///< Such as `add.sat.s32`. A declaration's is `.reg`.
  std::vector<std::string> operands;  ///< Without spaces.
};

std::vector<PtxStatement> ptx_statements(llvm::StringRef text);

/// What a mnemonic's suffixes say.
struct PtxForm {
  std::uint64_t modifiers = 0;
  ptx::Type type = ptx::Type::none, source = ptx::Type::none;
  bool is_shared = false;
  bool is_ordered = false;  ///< A load or store that other threads are meant to see at once.
};

/// None if a suffix is not a type, not idle, and not one of the words of `understood`.
std::optional<PtxForm> ptx_form(llvm::StringRef mnemonic, llvm::StringRef understood);

/// The bits of a literal number, for an instruction whose operands have the type.
std::optional<std::uint64_t> ptx_literal(llvm::StringRef text, ptx::Type type);

}  // namespace gpushim::nvcc
