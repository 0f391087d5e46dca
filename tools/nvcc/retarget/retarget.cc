#include "tools/nvcc/retarget/retarget.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

#include "tools/nvcc/names.hpp"
#include "tools/nvcc/placeholders.hpp"
#include "tools/nvcc/retarget/built_in_variables.hpp"
#include "tools/nvcc/retarget/entries.hpp"
#include "tools/nvcc/retarget/inline_ptx.hpp"
#include "tools/nvcc/retarget/library.hpp"
#include "tools/nvcc/retarget/semantics.hpp"
#include "tools/nvcc/retarget/variables.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// Only relocatable code shares anything with other files. It must link even if they have no CPU
/// code, so what it needs of them is weak.
void set_linkage(GlobalObject& object, bool is_relocatable) {
  object.setComdat(nullptr);
  if (object.hasLocalLinkage() || is_built_in_variable(&object)) return;
  const bool is_copied_to_each_file = isa<Function>(object) && object.isDiscardableIfUnused();
  if (!object.isDeclaration() && (!is_relocatable || is_copied_to_each_file))
    return object.setLinkage(GlobalValue::InternalLinkage);
  object.setName(object.getName() + device_suffix);
  if (is_shared_variable(&object)) return;
  if (!object.isDeclaration()) return object.setVisibility(GlobalValue::HiddenVisibility);
  object.setLinkage(GlobalValue::ExternalWeakLinkage);
  object.setVisibility(GlobalValue::DefaultVisibility);
  object.setDSOLocal(false);
}

bool is_llvms_own(const Function& function) {
  return function.isIntrinsic() && !function.getName().starts_with("llvm.nvvm.") &&
         function.getIntrinsicID() != Intrinsic::trap;
}

/// Stops the kernel at `use` if the linker has found no definition.
void require_definition(GlobalObject& object, Instruction& use, const std::string& why) {
  Value* is_missing = IRBuilder<>(&use).CreateIsNull(&object);
  IRBuilder<> builder(SplitBlockAndInsertIfThen(is_missing, &use, true));
  stop(builder, abi::Stop::missing_code, why);
}

/// Sends the calls of a function that the file does not define to the library or to another file.
/// True if the declaration is still needed.
bool resolve(Function& function, DeviceLibrary& library, bool is_relocatable) {
  if (Function* own = library.find(function.getName());
      own != nullptr && own->getFunctionType() == function.getFunctionType()) {
    for (User* user : function.users()) {
      if (auto* site = dyn_cast<CallInst>(user)) site->setAttributes({});
    }
    function.replaceAllUsesWith(own);
    return false;
  }
  const std::string why = why_unsupported(function.getName(), function.isIntrinsic());
  const bool may_be_elsewhere = is_relocatable && !is_only_for_gpus(function);
  if (may_be_elsewhere) set_linkage(function, true);
  for (User* user : to_vector(function.users())) {
    auto* site = dyn_cast<CallInst>(user);
    if (site == nullptr || site->getCalledOperand() != &function) continue;
    if (may_be_elsewhere) {
      require_definition(function, *site, why);
    } else {
      IRBuilder<> builder(site);
      stop(builder, abi::Stop::unsupported, why);
      site->replaceAllUsesWith(PoisonValue::get(site->getType()));
      site->eraseFromParent();
    }
  }
  if (!may_be_elsewhere) function.replaceAllUsesWith(Constant::getNullValue(function.getType()));
  return may_be_elsewhere;
}

/// For a variable that another file should define.
void check_uses(GlobalVariable& variable, const std::string& why) {
  convertUsersOfConstantsToInstructions({&variable});
  for (User* user : to_vector(variable.users())) {
    auto* instruction = dyn_cast<Instruction>(user);
    if (instruction != nullptr && !isa<PHINode>(instruction))
      require_definition(variable, *instruction, why);
  }
}

void translate_inline_ptx(Module& module, DeviceLibrary& library) {
  std::map<const InlineAsm*, Function*> translated;
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      auto* site = dyn_cast<CallInst>(&instruction);
      if (site == nullptr || !site->isInlineAsm()) continue;
      const auto* statement = cast<InlineAsm>(site->getCalledOperand());
      if (!translated.contains(statement))
        translated[statement] = translate(*statement, module, library);
      site->setCalledFunction(translated[statement]);
      site->setAttributes({});
    }
  }
}

void set_attributes(Function& function) {
  for (const char* name :
       {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "min-legal-vector-width"})
    function.removeFnAttr(name);
  // The back end stops a kernel with an exception.
  function.setUWTableKind(UWTableKind::Default);
}

/// `__restrict__` says nothing of what other threads write before a barrier.
void forget_restrict(Function& function) {
  for (Argument& parameter : function.args()) parameter.removeAttr(Attribute::NoAlias);
  for (Instruction& instruction : instructions(function)) {
    auto* site = dyn_cast<CallInst>(&instruction);
    for (unsigned i = 0; site != nullptr && i < site->arg_size(); ++i)
      site->removeParamAttr(i, Attribute::NoAlias);
  }
}

}  // namespace

Retargeted retarget(Module& module, const TargetMachine& machine, const Source& source) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  module.setPICLevel(PICLevel::BigPIC);
  module.getContext().setDefaultTargetCPU("");
  module.getContext().setDefaultTargetFeatures("");
  if (NamedMDNode* annotations = module.getNamedMetadata("nvvm.annotations"))
    annotations->eraseFromParent();

  Retargeted result{{}, remove_address_spaces(module)};
  std::vector<Function*> kernels, declarations;
  for (Function& function : module) {
    if (function.isDeclaration()) {
      if (!is_llvms_own(function)) declarations.push_back(&function);
    } else if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      kernels.push_back(&function);
    }
  }
  for (GlobalObject& object : module.global_objects()) {
    const bool is_resolved_later = isa<Function>(object) && object.isDeclaration();
    if (is_contained(kernels, &object)) object.setComdat(nullptr);
    if (!is_resolved_later && !is_contained(kernels, &object))
      set_linkage(object, source.is_relocatable);
  }
  for (Function& function : module) {
    forget_restrict(function);
    keep_gpu_semantics(function);
  }
  replace_built_in_reads(module);
  for (Function* kernel : kernels) result.entries.push_back(make_entry(*kernel));
  SmallVector<GlobalValue*> kept;
  for (const auto& [symbol, variable] : result.variables) kept.push_back(variable);
  appendToCompilerUsed(module, kept);

  DeviceLibrary library(module);
  translate_inline_ptx(module, library);
  for (Function* function : declarations) {
    if (!resolve(*function, library, source.is_relocatable)) function->eraseFromParent();
  }
  for (GlobalVariable& variable : module.globals()) {
    const StringRef name = variable.getName().rsplit(device_suffix).first;
    if (variable.hasExternalWeakLinkage())
      check_uses(variable,
                 "it uses the variable " + readable(name) + ", whose file has no CPU code");
  }
  std::move(library).link();
  declare_placeholders(module);
  for (Function& function : module) {
    if (!function.isDeclaration()) set_attributes(function);
  }
  return result;
}

}  // namespace gpushim::nvcc
