#include "tools/nvcc/split/regions.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "tools/nvcc/split/order.hpp"
#include "tools/nvcc/split/shared_memory.hpp"
#include "tools/nvcc/split/thread_loop.hpp"
#include "tools/nvcc/split/vector_choice.hpp"
#include "tools/nvcc/split/waits.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// The kernel's blocks, each of which has at most one wait, just before a branch to its "resume".
class Sites {
 public:
  explicit Sites(Function& kernel) {
    std::vector<Instruction*> waits;
    for (BasicBlock* block : in_order_of_code(kernel)) {
      for (Instruction& instruction : *block) {
        if (is_wait(instruction)) waits.push_back(&instruction);
      }
    }
    for (Instruction* wait : waits) {
      BasicBlock* block = wait->getParent();
      BasicBlock* resume = block->splitBasicBlock(wait->getNextNode());
      if (!is_wait_for(*wait, abi::Wait::exited)) resumes_.push_back(resume);
      numbers_[block] =
          is_wait_for(*wait, abi::Wait::exited) ? 0 : static_cast<unsigned>(resumes_.size());
    }
  }

  [[nodiscard]] ArrayRef<BasicBlock*> resumes() const { return resumes_; }

  /// The site at which the block ends, if it does; 0 if the thread exits there.
  [[nodiscard]] std::optional<unsigned> at_end_of(const BasicBlock* block) const {
    if (isa<ReturnInst>(block->getTerminator())) return 0;
    const auto known = numbers_.find(block);
    return known == numbers_.end() ? std::nullopt : std::optional(known->second);
  }

  /// The blocks of the region that starts there.
  [[nodiscard]] SetVector<BasicBlock*> blocks_from(BasicBlock* first) const {
    SetVector<BasicBlock*> blocks;
    blocks.insert(first);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (!at_end_of(blocks[i])) blocks.insert_range(successors(blocks[i]));
    }
    return blocks;
  }

 private:
  std::vector<BasicBlock*> resumes_;
  DenseMap<const BasicBlock*, unsigned> numbers_;
};

class RegionBuilder {
 public:
  RegionBuilder(Function& kernel, const Sites& sites, const Frame& frame,
                SetVector<BasicBlock*> blocks, bool is_for_vectors)
      : sites_(sites),
        frame_(frame),
        blocks_(std::move(blocks)),
        loop_(kernel, !sites.resumes().empty(), is_for_vectors) {
    copies_[kernel.getArg(0)] = loop_.arguments();
  }

  Function* build() {
    for (BasicBlock* block : blocks_)
      copies_[block] = CloneBasicBlock(block, copies_, "", &loop_.function());
    for (BasicBlock* block : blocks_) {
      drop_ways_in_from_other_regions(*block);
      if (const auto site = sites_.at_end_of(block)) end_turn(*block, *site);
    }
    connect_values();
    for (Instruction& instruction : make_early_inc_range(*copy_of(blocks_.front()))) {
      if (isa<AllocaInst>(instruction))
        instruction.moveBefore(loop_.function().getEntryBlock().begin());
    }
    loop_.finish();
    adopt_debug_locations();
    return &loop_.function();
  }

 private:
  BasicBlock* copy_of(const BasicBlock* block) { return cast<BasicBlock>(copies_[block]); }

  void drop_ways_in_from_other_regions(const BasicBlock& block) {
    for (PHINode& phi : copy_of(&block)->phis())
      phi.removeIncomingValueIf(
          [&](unsigned i) { return !blocks_.contains(phi.getIncomingBlock(i)); }, false);
  }

  /// Saves what this region may have changed and the next one needs. The new code still names the
  /// kernel's own values, as the rest of the copy does.
  void end_turn(BasicBlock& block, unsigned site) {
    BasicBlock* copy = copy_of(&block);
    IRBuilder<> builder(copy);
    builder.SetCurrentDebugLocation(copy->getTerminator()->getDebugLoc());
    copy->getTerminator()->eraseFromParent();
    Value* state = builder.getInt32(0);
    if (!isa<ReturnInst>(block.getTerminator())) {
      if (site != 0) state = builder.CreateOr(copy->back().getOperand(0), site << abi::site_shift);
      cast<Instruction>(copies_[block.getTerminator()->getPrevNode()])->eraseFromParent();
    }
    if (site != 0) {
      for (Instruction* value : frame_.live_at(block.getSingleSuccessor())) {
        const Slot* slot = frame_.slot_of(value);
        if (slot != nullptr && blocks_.contains(value->getParent()))
          loop_.store(builder, *slot, value);
      }
    }
    loop_.leave(builder, state);
  }

