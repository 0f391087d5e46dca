#include "tools/nvcc/retarget/variables.hpp"

#include "tools/nvcc/front_end/front_end.hpp"
#include "tools/nvcc/placeholders.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// A `__shared__` variable becomes a declaration, about whose content the optimiser can assume
/// nothing. All the `extern` ones are one, of size 0.
GlobalVariable* declare_shared(Module& module, GlobalVariable& old) {
  constexpr const char* dynamic_name = "gpushim.dynamic_shared";
  const bool is_dynamic = old.isDeclaration();
  if (GlobalVariable* known = module.getGlobalVariable(dynamic_name);
      known != nullptr && is_dynamic)
    return known;
  Type* type =
      is_dynamic ? ArrayType::get(Type::getInt8Ty(module.getContext()), 0) : old.getValueType();
  auto* variable = new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, nullptr,
                                      is_dynamic ? dynamic_name : "");
  if (!is_dynamic) variable->takeName(&old);
  variable->setAlignment(is_dynamic ? Align(abi::buffer_alignment)
                                    : std::max(old.getAlign().valueOrOne(), Align(16)));
  variable->addAttribute(shared_attribute,
                         is_dynamic || old.hasLocalLinkage() ? "local" : "common");
  return variable;
}

/// For a static variable that stands in for a shared one: its guard says that it has been made.
void skip_constructor(Module& module, const GlobalVariable& variable) {
  GlobalVariable* guard = module.getNamedGlobal(("_ZGV" + variable.getName().substr(2)).str());
  if (guard == nullptr) return;
  guard->setInitializer(ConstantInt::get(guard->getValueType(), 1));
  guard->setLinkage(GlobalValue::InternalLinkage);
  guard->setConstant(true);
}

GlobalVariable* copy_to_host_memory(Module& module, GlobalVariable& old) {
  auto* variable =
      new GlobalVariable(module, old.getValueType(), old.isConstant(), old.getLinkage(),
                         old.hasInitializer() ? old.getInitializer() : nullptr);
  variable->copyAttributesFrom(&old);
  variable->copyMetadata(&old, 0);
  variable->takeName(&old);
  return variable;
}

/// In relocatable code clang gives a static variable a longer name once the host has used it, and
/// leaves earlier uses with the old one.
void merge_renamed_variables(Module& module) {
  for (GlobalVariable& variable : module.globals()) {
    const auto [old_name, hash] = variable.getName().split("__static__");
    GlobalVariable* old = hash.empty() ? nullptr : module.getNamedGlobal(old_name);
    if (old != nullptr) old->replaceAllUsesWith(&variable);
  }
}

}  // namespace

std::vector<DeviceVariable> remove_address_spaces(Module& module) {
  merge_renamed_variables(module);
  std::vector<DeviceVariable> variables;
  for (const GlobalVariable& variable : module.globals()) {
    if (variable.getSection() == shared_section) skip_constructor(module, variable);
  }
  for (GlobalVariable* original : to_vector(make_pointer_range(module.globals()))) {
    GlobalVariable& old = *original;
    if (old.getName().starts_with("llvm.")) {
      old.eraseFromParent();
    } else if (old.getAddressSpace() != 0 || old.hasSection()) {
      const bool is_shared =
          old.getAddressSpace() == shared_address_space || old.getSection() == shared_section;
      GlobalVariable* variable =
          is_shared ? declare_shared(module, old) : copy_to_host_memory(module, old);
      old.replaceAllUsesWith(
          ConstantExpr::getPointerBitCastOrAddrSpaceCast(variable, old.getType()));
      old.eraseFromParent();
      if (variable->isExternallyInitialized() && variable->hasInitializer())
        variables.push_back({variable->getName().str(), variable});
    }
  }
  return variables;
}

}  // namespace gpushim::nvcc
