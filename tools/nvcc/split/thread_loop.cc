#include "tools/nvcc/split/thread_loop.hpp"

#include <llvm/IR/InstIterator.h>

#include "tools/nvcc/debug_info.hpp"
#include "tools/nvcc/split/guards.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// Comparing more slots than this would cost more than it gains.
constexpr std::size_t most_compared = 6;
constexpr unsigned compared_at_once = 16;

Function* declare_region(Function& kernel) {
  LLVMContext& context = kernel.getContext();
  Type *pointer = PointerType::getUnqual(context), *word = Type::getInt32Ty(context);
  auto* type =
      FunctionType::get(Type::getVoidTy(context), {pointer, pointer, pointer, word, word}, false);
  Function* region = Function::Create(type, GlobalValue::InternalLinkage,
                                      kernel.getName() + ".region", kernel.getParent());
  region->setUWTableKind(UWTableKind::Default);
  region->addDereferenceableParamAttr(0, sizeof(abi::Block));
  region->addParamAttr(0, Attribute::getWithAlignment(context, Align(alignof(abi::Block))));
  region->addParamAttrs(1, AttrBuilder(context, kernel.getAttributes().getParamAttrs(0)));
  region->addParamAttr(2, Attribute::NoAlias);
  return region;
}

}  // namespace

ThreadLoop::ThreadLoop(Function& kernel, bool keeps_states, bool is_for_vectors)
    : function_(declare_region(kernel)),
      location_(describe_as_generated(*function_, kernel)),
      entry_(new_block("entry")),
      start_(new_block("thread")),
      next_thread_(new_block("next_thread")),
      done_(new_block("done")) {
  IRBuilder<> builder(done_);
  builder.SetCurrentDebugLocation(location_);
  builder.CreateRetVoid();
  builder.SetInsertPoint(next_thread_);
  state_ = builder.CreatePHI(builder.getInt32Ty(), 2);
  is_for_vectors ? make_nested_loops(builder) : make_plain_loop(builder);
  if (!keeps_states) return;
  builder.SetInsertPoint(state_->getNextNode());
  builder.CreateStore(state_,
                      thread_word(builder, function_->getArg(0), offsetof(abi::Block, state),
                                  coordinates_[rank_coordinate]));
}

BasicBlock* ThreadLoop::new_block(const char* name) {
  return BasicBlock::Create(function_->getContext(), name, function_);
}

void ThreadLoop::make_plain_loop(IRBuilderBase& builder) {
  builder.SetInsertPoint(entry_);
  builder.CreateBr(start_);
  builder.SetInsertPoint(start_);
  PHINode* rank = builder.CreatePHI(builder.getInt32Ty(), 2);
  coordinates_ = load_coordinates(builder, function_->getArg(0), rank);
  builder.SetInsertPoint(next_thread_);
  Value* next = builder.CreateAdd(rank, builder.getInt32(1), "", true, true);
  builder.CreateCondBr(builder.CreateICmpULT(next, function_->getArg(4)), start_, done_);
  rank->addIncoming(function_->getArg(3), entry_);
  rank->addIncoming(next, next_thread_);
}

void ThreadLoop::make_nested_loops(IRBuilderBase& builder) {
  function_->addFnAttr(vector_region);
  run_ = new_block("run");
  BasicBlock *rows = new_block("rows"), *row = new_block("row");
  BasicBlock *next_row = new_block("next_row"), *next_run = new_block("next_run");
  outer_blocks_ = {entry_, run_, rows, row, next_row, next_run};
  Value *block = function_->getArg(0), *first = function_->getArg(3), *end = function_->getArg(4);
  Type* word = builder.getInt32Ty();
  const auto add = [&](Value* a, Value* b) { return builder.CreateAdd(a, b, "", true, true); };

  builder.SetInsertPoint(entry_);
  Value* block_width = load_setting(builder, block, abi::Setting::block_size_x);
  builder.CreateBr(run_);

  builder.SetInsertPoint(run_);
  run_start_ = builder.CreatePHI(word, 2);
  builder.CreateBr(rows);

  builder.SetInsertPoint(rows);
  run_end_ = builder.CreatePHI(word, 2);
  builder.CreateBr(row);

  builder.SetInsertPoint(row);
  PHINode* row_start = builder.CreatePHI(word, 2);
  coordinates_ = load_coordinates(builder, block, row_start);
  Value* first_x = coordinates_[0];
  row_length_ =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateNUWSub(block_width, first_x),
                                    builder.CreateNUWSub(run_end_, row_start));
  builder.CreateBr(start_);

  builder.SetInsertPoint(start_);
  PHINode* step = builder.CreatePHI(word, 2);
  coordinates_[0] = add(first_x, step);
  coordinates_[rank_coordinate] = add(row_start, step);

  builder.SetInsertPoint(next_thread_);
  Value* next_step = add(step, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateICmpNE(next_step, row_length_), start_, next_row);
  step->addIncoming(builder.getInt32(0), row);
  step->addIncoming(next_step, next_thread_);

  builder.SetInsertPoint(next_row);
  Value* row_end = add(row_start, row_length_);
  builder.CreateCondBr(builder.CreateICmpULT(row_end, run_end_), row, next_run);
  row_start->addIncoming(run_start_, rows);
  row_start->addIncoming(row_end, next_row);

  builder.SetInsertPoint(next_run);
  builder.CreateCondBr(builder.CreateICmpULT(run_end_, end), run_, done_);
  run_start_->addIncoming(first, entry_);
  run_start_->addIncoming(run_end_, next_run);
}

Value* ThreadLoop::item_address(IRBuilderBase& builder, const Slot& slot, Value* rank) {
  return builder.CreateInBoundsGEP(slot.type,
                                   field_address(builder, function_->getArg(2), slot.offset),
                                   builder.CreateZExt(rank, builder.getInt64Ty(), "", true));
}

