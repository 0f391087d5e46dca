#include "tools/nvcc/split/block_fields.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

namespace gpushim::nvcc {

using namespace llvm;

Value* field_address(IRBuilderBase& builder, Value* record, std::size_t offset) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), record, offset);
}

Value* load_pointer(IRBuilderBase& builder, Value* record, std::size_t offset) {
  LoadInst* load = builder.CreateLoad(builder.getPtrTy(), field_address(builder, record, offset));
  load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return load;
}

Value* thread_word(IRBuilderBase& builder, Value* block, std::size_t array, Value* rank) {
  return builder.CreateInBoundsGEP(builder.getInt32Ty(), field_address(builder, block, array),
                                   builder.CreateZExt(rank, builder.getInt64Ty(), "", true));
}

Coordinates load_coordinates(IRBuilderBase& builder, Value* block, Value* rank) {
  Value* position = builder.CreateLoad(
      builder.getInt32Ty(), thread_word(builder, block, offsetof(abi::Block, position), rank));
  const auto part = [&](unsigned index) {
    return builder.CreateAnd(builder.CreateLShr(position, std::uint64_t{10} * index), 1023);
  };
  return {part(0), part(1), part(2), rank};
}

Value* load_setting(IRBuilderBase& builder, Value* block, abi::Setting which) {
  const std::size_t offset =
      offsetof(abi::Block, settings) + static_cast<std::size_t>(which) * sizeof(std::uint32_t);
  LoadInst* load = builder.CreateLoad(builder.getInt32Ty(), field_address(builder, block, offset));
  const bool is_block_size =
      which >= abi::Setting::block_size_x && which <= abi::Setting::block_size_z;
  load->setMetadata(LLVMContext::MD_range,
                    MDBuilder(builder.getContext())
                        .createRange(APInt(32, is_block_size ? 1 : 0),
                                     APInt(32, is_block_size ? 1025U : 1U << 31U)));
  return load;
}

CallInst* call_service(IRBuilderBase& builder, Value* block, std::size_t offset, Type* result,
                       ArrayRef<Value*> arguments) {
  SmallVector<Value*> all{block};
  all.append(arguments.begin(), arguments.end());
  SmallVector<Type*> types;
  for (const Value* argument : all) types.push_back(argument->getType());
  Value* services = load_pointer(builder, block, offsetof(abi::Block, services));
  return builder.CreateCall(FunctionType::get(result, types, false),
                            load_pointer(builder, services, offset), all);
}

void fill_placeholders(Function& function, IRBuilderBase& at_start, Value* block,
                       const Coordinates& coordinates) {
  std::vector<CallInst*> sites;
  for (Instruction& instruction : instructions(function)) {
    if (placeholder_of(&instruction).value_or(Placeholder::wait) != Placeholder::wait)
      sites.push_back(cast<CallInst>(&instruction));
  }
  for (CallInst* site : sites) {
    const auto which = placeholder_of(site);
    Value* value = block;
    if (which == Placeholder::coordinate) {
      value = coordinates[constant_argument(site)];
    } else if (which == Placeholder::setting) {
      value = load_setting(at_start, block, static_cast<abi::Setting>(constant_argument(site)));
    } else if (which == Placeholder::shared) {
      value = load_pointer(at_start, block, offsetof(abi::Block, shared));
    } else if (which == Placeholder::stop) {
      IRBuilder<> builder(site);
      value = call_service(builder, block, offsetof(abi::Services, stop), builder.getVoidTy(),
                           {site->getArgOperand(0), site->getArgOperand(1)});
    }
    site->replaceAllUsesWith(value);
  }
  for (CallInst* site : sites) site->eraseFromParent();
}

}  // namespace gpushim::nvcc
