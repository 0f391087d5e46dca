#include "tools/nvcc/split/strides.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/Support/CheckedArithmetic.h>

#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;
using Stride = Strides::Stride;

/// A pattern counts if it holds for runs of so many threads: `threadIdx.x / 32` has the stride 0,
/// and `threadIdx.x % 32` has 1.
constexpr std::int64_t shortest_run = 16;

Stride sum(Stride a, Stride b) { return a && b ? checkedAdd(*a, *b) : std::nullopt; }
Stride product(Stride a, std::int64_t factor) { return a ? checkedMul(*a, factor) : std::nullopt; }

bool is_small_beside(std::int64_t stride, std::int64_t period) {
  return stride > 0 && stride <= period / shortest_run;
}

Stride quotient(std::int64_t stride, std::int64_t divisor) {
  if (divisor > 0 && stride % divisor == 0) return stride / divisor;
  return is_small_beside(stride, divisor) ? Stride(0) : std::nullopt;
}

}  // namespace

Strides::Strides(Function& function) : dominators_(function) {
  // A loop's values start from what enters it, and can then only lose their strides.
  const ReversePostOrderTraversal<Function*> blocks(&function);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const BasicBlock* block : blocks) {
      for (const Instruction& instruction : *block) {
        const Stride stride = work_out(instruction);
        const auto [place, is_new] = known_.try_emplace(&instruction, stride);
        const bool is_lost = place->second && place->second != stride;
        if (is_lost) place->second.reset();
        has_changed |= is_new || is_lost;
      }
    }
  }
}

Stride Strides::of(const Value* value) const {
  return isa<Instruction>(value) ? known_.lookup(value) : 0;
}

Stride Strides::of_phi(const PHINode& phi) const {
  const BasicBlock* block = phi.getParent();
  const bool starts_loop = any_of(
      phi.blocks(), [&](const BasicBlock* from) { return dominators_.dominates(block, from); });
  const Instruction* fork = dominators_.getNode(block)->getIDom()->getBlock()->getTerminator();
  if (!starts_loop && fork->getNumSuccessors() > 1 && of(fork->getOperand(0)) != 0)
    return std::nullopt;
  std::optional<Stride> common;
  for (const Value* value : phi.incoming_values()) {
    if (isa<UndefValue>(value) || (isa<Instruction>(value) && !known_.contains(value))) continue;
    if (common && *common != of(value)) return std::nullopt;
    common = of(value);
  }
  return common.value_or(0);
}

Stride Strides::of_arithmetic(const BinaryOperator& operation) const {
  const Stride left = of(operation.getOperand(0)), right = of(operation.getOperand(1));
  const auto opcode = operation.getOpcode();
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&operation);
  if (left == 0 && right == 0) return 0;
  if (opcode == Instruction::Add || (disjoint != nullptr && disjoint->isDisjoint()))
    return sum(left, right);
  if (opcode == Instruction::Sub) return sum(left, product(right, -1));

  const auto* constant = dyn_cast<ConstantInt>(operation.getOperand(1));
  if (!left || constant == nullptr || constant->getBitWidth() > 64) return std::nullopt;
  const std::int64_t number = constant->getSExtValue();
  const std::int64_t power = std::int64_t{1}
                             << std::min<std::uint64_t>(constant->getZExtValue(), 62);
  switch (opcode) {
    case Instruction::Mul: return product(left, number);
    case Instruction::Shl: return product(left, power);
    case Instruction::AShr:
    case Instruction::LShr: return quotient(*left, power);
    case Instruction::SDiv:
    case Instruction::UDiv: return quotient(*left, number);
    case Instruction::SRem:
    case Instruction::URem: return is_small_beside(*left, number) ? left : std::nullopt;
    case Instruction::And: {
      // The bits that change within a run are either all kept or all cleared.
      const Stride changing = product(left, shortest_run - 1);
      if (!changing || *left < 0) return std::nullopt;
      if ((number & *changing) == *changing) return left;
      return (number & *changing) == 0 ? Stride(0) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

Stride Strides::of_address(const GetElementPtrInst& address) const {
  SmallMapVector<Value*, APInt, 4> indices;
  APInt offset(64, 0);
  if (!address.collectOffset(address.getDataLayout(), 64, indices, offset)) return std::nullopt;
  Stride stride = of(address.getPointerOperand());
  for (const auto& [index, scale] : indices)
    stride = sum(stride, product(of(index), scale.getSExtValue()));
  return stride;
}

Stride Strides::work_out(const Instruction& instruction) const {
  if (const auto placeholder = placeholder_of(&instruction)) {
    if (placeholder != Placeholder::coordinate) return 0;
    return is_contained({0U, rank_coordinate}, constant_argument(&instruction)) ? 1 : 0;
  }
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return of_phi(*phi);
  if (const auto* operation = dyn_cast<BinaryOperator>(&instruction))
    return of_arithmetic(*operation);
  if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction)) return of_address(*address);
  if (isa<SExtInst, ZExtInst, TruncInst, PtrToIntInst, IntToPtrInst, FreezeInst>(instruction))
    return of(instruction.getOperand(0));
  if (const auto* choice = dyn_cast<SelectInst>(&instruction);
      choice != nullptr && of(choice->getCondition()) == 0)
    return of(choice->getTrueValue()) == of(choice->getFalseValue()) ? of(choice->getTrueValue())
                                                                     : std::nullopt;
  if (isa<AllocaInst>(instruction) || instruction.mayHaveSideEffects()) return std::nullopt;
  return all_of(instruction.operands(), [&](const Value* operand) { return of(operand) == 0; })
             ? Stride(0)
             : std::nullopt;
}

}  // namespace gpushim::nvcc
