#include "tools/nvcc/retarget/built_in_variables.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include <array>
#include <map>

#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// The last three are in the order of `abi::Setting`.
constexpr auto names =
    std::to_array<StringLiteral>({"threadIdx", "blockIdx", "blockDim", "gridDim"});
constexpr unsigned fields = 3, field_size = 4;

Value* read_field(IRBuilderBase& builder, const Value& variable, unsigned field) {
  const auto which = static_cast<unsigned>(find(names, variable.getName()) - names.begin());
  return which == 0
             ? call(builder, Placeholder::coordinate, builder.getInt32(field))
             : call(builder, Placeholder::setting, builder.getInt32((which - 1) * fields + field));
}

}  // namespace

bool is_built_in_variable(const Value* value) {
  const auto* variable = dyn_cast<GlobalVariable>(value);
  return variable != nullptr && variable->isDeclaration() &&
         is_contained(names, variable->getName());
}

void replace_built_in_reads(Module& module) {
  for (Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (load == nullptr || !load->getType()->isIntegerTy(32)) continue;
      std::int64_t offset = 0;
      const Value* base = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                                           module.getDataLayout());
      if (!is_built_in_variable(base) || !is_contained({0, 4, 8}, offset)) continue;
      IRBuilder<> builder(load);
      load->replaceAllUsesWith(
          read_field(builder, *base, static_cast<unsigned>(offset) / field_size));
      load->eraseFromParent();
    }
  }
}

bool copy_built_in_variables(Module& module) {
  bool has_copied = false;
  for (GlobalVariable& variable : module.globals()) {
    if (!is_built_in_variable(&variable)) continue;
    convertUsersOfConstantsToInstructions({&variable});
    std::map<Function*, Value*> copies;
    for (Use& use : make_early_inc_range(variable.uses())) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      if (user == nullptr) continue;
      Value*& copy = copies[user->getFunction()];
      if (copy == nullptr) {
        IRBuilder<> builder(&user->getFunction()->getEntryBlock().front());
        copy = builder.CreateAlloca(variable.getValueType());
        for (unsigned field = 0; field < fields; ++field)
          builder.CreateStore(read_field(builder, variable, field),
                              builder.CreateConstGEP1_32(builder.getInt32Ty(), copy, field));
      }
      use.set(copy);
      has_copied = true;
    }
  }
  return has_copied;
}

}  // namespace gpushim::nvcc
