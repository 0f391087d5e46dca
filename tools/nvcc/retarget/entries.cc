#include "tools/nvcc/retarget/entries.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "tools/nvcc/debug_info.hpp"
#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

unsigned most_threads_of(const Function& kernel) {
  constexpr unsigned most_in_any_block = 1024;
  unsigned bound = 0;
  const StringRef text = kernel.getFnAttribute("nvvm.maxntid").getValueAsString();
  return text.getAsInteger(10, bound) || bound == 0 ? most_in_any_block
                                                    : std::min(bound, most_in_any_block);
}

}  // namespace

Entry make_entry(Function& kernel) {
  Module& module = *kernel.getParent();
  LLVMContext& context = module.getContext();
  const DataLayout& layout = module.getDataLayout();
  auto* type =
      FunctionType::get(Type::getVoidTy(context), {PointerType::getUnqual(context)}, false);
  Function* function =
      Function::Create(type, GlobalValue::ExternalLinkage, kernel.getName() + ".thread", module);
  function->setConvergent();
  Entry entry{kernel.getName().str(), function, {}, 0, most_threads_of(kernel)};
  kernel.setCallingConv(CallingConv::C);
  kernel.setLinkage(GlobalValue::InternalLinkage);
  kernel.addFnAttr(kernel_attribute);

  IRBuilder<> builder(BasicBlock::Create(context, "", function));
  builder.SetCurrentDebugLocation(describe_as_generated(*function, kernel));
  std::vector<Value*> arguments;
  for (const Argument& parameter : kernel.args()) {
    Type* stored = parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
    const Align alignment =
        std::max(layout.getABITypeAlign(stored),
                 parameter.hasByValAttr() ? parameter.getParamAlign().valueOrOne() : Align());
    const auto offset = static_cast<unsigned>(alignTo(entry.arguments_size, alignment));
    const auto size = static_cast<unsigned>(layout.getTypeAllocSize(stored));
    entry.parameters.push_back({offset, size});
    entry.arguments_size = offset + size;

    Value* value =
        builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), function->getArg(0), offset);
    if (stored->isIntegerTy(1)) {
      value = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), value));
    } else if (!parameter.hasByValAttr()) {
      value = builder.CreateLoad(stored, value);
    }
    arguments.push_back(value);
  }
  builder.CreateCall(&kernel, arguments)
      ->setAttributes(kernel.getAttributes().removeFnAttributes(context));
  builder.CreateRetVoid();

  // So that a structure that the kernel does not change is read in place.
  AttrBuilder constant(context);
  constant.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  constant.addDereferenceableAttr(entry.arguments_size)
      .addAlignmentAttr(cpu::kernels::buffer_alignment);
  function->addParamAttrs(0, constant);
  return entry;
}

}  // namespace gpushim::nvcc
