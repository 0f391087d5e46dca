#include "tools/nvcc/split/fibers.hpp"

#include "tools/nvcc/debug_info.hpp"
#include "tools/nvcc/split/block_fields.hpp"
#include "tools/nvcc/split/order.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// There is one in each program or shared library.
Value* current_block_address(IRBuilderBase& builder) {
  Module& module = *builder.GetInsertBlock()->getModule();
  const std::string name = "gpushim.block." + std::to_string(abi::abi_version);
  GlobalVariable* variable = module.getGlobalVariable(name);
  if (variable == nullptr) {
    variable = new GlobalVariable(module, builder.getPtrTy(), false, GlobalValue::WeakODRLinkage,
                                  Constant::getNullValue(builder.getPtrTy()), name, nullptr,
                                  GlobalValue::GeneralDynamicTLSModel);
    variable->setVisibility(GlobalValue::HiddenVisibility);
  }
  return builder.CreateThreadLocalAddress(variable);
}

bool needs_block(const Instruction& instruction) {
  return placeholder_of(&instruction) || any_of(instruction.operands(), is_shared_variable);
}

bool calls_unknown_code(const Instruction& instruction) {
  const auto* site = dyn_cast<CallInst>(&instruction);
  if (site == nullptr) return false;
  if (const Function* callee = site->getCalledFunction()) return callee->hasExternalWeakLinkage();
  // The back end's services are known.
  const auto* service = dyn_cast<LoadInst>(site->getCalledOperand());
  const auto* services =
      service != nullptr
          ? dyn_cast<LoadInst>(service->getPointerOperand()->stripInBoundsConstantOffsets())
          : nullptr;
  return services == nullptr ||
         placeholder_of(services->getPointerOperand()->stripInBoundsConstantOffsets()) !=
             Placeholder::running_block;
}

void find_shared_variables(Function& function, IRBuilderBase& at_start, Value* block) {
  const DataLayout& layout = function.getDataLayout();
  for (GlobalVariable& variable : function.getParent()->globals()) {
    const auto is_here = [&](const Use& use) {
      const auto* user = dyn_cast<Instruction>(use.getUser());
      return user != nullptr && user->getFunction() == &function;
    };
    if (!is_shared_variable(&variable) || none_of(variable.uses(), is_here)) continue;
    const auto size = static_cast<unsigned>(layout.getTypeAllocSize(variable.getValueType()));
    const auto alignment = static_cast<unsigned>(variable.getAlign().valueOrOne().value());
    CallInst* address =
        call_service(at_start, block, offsetof(abi::Services, find_shared), at_start.getPtrTy(),
                     {&variable, at_start.getInt32(size), at_start.getInt32(alignment)});
    variable.replaceUsesWithIf(address,
                               [&](Use& use) { return use.getUser() != address && is_here(use); });
  }
}

/// All that is left of a shared variable is an address that names it.
void define_key(GlobalVariable& variable) {
  const bool is_common = variable.getAttribute(shared_attribute).getValueAsString() == "common";
  variable.replaceInitializer(ConstantInt::get(Type::getInt8Ty(variable.getContext()), 0));
  variable.setAlignment(Align(1));
  variable.setLinkage(is_common ? GlobalValue::LinkOnceODRLinkage : GlobalValue::InternalLinkage);
  if (is_common) variable.setVisibility(GlobalValue::HiddenVisibility);
}

void prepare(Function& function, unsigned& sites) {
  IRBuilder<> at_start(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  // The first instruction may be a placeholder, which is about to go.
  Instruction* anchor = at_start.CreateIntrinsic(Intrinsic::donothing, {});
  at_start.SetInsertPoint(anchor);
  at_start.SetCurrentDebugLocation({});
  Value* block = at_start.CreateLoad(at_start.getPtrTy(), current_block_address(at_start));
  Value* rank = at_start.CreateLoad(at_start.getInt32Ty(),
                                    field_address(at_start, block, offsetof(abi::Block, rank)));
  fill_placeholders(function, at_start, block, load_coordinates(at_start, block, rank));
  find_shared_variables(function, at_start, block);
  anchor->eraseFromParent();

  for (BasicBlock* basic_block : in_order_of_code(function)) {
    for (Instruction& instruction : make_early_inc_range(*basic_block)) {
      if (!is_wait(instruction)) continue;
      IRBuilder<> builder(&instruction);
      Value* reason = instruction.getOperand(0);
      Value* state = builder.CreateSelect(builder.CreateIsNull(reason), reason,
                                          builder.CreateOr(reason, ++sites << abi::site_shift));
      call_service(builder, block, offsetof(abi::Services, wait), builder.getVoidTy(), state);
      // The core may have run another block meanwhile.
      builder.CreateStore(block, current_block_address(builder));
      instruction.eraseFromParent();
    }
  }
}

/// What the optimiser found out about a function no longer holds once it reads the block.
void forget_effects(Function& function) {
  function.removeFnAttr(Attribute::Memory);
  function.removeFnAttr(Attribute::Speculatable);
  for (User* user : function.users()) {
    if (auto* site = dyn_cast<CallInst>(user)) site->removeFnAttr(Attribute::Memory);
  }
}

}  // namespace

Functions functions_needing_fibers(const Module& module) {
  return functions_reaching(module, [](const Instruction& instruction) {
    return needs_block(instruction) || calls_unknown_code(instruction);
  });
}

bool needs_fibers(const Function& kernel, const Functions& needing) {
  return any_of(instructions(kernel), [&](const Instruction& instruction) {
    const auto* local = dyn_cast<AllocaInst>(&instruction);
    return calls_any(instruction, needing) || calls_unknown_code(instruction) ||
           (local != nullptr && !local->isStaticAlloca());
  });
}

Function* make_fiber_start(Function& entry) {
  LLVMContext& context = entry.getContext();
  Type* pointer = PointerType::getUnqual(context);
  Function* start =
      Function::Create(FunctionType::get(Type::getVoidTy(context), {pointer, pointer}, false),
                       GlobalValue::InternalLinkage, entry.getName() + ".fiber", entry.getParent());
  start->setUWTableKind(UWTableKind::Default);
  IRBuilder<> builder(BasicBlock::Create(context, "", start));
  builder.SetCurrentDebugLocation(describe_as_generated(*start, entry));
  builder.CreateStore(start->getArg(0), current_block_address(builder));
  builder.CreateCall(&entry, {start->getArg(1)});
  builder.CreateRetVoid();
  entry.setLinkage(GlobalValue::InternalLinkage);
  return start;
}

void prepare_for_fibers(Module& module) {
  const Functions needing = functions_needing_fibers(module);
  unsigned sites = 0;
  for (Function& function : module) {
    if (needing.contains(&function)) forget_effects(function);
    if (any_of(instructions(function), needs_block)) prepare(function, sites);
  }
  for (GlobalVariable& variable : module.globals()) {
    if (is_shared_variable(&variable)) define_key(variable);
  }
}

}  // namespace gpushim::nvcc
