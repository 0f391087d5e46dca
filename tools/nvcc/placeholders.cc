#include "tools/nvcc/placeholders.hpp"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>

namespace gpushim::nvcc {
namespace {

using namespace llvm;

constexpr auto names =
    std::to_array<StringLiteral>({"gpushim_coordinate", "gpushim_setting", "gpushim_running_block",
                                  "gpushim_shared", "gpushim_wait", "gpushim_stop"});

FunctionType* type_of(Placeholder which, LLVMContext& context) {
  Type *word = Type::getInt32Ty(context), *pointer = PointerType::getUnqual(context);
  switch (which) {
    case Placeholder::coordinate:
    case Placeholder::setting: return FunctionType::get(word, {word}, false);
    case Placeholder::wait: return FunctionType::get(Type::getVoidTy(context), {word}, false);
    case Placeholder::stop:
      return FunctionType::get(Type::getVoidTy(context), {word, pointer}, false);
    default: return FunctionType::get(pointer, false);
  }
}

Function& declaration(Module& module, Placeholder which) {
  const StringRef name = names[static_cast<std::size_t>(which)];
  auto& function = cast<Function>(
      *module.getOrInsertFunction(name, type_of(which, module.getContext())).getCallee());
  function.setDoesNotThrow();
  // Each call keeps its constant arguments, and each wait its own site.
  function.addFnAttr(Attribute::NoMerge);
  if (which == Placeholder::wait) {
    function.setConvergent();
  } else if (which == Placeholder::stop) {
    function.setDoesNotReturn();
  } else {
    function.setDoesNotAccessMemory();
    function.setWillReturn();
    function.setSpeculatable();
  }
  if (function.getReturnType()->isIntegerTy()) {
    const APInt limit(32, which == Placeholder::coordinate ? 1024U : 1U << 31U);
    function.addRangeRetAttr(ConstantRange(APInt(32, 0), limit));
  }
  if (!function.getReturnType()->isVoidTy()) function.addRetAttr(Attribute::NoUndef);
  return function;
}

}  // namespace

void declare_placeholders(Module& module) {
  for (std::size_t i = 0; i < names.size(); ++i) declaration(module, static_cast<Placeholder>(i));
}

CallInst* call(IRBuilderBase& builder, Placeholder which, ArrayRef<Value*> arguments) {
  return builder.CreateCall(&declaration(*builder.GetInsertBlock()->getModule(), which), arguments);
}

std::optional<Placeholder> placeholder_of(const Value* value) {
  const auto* site = dyn_cast<CallInst>(value);
  const Function* callee = site != nullptr ? site->getCalledFunction() : nullptr;
  if (callee == nullptr || callee->isIntrinsic() || !callee->isDeclaration()) return std::nullopt;
  const auto* known = std::ranges::find(names, callee->getName());
  if (known == names.end()) return std::nullopt;
  return static_cast<Placeholder>(known - names.begin());
}

bool is_wait(const Instruction& instruction) {
  return placeholder_of(&instruction) == Placeholder::wait;
}

bool is_wait_for(const Instruction& instruction, abi::Wait reason) {
  if (!is_wait(instruction)) return false;
  const auto* constant = dyn_cast<ConstantInt>(instruction.getOperand(0));
  return constant != nullptr && constant->equalsInt(static_cast<unsigned>(reason));
}

void wait(IRBuilderBase& builder, abi::Wait reason) {
  call(builder, Placeholder::wait, builder.getInt32(static_cast<unsigned>(reason)));
}

void stop(IRBuilderBase& builder, abi::Stop kind, const std::string& why) {
  call(builder, Placeholder::stop,
       {builder.getInt32(static_cast<unsigned>(kind)), builder.CreateGlobalString(why)});
}

unsigned constant_argument(const Value* call) {
  return static_cast<unsigned>(
      cast<ConstantInt>(cast<CallInst>(call)->getArgOperand(0))->getZExtValue());
}

bool is_shared_variable(const Value* value) {
  const auto* variable = dyn_cast<GlobalVariable>(value);
  return variable != nullptr && variable->hasAttribute(shared_attribute);
}

}  // namespace gpushim::nvcc
