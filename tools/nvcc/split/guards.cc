#include "tools/nvcc/split/guards.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <optional>

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// Each one doubles the code.
constexpr unsigned most_guards = 2, most_depth = 8;

/// A value along a row: it stays as it is for the first thread, or rises by 1 with each thread.
struct Course {
  Value* first;
  bool rises;
};

class Row {
 public:
  Row(PHINode& step, Instruction& count, function_ref<bool(const BasicBlock*)> is_per_thread)
      : step_(step),
        is_per_thread_(is_per_thread),
        builder_(count.getParent()->getTerminator()),
        count_(&count) {}

  [[nodiscard]] Value* count() const { return count_; }

  /// The comparison's outcome for the whole row, or null. What this leaves unused is removed later.
  Value* settle(const ICmpInst& guard) {
    Value* const count_before = count_;
    auto left = course_of(guard.getOperand(0), 0), right = course_of(guard.getOperand(1), 0);
    if (!left || !right || left->rises == right->rises) {
      count_ = count_before;
      return nullptr;
    }
    const auto predicate = left->rises ? guard.getPredicate() : guard.getSwappedPredicate();
    if (!left->rises) std::swap(left, right);
    Value *rising = builder_.CreateFreeze(left->first),
          *bound = builder_.CreateFreeze(right->first);
    const bool changes_at_bound = ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate);
    if (changes_at_bound || guard.isEquality()) end_before(rising, bound);
    if (!changes_at_bound)
      end_before(rising, builder_.CreateAdd(bound, ConstantInt::get(bound->getType(), 1)));
    end_before_wrap(rising, guard.isSigned());
    return builder_.CreateICmp(predicate, rising, bound);
  }

 private:
  /// Ends the row before a later thread's value would be `limit`.
  void end_before(Value* first, Value* limit) {
    Type* wide = builder_.getInt64Ty();
    Value* last =
        builder_.CreateSub(builder_.CreateSub(limit, first), ConstantInt::get(first->getType(), 1));
    Value* old_last =
        builder_.CreateZExt(builder_.CreateNUWSub(count_, builder_.getInt32(1)), wide);
    last =
        builder_.CreateBinaryIntrinsic(Intrinsic::umin, builder_.CreateZExt(last, wide), old_last);
    count_ =
        builder_.CreateNUWAdd(builder_.CreateTrunc(last, count_->getType()), builder_.getInt32(1));
  }

  void end_before_wrap(Value* first, bool is_signed) {
    const unsigned width = first->getType()->getIntegerBitWidth();
    end_before(first, builder_.getInt(is_signed ? APInt::getSignedMinValue(width)
                                                : APInt::getZero(width)));
  }

  std::optional<Course> course_of(Value* value, unsigned depth) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (value == &step_) return Course{builder_.getInt32(0), true};
    if (instruction == nullptr || !is_per_thread_(instruction->getParent()))
      return Course{value, false};
    const auto* load = dyn_cast<LoadInst>(instruction);
    const bool reads_argument =
        load != nullptr &&
        isa<Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets()) &&
        cast<Argument>(getUnderlyingObject(load->getPointerOperand()))->onlyReadsMemory();
    const bool is_pure =
        isa<BinaryOperator, CastInst, GetElementPtrInst, ICmpInst, SelectInst>(instruction) &&
        isSafeToSpeculativelyExecute(instruction);
    if (depth > most_depth || (!reads_argument && !is_pure)) return std::nullopt;

    SmallVector<Value*, 2> operands;
    unsigned rising = 0;
    for (Value* operand : instruction->operands()) {
      const auto course = course_of(operand, depth + 1);
      if (!course) return std::nullopt;
      operands.push_back(course->first);
      rising += course->rises ? 1 : 0;
    }
    const bool is_extension = isa<SExtInst, ZExtInst>(instruction);
    const bool keeps_rising =
        is_extension || isa<TruncInst>(instruction) || instruction->getOpcode() == Instruction::Add;
    if (rising > (keeps_rising ? 1 : 0) || instruction->getType()->getScalarSizeInBits() > 64)
      return std::nullopt;
    if (rising == 1 && is_extension)
      end_before_wrap(builder_.CreateFreeze(operands[0]), isa<SExtInst>(instruction));

    // The first thread may never have got to it, so nothing may be assumed of it.
    Instruction* first = instruction->clone();
    for (const auto [index, operand] : enumerate(operands))
      first->setOperand(static_cast<unsigned>(index), operand);
    first->dropUBImplyingAttrsAndMetadata();
    if (!isa<GetElementPtrInst>(first)) first->dropPoisonGeneratingAnnotations();
    return Course{builder_.Insert(first), rising == 1};
  }

  PHINode& step_;
  function_ref<bool(const BasicBlock*)> is_per_thread_;
  IRBuilder<> builder_;
  Value* count_;
};

}  // namespace

void hoist_guards(PHINode& step, Instruction& count,
                  function_ref<bool(const BasicBlock*)> is_per_thread) {
  const auto old_uses = to_vector(make_pointer_range(count.uses()));
  std::vector<ICmpInst*> guards;
  for (Instruction& instruction : instructions(*step.getFunction())) {
    auto* guard = dyn_cast<ICmpInst>(&instruction);
    if (guard != nullptr && is_per_thread(guard->getParent()) &&
        guard->getOperand(0)->getType()->isIntegerTy() && !is_contained(guard->operands(), &count))
      guards.push_back(guard);
  }
  Row row(step, count, is_per_thread);
  unsigned hoisted = 0;
  for (ICmpInst* guard : guards) {
    Value* outcome = hoisted < most_guards ? row.settle(*guard) : nullptr;
    if (outcome == nullptr) continue;
    guard->replaceAllUsesWith(outcome);
    ++hoisted;
  }
  for (Use* use : old_uses) use->set(row.count());
}

}  // namespace gpushim::nvcc
