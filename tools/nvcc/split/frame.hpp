// What a kernel's threads keep while they wait.
//
// A value that is needed after a wait is computed again if it follows cheaply from the arguments
// and the thread's place. Any other has a slot: an array in the frame, with an item for each
// thread.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

#include <cstdint>
#include <memory>

#include "tools/nvcc/split/strides.hpp"

namespace gpushim::nvcc {

struct Slot {
  std::uint64_t offset;
  llvm::Type* type;  ///< Of an item.
  /// If set, the item is the value less `stride * threadIdx.x`, which neighbours probably share.
  Strides::Stride stride;
};

class Frame {
 public:
  /// `resumes` are the blocks that follow the waits. Moves the kernel's local variables here.
  Frame(llvm::Function& kernel, llvm::ArrayRef<llvm::BasicBlock*> resumes);

  [[nodiscard]] const Strides& strides() const { return *strides_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// The values that are needed from the start of one of `resumes` on.
  [[nodiscard]] const llvm::SetVector<llvm::Instruction*>& live_at(
      const llvm::BasicBlock* resume) const {
    return live_.find(resume)->second;
  }

  /// Null for a value that is computed again.
  [[nodiscard]] const Slot* slot_of(const llvm::Instruction* value) const {
    const auto known = slots_.find(value);
    return known == slots_.end() ? nullptr : &known->second;
  }

 private:
  std::uint64_t reserve(std::uint64_t item_size, llvm::Align alignment);
  void move_local_variables(llvm::Function& kernel);
  void find_live_places(llvm::Instruction& value);

  std::uint64_t size_ = 0;
  std::unique_ptr<Strides> strides_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::SetVector<llvm::Instruction*>> live_;
  llvm::DenseMap<const llvm::Instruction*, Slot> slots_;
};

}  // namespace gpushim::nvcc
