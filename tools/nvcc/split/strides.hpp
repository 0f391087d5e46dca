// Guesses how each value changes from a thread to its neighbour along x.
//
// A wrong guess only costs time. It decides where loops are cut, and which saved values a region
// compares between threads; nothing is taken as equal that has not been compared.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <cstdint>
#include <optional>

namespace gpushim::nvcc {

class Strides {
 public:
  /// 0 for a value that neighbours share, 1 for `threadIdx.x`, 4 for `&floats[threadIdx.x]`. None
  /// if there is no such number.
  using Stride = std::optional<std::int64_t>;

  explicit Strides(llvm::Function& function);

  [[nodiscard]] Stride of(const llvm::Value* value) const;

 private:
  [[nodiscard]] Stride of_phi(const llvm::PHINode& phi) const;
  [[nodiscard]] Stride of_arithmetic(const llvm::BinaryOperator& operation) const;
  [[nodiscard]] Stride of_address(const llvm::GetElementPtrInst& address) const;
  [[nodiscard]] Stride work_out(const llvm::Instruction& instruction) const;

  llvm::DominatorTree dominators_;
  llvm::DenseMap<const llvm::Value*, Stride> known_;
};

}  // namespace gpushim::nvcc
