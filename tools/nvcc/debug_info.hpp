#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugLoc.h>
#include <llvm/IR/Function.h>

namespace gpushim::nvcc {

/// If `origin` has debug information, describes `function` as made from it by the compiler, and
/// gives the location for code that has no line.
inline llvm::DebugLoc describe_as_generated(llvm::Function& function,
                                            const llvm::Function& origin) {
  using llvm::DISubprogram;
  DISubprogram* model = origin.getSubprogram();
  if (model == nullptr) return {};
  llvm::LLVMContext& context = function.getContext();
  auto* type = llvm::DISubroutineType::get(context, llvm::DINode::FlagZero, 0,
                                           llvm::MDTuple::get(context, {}));
  auto* description = DISubprogram::getDistinct(
      context, model->getFile(), "gpushim_threads", "", model->getFile(), 0, type, 0, nullptr, 0, 0,
      llvm::DINode::FlagArtificial,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit, model->getUnit());
  function.setSubprogram(description);
  return llvm::DILocation::get(context, 0, 0, description);
}

}  // namespace gpushim::nvcc