  /// The value as it was when the thread began to wait.
  Value* restore(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr) return isa<Argument>(value) ? loop_.arguments() : value;
    if (Value* known = restored_.lookup(instruction)) return known;
    if (const Slot* slot = frame_.slot_of(instruction))
      return restored_[instruction] = loop_.load(*slot, value->getType());
    Instruction* again = instruction->clone();
    for (Use& operand : again->operands()) operand = restore(operand);
    again->insertInto(loop_.start(), loop_.start()->end());
    again->dropLocation();
    return restored_[instruction] = again;
  }

  void connect_values() {
    std::vector<std::pair<Instruction*, Value*>> defined_again;
    for (Instruction* value : frame_.live_at(blocks_.front())) {
      if (blocks_.contains(value->getParent())) {
        defined_again.emplace_back(cast<Instruction>(copies_[value]), restore(value));
      } else if (any_of(value->users(), [&](const User* user) {
                   return cast<Instruction>(user)->getFunction() == &loop_.function();
                 })) {
        copies_[value] = restore(value);
      }
    }
    for (const BasicBlock* block : blocks_) {
      for (Instruction& instruction : *copy_of(block))
        RemapInstruction(&instruction, copies_, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    }
    IRBuilder<>(loop_.start()).CreateBr(copy_of(blocks_.front()));
    // Round a loop, a use may see either the restored value or the new one.
    for (const auto& [copy, restored] : defined_again) {
      SSAUpdater updater;
      updater.Initialize(copy->getType(), "");
      updater.AddAvailableValue(loop_.start(), restored);
      updater.AddAvailableValue(copy->getParent(), copy);
      for (Use* use : to_vector(make_pointer_range(copy->uses())))
        updater.RewriteUseAfterInsertions(*use);
    }
  }

  void adopt_debug_locations() {
    DISubprogram* description = loop_.function().getSubprogram();
    if (description == nullptr) return;
    DenseMap<const MDNode*, MDNode*> done;
    const auto adopted = [&](const DebugLoc& location) {
      return DebugLoc::replaceInlinedAtSubprogram(location, *description, description->getContext(),
                                                  done);
    };
    for (Instruction& instruction : instructions(loop_.function())) {
      if (instruction.getDebugLoc()) instruction.setDebugLoc(adopted(instruction.getDebugLoc()));
      updateLoopMetadataDebugLocations(instruction, [&](Metadata* item) -> Metadata* {
        auto* location = dyn_cast_or_null<DILocation>(item);
        return location != nullptr ? adopted(location).get() : item;
      });
    }
  }

  const Sites& sites_;
  const Frame& frame_;
  SetVector<BasicBlock*> blocks_;
  ThreadLoop loop_;
  ValueToValueMapTy copies_;
  DenseMap<const Instruction*, Value*> restored_;
};

}  // namespace

Regions split_into_regions(Function& kernel, unsigned& vector_budget) {
  Regions regions;
  add_useful_waits(kernel);
  regions.static_shared_size = place_shared_variables(kernel);
  regions.can_spin = any_of(instructions(kernel), [](const Instruction& instruction) {
    return is_wait_for(instruction, abi::Wait::spin);
  });
  const Sites sites(kernel);
  const Frame frame(kernel, sites.resumes());
  regions.frame_size = frame.size();
  const auto add_region = [&](BasicBlock* first) {
    const auto blocks = sites.blocks_from(first);
    const bool is_for_vectors =
        vector_budget > 0 && is_worth_vectorising(blocks, frame.strides(), sites.resumes().size());
    if (is_for_vectors) --vector_budget;
    regions.functions.push_back(
        RegionBuilder(kernel, sites, frame, blocks, is_for_vectors).build());
  };
  add_region(&kernel.getEntryBlock());
  for (BasicBlock* resume : sites.resumes()) add_region(resume);
  kernel.eraseFromParent();
  return regions;
}

}  // namespace gpushim::nvcc
