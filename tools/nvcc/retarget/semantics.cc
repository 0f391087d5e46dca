#include "tools/nvcc/retarget/semantics.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>

#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// A GPU gives the nearest integer that 32 or 64 bits can hold.
Value* saturating_cast(IRBuilder<>& builder, Instruction& cast) {
  Type* type = cast.getType();
  Type* wide = type->getWithNewBitWidth(std::max(type->getScalarSizeInBits(), 32U));
  const auto intrinsic = isa<FPToSIInst>(cast) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
  return builder.CreateTrunc(builder.CreateIntrinsic(wide, intrinsic, {cast.getOperand(0)}), type);
}

/// On a GPU no division traps. What one by 0 gives is not specified.
Value* division_without_trap(IRBuilder<>& builder, BinaryOperator& division) {
  Value *dividend = division.getOperand(0), *divisor = builder.CreateFreeze(division.getOperand(1));
  Type* type = division.getType();
  const auto opcode = division.getOpcode();
  Value* traps = builder.CreateIsNull(divisor);
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    dividend = builder.CreateFreeze(dividend);
    Constant* lowest =
        ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps, builder.CreateAnd(builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)),
                                 builder.CreateICmpEQ(dividend, lowest)));
  }
  return builder.CreateBinOp(opcode, dividend,
                             builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

/// A GPU shifts all bits out where a processor takes the count modulo the width.
Value* shift_without_wrap(IRBuilder<>& builder, BinaryOperator& shift) {
  Value *value = shift.getOperand(0), *count = shift.getOperand(1);
  Type* type = shift.getType();
  Constant* most = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  if (shift.getOpcode() == Instruction::AShr)
    return builder.CreateAShr(value, builder.CreateBinaryIntrinsic(Intrinsic::umin, count, most));
  return builder.CreateSelect(builder.CreateICmpUGT(count, most), Constant::getNullValue(type),
                              builder.CreateBinOp(shift.getOpcode(), value, count));
}

/// A pointer into shared memory's own address space is an offset, as 32-bit PTX operands need.
/// Pointers into the other spaces are ordinary addresses.
Value* change_of_address_space(IRBuilder<>& builder, Value* pointer, Type* type) {
  Value* address = builder.CreatePtrToInt(pointer, builder.getInt64Ty());
  if (pointer->getType()->getPointerAddressSpace() == shared_address_space)
    return builder.CreatePtrAdd(call(builder, Placeholder::shared), address);
  if (type->getPointerAddressSpace() == shared_address_space) {
    address = builder.CreateSub(
        address, builder.CreatePtrToInt(call(builder, Placeholder::shared), builder.getInt64Ty()));
  }
  return builder.CreateIntToPtr(address, type);
}

/// `atomicAdd_block` and its kin, such as `llvm.nvvm.atomic.add.gen.f.cta`.
Value* scoped_atomic(IRBuilder<>& builder, CallInst& site, StringRef operation) {
  Value *address = site.getArgOperand(0), *value = site.getArgOperand(1);
  constexpr auto order = AtomicOrdering::SequentiallyConsistent;
  if (operation == "cas")
    return builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(address, value, site.getArgOperand(2), {}, order, order), 0);
  using Op = AtomicRMWInst;
  const auto known = StringSwitch<std::optional<Op::BinOp>>(operation)
                         .Case("add", value->getType()->isIntegerTy() ? Op::Add : Op::FAdd)
                         .Case("exch", Op::Xchg)
                         .Case("inc", Op::UIncWrap)
                         .Case("dec", Op::UDecWrap)
                         .Case("and", Op::And)
                         .Case("or", Op::Or)
                         .Case("xor", Op::Xor)
                         .Default(std::nullopt);
  return known ? builder.CreateAtomicRMW(*known, address, value, {}, order) : nullptr;
}

/// Null if the instruction can stay.
Value* replacement_for(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  if (isa<FPToSIInst, FPToUIInst>(instruction)) return saturating_cast(builder, instruction);
  if (auto* binary = dyn_cast<BinaryOperator>(&instruction)) {
    const auto* constant = dyn_cast<ConstantInt>(binary->getOperand(1));
    if (binary->isIntDivRem() && (constant == nullptr || constant->isZero()))
      return division_without_trap(builder, *binary);
    if (binary->isShift() && (constant == nullptr || constant->uge(constant->getBitWidth())))
      return shift_without_wrap(builder, *binary);
  }
  if (isa<AddrSpaceCastInst>(instruction))
    return change_of_address_space(builder, instruction.getOperand(0), instruction.getType());
  if (auto* site = dyn_cast<CallInst>(&instruction);
      site != nullptr && site->getCalledFunction() != nullptr) {
    if (StringRef name = site->getCalledFunction()->getName();
        name.consume_front("llvm.nvvm.atomic."))
      return scoped_atomic(builder, *site, name.split('.').first);
  }
  return nullptr;
}

}  // namespace

void keep_gpu_semantics(Function& function) {
  // `__ldg` casts its pointer only to say how the load is to be done.
  for (Instruction& instruction : instructions(function)) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (auto* cast =
            load != nullptr ? dyn_cast<AddrSpaceCastInst>(load->getPointerOperand()) : nullptr;
        cast != nullptr && cast->getSrcAddressSpace() == 0)
      load->setOperand(LoadInst::getPointerOperandIndex(), cast->getPointerOperand());
    if (getAtomicSyncScopeID(&instruction)) setAtomicSyncScopeID(&instruction, SyncScope::System);
  }
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (Value* replacement = replacement_for(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

}  // namespace gpushim::nvcc
