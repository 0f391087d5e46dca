#include "tools/nvcc/split/frame.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "tools/nvcc/split/block_fields.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// Tells which values can be computed again, by how long the longest chain of work for each is.
class Recomputation {
 public:
  explicit Recomputation(const Strides& strides) : strides_(strides) {}

  bool is_possible(const Instruction& value) { return depth_of(&value) <= most_depth; }

 private:
  static constexpr unsigned most_depth = 14, impossible = most_depth + 1;

  [[nodiscard]] bool is_cheap_and_pure(const Instruction& instruction) const {
    if (placeholder_of(&instruction)) return true;
    if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
      const Value* object = getUnderlyingObject(load->getPointerOperand());
      const auto* global = dyn_cast<GlobalVariable>(object);
      const bool is_constant =
          isa<Argument>(object) || (global != nullptr && global->isConstant()) ||
          (placeholder_of(object) && load->hasMetadata(LLVMContext::MD_invariant_load));
      return is_constant && load->isSimple() && strides_.of(load) == 0;
    }
    if (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv)
      return isa<Constant>(instruction.getOperand(1)) || strides_.of(&instruction) == 0;
    return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
               FreezeInst, MinMaxIntrinsic>(instruction);
  }

  unsigned depth_of(const Value* value) {
    const auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr) return 0;
    if (const auto known = depths_.find(instruction); known != depths_.end()) return known->second;
    unsigned depth = is_cheap_and_pure(*instruction) ? 0 : impossible;
    for (const Value* operand : instruction->operands()) {
      if (depth < impossible) depth = std::max(depth, depth_of(operand));
    }
    // A block's own values are computed once for all its threads.
    const bool is_free = strides_.of(instruction) == 0 || isa<CastInst, FreezeInst>(instruction);
    return depths_[instruction] = std::min(depth + (is_free ? 0 : 1), impossible);
  }

  const Strides& strides_;
  DenseMap<const Instruction*, unsigned> depths_;
};

}  // namespace

Frame::Frame(Function& kernel, ArrayRef<BasicBlock*> resumes) {
  live_[&kernel.getEntryBlock()];
  if (!resumes.empty()) move_local_variables(kernel);
  strides_ = std::make_unique<Strides>(kernel);
  if (resumes.empty()) return;
  for (const BasicBlock* resume : resumes) live_[resume];
  for (Instruction& value : instructions(kernel)) find_live_places(value);

  Recomputation recomputation(*strides_);
  const DataLayout& layout = kernel.getDataLayout();
  for (const BasicBlock* resume : resumes) {
    for (const Instruction* value : live_at(resume)) {
      if (slots_.contains(value) || recomputation.is_possible(*value)) continue;
      Type* type = value->getType();
      const bool is_comparable =
          type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
      if (type->isIntegerTy())
        type = Type::getIntNTy(type->getContext(),
                               static_cast<unsigned>(layout.getTypeAllocSizeInBits(type)));
      slots_[value] = {reserve(layout.getTypeAllocSize(type), layout.getABITypeAlign(type)), type,
                       is_comparable ? strides_->of(value) : std::nullopt};
    }
  }
}

std::uint64_t Frame::reserve(std::uint64_t item_size, Align alignment) {
  constexpr Align cache_line = Align::Constant<64>();
  const std::uint64_t offset = alignTo(size_, std::max(alignment, cache_line));
  size_ = offset + item_size * abi::thread_slots;
  return offset;
}

void Frame::move_local_variables(Function& kernel) {
  std::vector<AllocaInst*> variables;
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    if (instruction.isLifetimeStartOrEnd()) {
      instruction.eraseFromParent();
    } else if (auto* variable = dyn_cast<AllocaInst>(&instruction)) {
      variables.push_back(variable);
    }
  }
  for (AllocaInst* variable : variables) {
    IRBuilder<> builder(variable);
    const std::uint64_t size =
        alignTo(variable->getAllocationSize(kernel.getDataLayout()).value_or(TypeSize::getZero()),
                variable->getAlign());
    // Not by way of the region's parameter, which is promised to reach only the slots.
    Value* frame = load_pointer(builder, call(builder, Placeholder::running_block),
                                offsetof(abi::Block, frame));
    Value* rank = call(builder, Placeholder::coordinate, builder.getInt32(rank_coordinate));
    variable->replaceAllUsesWith(builder.CreateInBoundsGEP(
        ArrayType::get(builder.getInt8Ty(), size),
        field_address(builder, frame, reserve(size, variable->getAlign())),
        builder.CreateZExt(rank, builder.getInt64Ty())));
    variable->eraseFromParent();
  }
}

/// Walks back from each use to the definition.
void Frame::find_live_places(Instruction& value) {
  SmallVector<const BasicBlock*> pending;
  for (const Use& use : value.uses()) {
    const auto* phi = dyn_cast<PHINode>(use.getUser());
    pending.push_back(phi != nullptr ? phi->getIncomingBlock(use)
                                     : cast<Instruction>(use.getUser())->getParent());
  }
  SmallPtrSet<const BasicBlock*, 16> seen{value.getParent()};
  while (!pending.empty()) {
    const BasicBlock* block = pending.pop_back_val();
    if (!seen.insert(block).second) continue;
    if (const auto resume = live_.find(block); resume != live_.end()) resume->second.insert(&value);
    append_range(pending, predecessors(block));
  }
}

}  // namespace gpushim::nvcc
