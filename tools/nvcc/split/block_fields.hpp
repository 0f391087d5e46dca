// IR that reads the back end's `abi::Block`.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstddef>

#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {

llvm::Value* field_address(llvm::IRBuilderBase& builder, llvm::Value* record, std::size_t offset);

/// For a pointer that stays the same while a block runs.
llvm::Value* load_pointer(llvm::IRBuilderBase& builder, llvm::Value* record, std::size_t offset);

/// The address of a thread's item in one of the block's arrays.
llvm::Value* thread_word(llvm::IRBuilderBase& builder, llvm::Value* block, std::size_t array,
                         llvm::Value* rank);

/// A thread's x, y, z and rank.
using Coordinates = std::array<llvm::Value*, 4>;
Coordinates load_coordinates(llvm::IRBuilderBase& builder, llvm::Value* block, llvm::Value* rank);

llvm::Value* load_setting(llvm::IRBuilderBase& builder, llvm::Value* block, abi::Setting which);

/// Calls the member of `abi::Services` at `offset`, with the block before the arguments.
llvm::CallInst* call_service(llvm::IRBuilderBase& builder, llvm::Value* block, std::size_t offset,
                             llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

/// Replaces all the function's placeholders but its waits. What is the same for the whole block is
/// loaded where `at_start` points.
void fill_placeholders(llvm::Function& function, llvm::IRBuilderBase& at_start, llvm::Value* block,
                       const Coordinates& coordinates);

}  // namespace gpushim::nvcc
