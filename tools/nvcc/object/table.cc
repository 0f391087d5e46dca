#include "tools/nvcc/object/table.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

#include "tools/nvcc/object/machine_code.hpp"
#include "tools/nvcc/object/records.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;
namespace abi = cpu::kernels;

/// Before all of the program's own constructors, which may launch kernels, and after its
/// destructors.
constexpr int priority = 100;

/// A function that calls one of libgpushim's, if the program has that.
Function* make_caller(Module& module, const char* name, Constant* argument) {
  IRBuilder<> builder(module.getContext());
  Function* callee =
      Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                       GlobalValue::ExternalWeakLinkage, name, module);
  Function* caller =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       std::string(name) + ".caller", module);
  const auto new_block = [&] { return BasicBlock::Create(module.getContext(), "", caller); };
  BasicBlock *start = new_block(), *present = new_block(), *end = new_block();
  builder.SetInsertPoint(start);
  builder.CreateCondBr(builder.CreateIsNull(callee), end, present);
  builder.SetInsertPoint(present);
  builder.CreateCall(callee, {argument});
  builder.CreateBr(end);
  builder.SetInsertPoint(end);
  builder.CreateRetVoid();
  return caller;
}

Constant* address_in(Module& module, const std::string& symbol, std::size_t offset) {
  Type* byte = Type::getInt8Ty(module.getContext());
  return ConstantExpr::getGetElementPtr(byte, module.getOrInsertGlobal(symbol, byte),
                                        Records(module).size(offset));
}

}  // namespace

std::string alias_of(const HostSymbol& symbol) { return local_prefix + "host." + symbol.name; }

void write_table(const std::vector<Pairing::Pair>& pairs, const std::string& fallback,
                 const std::string& path) {
  LLVMContext context;
  Module module("gpushim-nvcc", context);
  const auto machine = make_machine();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  module.setPICLevel(PICLevel::BigPIC);
  const Records records(module);

  std::vector<Constant*> items;
  std::map<std::string, Constant*> texts;
  for (const auto& [host, kind, index, why] : pairs) {
    using enum Pairing::Kind;
    if (kind == refusal && !texts.contains(why)) texts[why] = records.text(why);
    items.push_back(records.record<abi::Pair>(
        {address_in(module, host.is_local ? alias_of(host) : host.name, 0),
         kind == kernel ? address_in(module, kernels_symbol, index * sizeof(abi::Kernel))
                        : records.null(),
         kind == variable ? address_in(module, variables_symbol, index * sizeof(abi::Variable))
                          : records.null(),
         kind == refusal ? texts[why] : records.null()}));
  }
  if (!items.empty()) {
    Constant* table = records.array(records.record<abi::Table>(
        {records.word(abi::abi_version), records.word(static_cast<unsigned>(items.size())),
         records.array(items)}));
    appendToGlobalCtors(module, make_caller(module, "gpushim_stub_add_kernels", table), priority);
    appendToGlobalDtors(module, make_caller(module, "gpushim_stub_remove_kernels", table),
                        priority);
  }
  if (!fallback.empty())
    appendToGlobalCtors(module, make_caller(module, "gpushim_set_fallback", records.text(fallback)),
                        priority);
  write_object(module, *machine, path);
}

}  // namespace gpushim::nvcc
