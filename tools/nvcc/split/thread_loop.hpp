// The loops of a region, around the code of one thread:
//
//   for each run of threads whose compared slots are equal      (usually one)
//     for each row of the block in that run                     (y and z are fixed)
//       for each x in that row                                  (this one is vectorised)
//
// A region that is not to be vectorised has one plain loop instead.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "tools/nvcc/split/block_fields.hpp"
#include "tools/nvcc/split/frame.hpp"

namespace gpushim::nvcc {

class ThreadLoop {
 public:
  /// Makes a function of the type `abi::Region`. The two ends of the innermost loop are not joined.
  ThreadLoop(llvm::Function& kernel, bool keeps_states, bool is_for_vectors);

  [[nodiscard]] llvm::Function& function() const { return *function_; }
  [[nodiscard]] llvm::Value* arguments() const { return function_->getArg(1); }

  /// Where a thread starts. It has no terminator yet.
  [[nodiscard]] llvm::BasicBlock* start() const { return start_; }

  /// Loads a thread's value in `start()`.
  llvm::Value* load(const Slot& slot, llvm::Type* type);
  void store(llvm::IRBuilderBase& builder, const Slot& slot, llvm::Value* value);

  /// Ends the thread's turn, with the state in which it waits.
  void leave(llvm::IRBuilderBase& builder, llvm::Value* state);

  /// Once the thread's code is in place.
  void finish();

 private:
  llvm::Value* item_address(llvm::IRBuilderBase& builder, const Slot& slot, llvm::Value* rank);
  llvm::Value* shifted(llvm::IRBuilderBase& builder, llvm::Value* value, std::int64_t stride);
  void make_plain_loop(llvm::IRBuilderBase& builder);
  void make_nested_loops(llvm::IRBuilderBase& builder);
  llvm::BasicBlock* new_block(const char* name);
  void find_end_of_run();
  void describe_loop();

  llvm::Function* function_;
  llvm::DebugLoc location_;
  llvm::BasicBlock *entry_, *start_, *next_thread_, *done_;
  llvm::PHINode* state_ = nullptr;
  // Null in a plain loop.
  llvm::BasicBlock* run_ = nullptr;
  llvm::PHINode *run_start_ = nullptr, *run_end_ = nullptr;
  llvm::Value* row_length_ = nullptr;
  std::vector<llvm::BasicBlock*> outer_blocks_;
  Coordinates coordinates_{};
  std::vector<std::pair<const Slot*, llvm::Value*>> compared_;  ///< With the run's first item.
};

/// Marks a region that is to be vectorised.
inline constexpr const char* vector_region = "gpushim-vectors";

/// Marks a load or store that the next thread's may depend on.
inline constexpr const char* ordered_access = "gpushim.ordered";

}  // namespace gpushim::nvcc