Value* ThreadLoop::shifted(IRBuilderBase& builder, Value* value, std::int64_t stride) {
  if (stride == 0) return value;
  Value* x = builder.CreateZExt(coordinates_[0], builder.getInt64Ty(), "", true);
  Value* shift = builder.CreateMul(x, builder.getInt64(static_cast<std::uint64_t>(stride)));
  if (value->getType()->isPointerTy()) return builder.CreatePtrAdd(value, shift);
  return builder.CreateAdd(value, builder.CreateTrunc(shift, value->getType()));
}

Value* ThreadLoop::load(const Slot& slot, Type* type) {
  IRBuilder<> builder(start_);
  builder.SetCurrentDebugLocation(location_);
  Value* item = nullptr;
  if (run_ != nullptr && slot.stride && compared_.size() < most_compared) {
    IRBuilder<> at_run(run_->getTerminator());
    item = at_run.CreateLoad(slot.type, item_address(at_run, slot, run_start_));
    compared_.emplace_back(&slot, item);
  } else {
    item =
        builder.CreateLoad(slot.type, item_address(builder, slot, coordinates_[rank_coordinate]));
  }
  if (type != slot.type) item = builder.CreateTrunc(item, type);
  return shifted(builder, item, slot.stride.value_or(0));
}

void ThreadLoop::store(IRBuilderBase& builder, const Slot& slot, Value* value) {
  Value* item = shifted(builder, value, -slot.stride.value_or(0));
  if (item->getType() != slot.type) item = builder.CreateZExt(item, slot.type);
  builder.CreateStore(item, item_address(builder, slot, coordinates_[rank_coordinate]));
}

void ThreadLoop::leave(IRBuilderBase& builder, Value* state) {
  state_->addIncoming(state, builder.GetInsertBlock());
  builder.CreateBr(next_thread_);
}

void ThreadLoop::find_end_of_run() {
  Value* end = function_->getArg(4);
  if (compared_.empty()) return run_end_->addIncoming(end, run_);
  LLVMContext& context = function_->getContext();
  BasicBlock* compare = BasicBlock::Create(context, "compare", function_);
  BasicBlock* compared = BasicBlock::Create(context, "compared", function_);
  run_->getTerminator()->setSuccessor(0, compare);

  IRBuilder<> builder(compare);
  PHINode* rank = builder.CreatePHI(builder.getInt32Ty(), 2);
  Value* unequal = builder.getIntN(compared_at_once, 0);
  for (const auto& [slot, first_item] : compared_) {
    Value* items = builder.CreateAlignedLoad(FixedVectorType::get(slot->type, compared_at_once),
                                             item_address(builder, *slot, rank), Align(1));
    Value* differ = builder.CreateICmpNE(builder.CreateFreeze(items),
                                         builder.CreateVectorSplat(compared_at_once, first_item));
    unequal = builder.CreateOr(unequal, builder.CreateBitCast(differ, unequal->getType()));
  }
  Value* next = builder.CreateAdd(rank, builder.getInt32(compared_at_once));
  builder.CreateCondBr(
      builder.CreateAnd(builder.CreateIsNull(unequal), builder.CreateICmpULT(next, end)), compare,
      compared);
  rank->addIncoming(run_start_, run_);
  rank->addIncoming(next, compare);

  builder.SetInsertPoint(compared);
  Value* equal = builder.CreateBinaryIntrinsic(Intrinsic::cttz, unequal, builder.getFalse());
  Value* stop = builder.CreateAdd(rank, builder.CreateZExt(equal, rank->getType()));
  run_end_->addIncoming(builder.CreateBinaryIntrinsic(Intrinsic::umin, stop, end), compared);
  builder.CreateBr(run_end_->getParent());
}

/// Between two waits CUDA orders nothing that different threads do, so the vectoriser need prove
/// nothing.
void ThreadLoop::describe_loop() {
  LLVMContext& context = function_->getContext();
  const auto hint = [&](const char* name, Metadata* value) {
    return MDNode::get(context, {MDString::get(context, name), value});
  };
  Metadata* one = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), 1));
  SmallVector<Metadata*> hints{nullptr, hint("llvm.loop.interleave.count", one)};
  if (run_ == nullptr) {
    hints.push_back(hint("llvm.loop.vectorize.width", one));
  } else {
    MDNode* group = MDNode::getDistinct(context, {});
    for (Instruction& instruction : instructions(*function_)) {
      if (isa<LoadInst, StoreInst>(instruction))
        instruction.setMetadata(LLVMContext::MD_access_group, group);
    }
    hints.push_back(hint("llvm.loop.parallel_accesses", group));
  }
  MDNode* loop = MDNode::getDistinct(context, hints);
  loop->replaceOperandWith(0, loop);
  next_thread_->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

void ThreadLoop::finish() {
  IRBuilder<> at_start(entry_->getTerminator());
  fill_placeholders(*function_, at_start, function_->getArg(0), coordinates_);
  if (run_ != nullptr) find_end_of_run();
  // With states, the threads on both sides of a guard have work, and whole vectors are faster.
  if (run_ != nullptr && state_->use_empty()) {
    hoist_guards(cast<PHINode>(start_->front()), *cast<Instruction>(row_length_),
                 [&](const BasicBlock* block) { return !is_contained(outer_blocks_, block); });
  }
  describe_loop();
  // No thread gets that far if each stops the kernel.
  if (state_->getNumIncomingValues() == 0) {
    state_->replaceAllUsesWith(PoisonValue::get(state_->getType()));
    state_->eraseFromParent();
  }
}

}  // namespace gpushim::nvcc
