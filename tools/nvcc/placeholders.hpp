// The functions without a definition that stand for a thread's place and its waits, from
// retargeting until the kernels are split. shim/cpu/kernels/device/thread.hpp declares them for
// C++.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>
#include <string>

#include "shim/cpu/kernels/abi.hpp"

namespace gpushim::nvcc {

namespace abi = cpu::kernels;

enum class Placeholder : std::uint8_t { coordinate, setting, running_block, shared, wait, stop };

inline constexpr unsigned shared_address_space = 3;

/// Marks a function that was a kernel.
inline constexpr const char* kernel_attribute = "gpushim-kernel";

/// The argument of `Placeholder::coordinate` that asks for a thread's rank.
inline constexpr auto rank_coordinate = static_cast<unsigned>(abi::Coordinate::rank);

/// Declares them all, and tells the optimiser what it may do with them.
void declare_placeholders(llvm::Module& module);

llvm::CallInst* call(llvm::IRBuilderBase& builder, Placeholder which,
                     llvm::ArrayRef<llvm::Value*> arguments = {});

/// Which one the value calls, if any.
std::optional<Placeholder> placeholder_of(const llvm::Value* value);

bool is_wait(const llvm::Instruction& instruction);
bool is_wait_for(const llvm::Instruction& instruction, abi::Wait reason);
void wait(llvm::IRBuilderBase& builder, abi::Wait reason);

/// Ends the launch when it is reached.
void stop(llvm::IRBuilderBase& builder, abi::Stop kind, const std::string& why);

/// The first argument of a call, which must be a constant.
unsigned constant_argument(const llvm::Value* call);

/// Marks the declarations that stand for `__shared__` variables. Its value is `common` for one
/// that other files may have too, and otherwise `local`.
inline constexpr const char* shared_attribute = "gpushim-shared";
bool is_shared_variable(const llvm::Value* value);

}  // namespace gpushim::nvcc
